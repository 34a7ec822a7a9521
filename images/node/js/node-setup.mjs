// Runs before each test file of `node --test`, and in no process that a test starts.
import { beforeEach } from "node:test";
import shared from "./shared.cjs";

const { idOf, mark, plan } = shared;

if (process.env.NODE_TEST_CONTEXT && !process.env.GREENSAND_MARKED) {
  process.env.GREENSAND_MARKED = "1";
  delete process.env.GREENSAND_RECORDS;
  const file = process.argv[1];
  beforeEach((test) => {
    const id = idOf(file, [test.fullName]);
    mark(true, id);
    test.signal.addEventListener("abort", () => mark(false, id));
  });
  if (plan.strict && !process.execArgv.includes("--test-force-exit")) {
    process.exit = (status) => {
      throw new Error(`process.exit(${status ?? ""}) was called in a test's process.`);
    };
  }
}
