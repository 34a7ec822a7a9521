// Reports each test. It keeps to the tree of tasks, which all versions of Vitest have.
import shared from "./shared.cjs";

const { channel, describe, idOf, plan } = shared;
const SETUP = "/tmp/project/node_modules/.greensand/setup.mjs";
const NODE_POOLS = [undefined, "forks", "threads", "vmForks", "vmThreads", "typescript"];
const send = channel();

export default class Reporter {
  #sent = new Set();
  #printed = new Map();
  #finished = false;

  onInit(vitest) {
    const projects = vitest.projects ?? [];
    for (const config of new Set([vitest.config, ...projects.map((each) => each.config)])) {
      if (!config.browser?.enabled && NODE_POOLS.includes(config.pool)) {
        config.setupFiles = [SETUP, ...config.setupFiles];
      }
      if (plan.contexts) Object.assign(config, { fileParallelism: false, maxWorkers: 1, minWorkers: 1 });
      if (["tsc", "vue-tsc"].includes(config.typecheck?.checker) && !config.typecheck.build) {
        process.env.GREENSAND_CHECKER = config.typecheck.checker;
        config.typecheck.checker = "/opt/greensand/lib/greensand_runner/node/js/checker.sh";
      }
      if (plan.strict) {
        config.allowOnly = config.dangerouslyIgnoreUnhandledErrors = false;
        config.snapshotOptions.updateSnapshot = "none";
      }
      if (plan.select.length && projects.length < 2) {
        const files = new Set(plan.select.map((id) => id.split(" > ")[0]));
        const globs = [...files].map((file) => file.replace(/[()[\]{}*?!+@]/g, "\\$&"));
        config.include = [...config.include, ...globs];
      }
    }
    if (plan.reverse) {
      vitest.config.sequence.sequencer = class extends vitest.config.sequence.sequencer {
        async sort(files) {
          return (await super.sort(files)).toReversed();
        }
      };
    }
  }

  onTestRunStart() {
    this.#finished = false;
    this.#sent.clear();
    this.#printed.clear();
  }

  onUserConsoleLog({ taskId, content }) {
    this.#printed.set(taskId, ((this.#printed.get(taskId) ?? "") + content).slice(-20_000));
  }

  onTestModuleEnd(module) {
    this.#report(module.task);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  onFinished(files = [], errors = []) {
    if (this.#finished) return;
    this.#finished = true;
    for (const file of files) this.#report(file);
    const outside = errors.map((error) => ({
      id: error.VITEST_TEST_PATH ? idOf(error.VITEST_TEST_PATH) : "package.json > vitest",
      outcome: "error",
      error: failure({ ...error, message: `Outside any test: ${error.message}` }),
    }));
    send("results", outside);
    send("reported");
  }

  #report(file) {
    if (this.#sent.has(file.id)) return;
    this.#sent.add(file.id);
    const results = [...this.#results(file, file.filepath, [])];
    if (!results.length && file.mode !== "skip" && !["pass", "skip"].includes(file.result?.state)) {
      results.push({ id: idOf(file.filepath), outcome: "unfinished" });
    }
    send("results", results);
  }

  /** An error of a group belongs to the tests that it kept from running, or else to the file. */
  *#results(group, path, titles, inherited) {
    const own = group.result?.errors?.[0];
    const error = own ?? inherited;
    let isTold = false;
    for (const task of group.tasks) {
      const names = [...titles, task.name];
      const results = task.tasks
        ? this.#results(task, path, names, error)
        : [{ id: idOf(path, names), ...this.#ending(task, error) }];
      for (const result of results) {
        isTold ||= result.outcome === "error";
        yield result;
      }
    }
    if (own && !isTold) {
      yield { id: idOf(path), outcome: "error", error: failure(own), output: this.#printed.get(group.id) };
    }
  }

  #ending(task, inherited) {
    const { state, errors, duration = 0, retryCount } = task.result ?? {};
    const seconds = duration / 1000;
    const failed = (outcome, error) => ({ outcome, seconds, error: failure(error), output: this.#printed.get(task.id) });
    if (state === "fail") return failed("failed", errors?.[0]);
    if (state === "pass" && plan.strict && retryCount) return failed("failed", errors?.[0] ?? { message: "It passed only on a retry." });
    if (state === "pass") return { outcome: task.fails ? "xfailed" : "passed", seconds };
    if (inherited) return failed("error", inherited);
    const isSkipped = [state, task.mode].some((word) => word === "skip" || word === "todo");
    return { outcome: isSkipped ? "skipped" : "unfinished" };
  }
}

function failure(error) {
  const sides = [error?.actual, error?.expected];
  const isComparison = error?.diff && sides.every((side) => typeof side === "string");
  return describe(error, isComparison ? sides : []);
}
