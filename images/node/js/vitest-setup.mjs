// Runs before each test file, in Vitest's worker.
import { afterEach, beforeAll, beforeEach, chai } from "vitest";

const load = process.getBuiltinModule("module").createRequire("/opt/greensand/lib/greensand_runner/node/js/");
const { idOf, mark, plan } = load("./shared.cjs");
const worker = globalThis.__vitest_worker__;
const file = worker.filepath;

function nameOf(task) {
  const titles = [];
  for (let it = task; it && !("filepath" in it); it = it.suite) titles.unshift(it.name);
  return idOf(file, titles);
}

function reverse(group) {
  group?.tasks?.reverse().forEach(reverse);
}

mark(true, idOf(file));
beforeAll(() => {
  mark(false, idOf(file));
  if (plan.reverse) reverse(worker.current?.file ?? worker.current);
});
beforeEach(({ task, onTestFinished }) => {
  mark(true, nameOf(task));
  onTestFinished?.(() => mark(false, nameOf(task))); // A hook that throws skips those after it.
});
afterEach(({ task, onTestFinished }) => {
  if (!onTestFinished) mark(false, nameOf(task));
});
if (plan.guard) load("./equality.cjs")(chai);
