// Logs the HTTP responses that this process gives, for `supervisor.traffic`.
const { subscribe } = require("node:diagnostics_channel");
const { appendFileSync, constants } = require("node:fs");
const { ServerResponse } = require("node:http");
const { stringify } = JSON; // Bound now: tests replace things.

const LARGEST = 2 * 2 ** 20;
const own = require("node:crypto").randomUUID();
const targets = new WeakMap(); // Routers rewrite a request's url.
const answers = new WeakMap();
let count = 0;

function log(...record) {
  try {
    const flag = constants.O_WRONLY | constants.O_APPEND;
    appendFileSync("/tmp/.greensand/traffic", `\n${stringify(record)}\n`, { flag });
  } catch {
    // The log has ended.
  }
}

function begin(response) {
  const { req } = response;
  const id = `${own}.${count++}`;
  const fields = Object.entries(response.getHeaders()).map(([name, it]) => `${name}: ${it}\r\n`);
  const head = response._header || `HTTP/1.1 ${response.statusCode}\r\n${fields.join("")}\r\n`;
  log("request", id, req?.method, targets.get(req) ?? req?.originalUrl ?? req?.url);
  log("sent", id, Buffer.from(head.replace(/^transfer-encoding:.*\r\n/im, "")).toString("base64"));
  return { id, room: /^content-type:.*json/im.test(head) ? LARGEST : 0 };
}

subscribe("http.server.request.start", ({ request }) => targets.set(request, request.url));

for (const name of ["write", "end"]) {
  const plain = ServerResponse.prototype[name];
  // Before it is sent, as a test may end the server once it has its answer.
  ServerResponse.prototype[name] = function (...given) {
    if (!this.writableEnded) {
      // Middleware adds its headers in writeHead, which Node would call next.
      const [chunk, encoding] = given;
      const isData = typeof chunk === "string" || chunk instanceof Uint8Array;
      const data = Buffer.from(isData ? chunk : "", typeof encoding === "string" ? encoding : "utf8");
      if (!this._header) {
        if (name === "end") this._contentLength = data.length;
        this._implicitHeader();
      }
      const answer = answers.get(this) ?? answers.set(this, begin(this)).get(this);
      answer.room -= data.length;
      if (answer.room >= 0) log("sent", answer.id, data.toString("base64"));
      if (answer.room >= 0 && name === "end") log("end", answer.id);
    }
    return plain.apply(this, given);
  };
}

process[Symbol.for("greensand.traffic")] = log; // For shared.cjs, which knows the tests.
