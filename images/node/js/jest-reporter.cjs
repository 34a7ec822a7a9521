// Reports each of Jest's tests.
const { channel, describe, idOf, plan, shown } = require("./shared.cjs");

const send = channel();

function failure(text = "", details = {}) {
  const [, name = "Error", message] = /^(?:(\w+): )?([^]*?)(?:\n\s+at [^]*)?$/.exec(text);
  const check = details?.matcherResult;
  const isCheck = check || /^(\S*expect\S*\(|\S*assert)/.test(message);
  const compared = check && "expected" in check ? [check.actual, check.expected].map(shown) : [];
  return describe({ name: isCheck ? "AssertionError" : name, message, stack: text }, compared);
}

function ending(test, output) {
  const isRetried = plan.strict && test.invocations > 1;
  if (test.status === "failed" || isRetried) {
    const text = test.failureMessages[0] ?? "It passed only on a retry.";
    return { outcome: "failed", error: failure(text, test.failureDetails?.[0]), output };
  }
  if (test.status !== "passed") return { outcome: "skipped" };
  return { outcome: test.failing ? "xfailed" : "passed" };
}

module.exports = class Reporter {
  onTestResult({ path }, file) {
    const output = (file.console ?? []).map((entry) => entry.message).join("\n");
    const results = file.testResults.map((test) => ({
      id: idOf(path, [...test.ancestorTitles, test.title]),
      seconds: (test.duration ?? 0) / 1000,
      ...ending(test, output),
    }));
    if (file.testExecError) {
      const { name, message, stack } = file.testExecError;
      const error = describe({ name, message: message || file.failureMessage, stack });
      results.push({ id: idOf(path), outcome: "error", error, output });
    }
    send("results", results);
  }

  onRunComplete() {
    send("reported");
  }
};
