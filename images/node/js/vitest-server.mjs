// Stands in for `vitest run`, and runs some of the tests again at each signal.
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import shared from "./shared.cjs";

const own = await import(createRequire("/tmp/project/").resolve("vitest/node"));
const { options } = own.parseCLI(["vitest", ...process.argv.slice(2)]);
Object.assign(process.env, { TEST: "true", VITEST: "true" });
process.env.NODE_ENV ??= "test";
const vitest = await own.createVitest("test", { ...options, watch: false });

/** Whether no code of the project would outlive a run. */
const startsAfresh = ({ config }) =>
  config.isolate && !config.globalSetup.length && !config.browser?.enabled && !config.typecheck?.enabled;
if (parseInt(own.version) < 4 || ![vitest, ...vitest.projects].every(startsAfresh)) process.exit(1);

await (vitest.standalone ?? vitest.init).call(vitest);
const files = await vitest.globTestSpecifications();
const send = shared.channel();
setInterval(() => {}, 2 ** 30); // Waiting for a signal keeps no process alive.
for (;;) {
  const signal = once(process, "SIGUSR2");
  send("end", process.pid);
  await signal;
  const wanted = JSON.parse(readFileSync("/tmp/.greensand/trial.json", "utf8"));
  for (const { vite, tmpDir } of vitest.projects) {
    for (const { moduleGraph, name } of Object.values(vite.environments)) {
      moduleGraph.invalidateAll();
      // Scratch space was emptied, and Vitest makes each of its folders only once.
      for (const folder of [tmpDir, vitest._tmpDir].filter(Boolean)) mkdirSync(`${folder}/${name}`, { recursive: true });
    }
  }
  vitest.state.clearErrors();
  vitest.setGlobalTestNamePattern(wanted.pattern);
  await vitest.runTestSpecifications(files.filter((file) => wanted.files.includes(file.moduleId)));
  send("step", "vitest", "vitest", 0, 0);
}
