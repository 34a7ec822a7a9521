// What the reporters and the setup files of all runners share.
const { appendFileSync, openSync, readFileSync, writeSync } = require("node:fs");
const { relative } = require("node:path");
const { inspect } = require("node:util");
const { parse, stringify } = JSON; // Bound now: tests replace things.

const STATE = "/tmp/.greensand";
const plan = parse(readFileSync(`${STATE}/plan.json`, "utf8"));

const idOf = (file, titles = []) =>
  [relative("/tmp/project", file), ...titles].join(" > ").toWellFormed();

/** Notes that a test, or a file's import, begins or ends. A hang cannot hold this up. */
function mark(begins, id) {
  if (begins && plan.stopped.includes(id)) throw new Error("It ended an earlier run.");
  if (begins) process[Symbol.for("greensand.traffic")]?.("test", id);
  try {
    appendFileSync(`${STATE}/marks`, `${stringify([begins, id])}\n`);
  } catch {
    // Scratch space is full, and the tests will say so.
  }
}

/** The way to the supervisor. Processes that start after this call do not learn of it. */
function channel() {
  return (process[Symbol.for("greensand.records")] ??= open()); // Vitest loads this file anew.
}

function open() {
  const [token, path] = process.env.GREENSAND_RECORDS.split(" ");
  delete process.env.GREENSAND_RECORDS;
  const descriptor = openSync(path, "w");
  return (...record) => {
    const line = Buffer.from(`${token}${stringify(record)}\n`);
    for (let sent = 0; sent < line.length; ) sent += writeSync(descriptor, line, sent);
  };
}

const shown = (value) => inspect(value, { depth: 6, breakLength: Infinity });
const cut = (text) => String(text ?? "").slice(0, 20_000);

/** Anything can be thrown. `compared` is what the test got and what it expected, as text. */
function describe(error, compared = []) {
  const cause = error?.cause?.message ? `\nCaused by: ${error.cause.message}` : "";
  return {
    name: cut(error?.name || "Error"),
    message: cut((error?.message ?? shown(error)) + cause),
    stack: cut(error?.stack),
    diff: cut(error?.diff),
    compared: compared.map(cut),
  };
}

module.exports = { channel, describe, idOf, mark, plan, shown };
