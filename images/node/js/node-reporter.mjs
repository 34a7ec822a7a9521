// Reports each test of `node --test`. Its events come file by file, in the order of definition.
import { resolve } from "node:path";
import shared from "./shared.cjs";

const { channel, describe, idOf, plan, shown } = shared;
const send = channel();

function ending({ details, skip, todo, expectFailure }) {
  const seconds = details.duration_ms / 1000;
  if (skip !== undefined || (todo !== undefined && !details.error)) return { outcome: "skipped" };
  if (todo !== undefined || (expectFailure && !details.error)) return { outcome: "xfailed" };
  if (!details.error) return { outcome: "passed", seconds };
  const error = details.error.cause instanceof Object ? details.error.cause : details.error;
  const compared = "expected" in error ? [error.actual, error.expected].map(shown) : [];
  return { outcome: "failed", seconds, error: describe(error, compared) };
}

export default async function* report(events) {
  const titles = [];
  const printed = new Map();
  let waiting = [];
  const flush = (file) => {
    send("results", waiting.map(({ names, ...rest }) => ({ id: idOf(file, names), ...rest })));
    waiting = [];
  };
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type === "test:stderr" || type === "test:stdout") {
      const file = resolve(data.file);
      printed.set(file, ((printed.get(file) ?? "") + data.message).slice(-20_000));
    }
    if (type === "test:summary" && data.file) flush(data.file);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const result = { file: data.file, names: titles.slice(0, data.nesting + 1), ...ending(data) };
    if (result.error) result.output = printed.get(data.file);
    if (!data.nesting && resolve(data.name) === data.file) {
      // The file itself: it has no tests, or it failed outside of them.
      const outcome = result.error ? "error" : plan.strict ? "skipped" : "passed";
      if (result.error) result.error.message = `${result.error.message}\n${result.output ?? ""}`;
      waiting.push({ ...result, names: [], outcome });
      flush(data.file);
    } else if (data.details.type !== "suite") {
      waiting.push(result);
    } else if (result.error && data.details.error.failureType !== "subtestsFailed") {
      waiting.push({ ...result, outcome: "error" });
    }
  }
  for (const { names, ...rest } of waiting) send("results", [{ id: idOf(rest.file, names), ...rest }]);
  send("reported");
  yield "";
}
