// Jest's own runner, with a listener on each test's beginning and end.
const { realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const { idOf, mark, plan } = require("./shared.cjs");

/** Each is a dependency of the one before, which matters where packages are not hoisted. */
function ownRunner() {
  let place = realpathSync("/tmp/project/node_modules/jest/package.json");
  for (const name of ["@jest/core", "jest-config"]) place = createRequire(place).resolve(name);
  const load = createRequire(place);
  const isOld = parseInt(load("jest-config/package.json").version) < 27;
  const runner = load(isOld ? "jest-jasmine2" : "jest-circus/runner");
  return runner.default ?? runner;
}

function titlesOf(test) {
  return test.parent ? [...titlesOf(test.parent), test.name] : [];
}

function reverse(group) {
  group.children?.reverse().forEach(reverse);
}

module.exports = async (globalConfig, config, environment, runtime, path, ...rest) => {
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    if (event.name === "run_start") {
      mark(false, idOf(path));
      if (plan.reverse) reverse(state.rootDescribeBlock);
    } else if (["test_start", "test_done", "test_skip", "test_todo"].includes(event.name)) {
      try {
        mark(event.name === "test_start", idOf(path, titlesOf(event.test)));
      } catch (error) {
        event.test.errors.push(error);
      }
    }
    return own?.(event, state);
  };
  environment.global.__greensand = require("./tracer.cjs");
  mark(true, idOf(path));
  return ownRunner()(globalConfig, config, environment, runtime, path, ...rest);
};
