// What a counter in the source calls. It writes at once, so a killed process loses nothing.
const { fstatSync, openSync, readFileSync, writeSync } = require("node:fs");

const STATE = "/tmp/.greensand";
const byTest = JSON.parse(readFileSync(`${STATE}/plan.json`, "utf8")).contexts;
const hits = openSync(`${STATE}/hits`, "a");
const marks = openSync(`${STATE}/marks`, "r");
const soon = Promise.resolve();
let seen = new Set();
let moment = 0; // The size of the marks, which tells the supervisor what test was running.
let isCurrent = !byTest;

module.exports = (counter) => {
  if (!isCurrent) {
    isCurrent = true;
    soon.then(() => (isCurrent = false));
    const { size } = fstatSync(marks);
    if (size !== moment) [moment, seen] = [size, new Set()];
  }
  if (seen.has(counter)) return;
  seen.add(counter);
  writeSync(hits, `${moment} ${counter}\n`);
};
