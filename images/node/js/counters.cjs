// Writes a counter before each statement and into each branch. No line moves.
const { acts, children, ownLines } = require("./tree.cjs");

const LISTS = ["Program", "BlockStatement", "StaticBlock", "TSModuleBlock", "SwitchCase"];
const IN_NODE = `globalThis.process?.getBuiltinModule?.("module").createRequire("/")("${__dirname}/tracer.cjs")`;
const inABrowser = (port) => `((send, seen, news) => (counter) => {
  if (seen.has(counter) || (seen.add(counter), news.push(counter + ",")) > 1) return;
  Promise.resolve().then(() => send("http://127.0.0.1:${port}/" + news.splice(0).join(""),
    { mode: "no-cors", keepalive: true })).catch(() => {});
})(fetch.bind(globalThis), new Set(), [])`;

/** The new text, and the counters, which are numbered from `first`. */
function count(tree, first, port) {
  const { text, program, lineOf } = tree;
  const global = /tsx?$/.test(tree.path) ? "(globalThis as any)" : "(/** @type {any} */ (globalThis))";
  const counters = [];
  const insertions = [];
  const insert = (position, words) => insertions.push([position, words]);

  function counter(node, to) {
    const [line, last] = ownLines(tree, node);
    counters.push({ id: first + counters.length, line, last, to });
    return `${global}.__greensand?.(${counters.at(-1).id})`;
  }

  /** What to put around a child of a node. */
  function wrapping(node, child, key) {
    const isArm = key === "consequent" || key === "alternate";
    const isBare = /Statement$/.test(node.type) && (isArm || key === "body");
    const isFree = tree.isExcluded(child) || tree.isExcluded(node);
    const line = () => (acts(child) && !tree.isExcluded(child) ? `;${counter(child)};` : "");
    const arm = () => counter(node, lineOf(child.start));
    if (LISTS.includes(node.type) && key !== "test") return [line(), ""];
    if (node.type === "IfStatement" && isArm) return [`{${isFree ? "" : arm()};${line()}`, "}"];
    if (isBare && node.type !== "LabeledStatement" && acts(child)) return [`{${line()}`, "}"];
    if (isFree) return ["", ""];
    if (node.type === "ConditionalExpression" && isArm) return [`(${arm()},`, ")"];
    if (node.type === "ArrowFunctionExpression" && node.expression && key === "body") {
      return [`(${counter(child)},`, ")"];
    }
    return ["", ""];
  }

  function visit(node) {
    const hint = node.type === "IfStatement" && tree.hintAt(node);
    for (const [child, key] of children(tree, node)) {
      if (key === { if: "consequent", else: "alternate" }[hint]) continue;
      if (child.type === "SwitchCase" && child.consequent.length && !tree.isExcluded(child)) {
        insert(startOf(child.consequent[0]), `${counter(node, lineOf(child.start))};`);
      }
      const [before, after] = wrapping(node, child, key);
      insert(startOf(child), before);
      visit(child);
      insert(child.end, after);
      if (node.type === "IfStatement" && key === "consequent" && !node.alternate) {
        if (!hint && !tree.isExcluded(node)) insert(child.end, `else{${counter(node, lineOf(node.end) + 1)}}`);
      }
    }
  }

  const start = program.body.find((node) => !node.directive);
  const code = `globalThis.__greensand ??= ${IN_NODE}${port ? ` ?? ${inABrowser(port)}` : ""}`;
  if (start) insert(startOf(start), `;try{${global}.Function(${JSON.stringify(code)})()}catch(_){}`);
  visit(program);
  let [result, done] = ["", 0];
  for (const [position, words] of insertions.sort((one, other) => one[0] - other[0])) {
    result += text.slice(done, position) + words;
    done = position;
  }
  return { text: counters.length ? result + text.slice(done) : text, counters };
}

/** Decorators may stand before `export`. */
function startOf(node) {
  return Math.min(node.start, (node.declaration ?? node).decorators?.[0]?.start ?? Infinity);
}

module.exports = { count };
