// Tells a crash of a program that a test started from a wrong answer.
const { writeFileSync } = require("node:fs");

process.on("uncaughtExceptionMonitor", () => {
  if (!process.listenerCount("uncaughtException")) writeFileSync("/tmp/.greensand/crashed", "");
});
