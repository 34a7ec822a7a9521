// Reads sources as JSON, and writes each with its counters and the faults that can be planted.
const { readFileSync } = require("node:fs");
const { count } = require("./counters.cjs");
const { findFaults } = require("./faults.cjs");
const { parse } = require("./tree.cjs");

const job = JSON.parse(readFileSync(0, "utf8"));
const found = {};
let first = 0;
for (const [path, text] of Object.entries(job.texts)) {
  try {
    const tree = parse(path, text, job.strict);
    if (!tree) continue;
    found[path] = { ...count(tree, first, job.port), faults: job.faults ? findFaults(tree) : [] };
    first += found[path].counters.length;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error; // It is nested too deeply.
  }
}
process.stdout.write(JSON.stringify(found));
