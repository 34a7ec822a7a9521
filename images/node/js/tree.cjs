// A parsed source file, and the parts of it that can run.
const { parseSync, visitorKeys } = require("/opt/greensand/tools/node_modules/oxc-parser");

const HINT = /^[\s*]*(?:v8|c8|istanbul|node:coverage) (?:ignore )?(next|file|start|stop|disable|enable|if|else)\b(?: (\d+))?/;
const RUNS = /^TS(As|Satisfies|NonNull|Instantiation)Expression|^TS(TypeAssertion|Module|ParameterProperty|ExportAssignment)/;
const SILENT = /^(Import|ExportAll|Function|Class|Empty|Block|Labeled|TS(?!ExportAssignment))/;

/** Null if it does not parse. With `strict`, comments exclude nothing. */
function parse(path, text, strict) {
  const lang = /\.[cm]?js$/.test(path) ? "jsx" : undefined;
  const { program, comments } = [undefined, "commonjs"].values()
    .map((sourceType) => parseSync(path, text, { lang, sourceType }))
    .find((parsed) => !parsed.errors.length) ?? {};
  if (!program) return null;
  const starts = [0, ...text.matchAll(/\n/g).map((found) => found.index + 1)];
  const lineOf = (position) => {
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (starts[middle] <= position) low = middle;
      else high = middle;
    }
    return low + 1;
  };
  const tree = { path, text, program, lineOf, starts };
  return { ...tree, ...exclusions(tree, strict ? [] : comments) };
}

function exclusions({ text, lineOf, starts }, comments) {
  const spans = [];
  const hints = new Map(); // By where the next node starts.
  for (const { value, end } of comments) {
    const [, word, lines] = HINT.exec(value) ?? [];
    if (word === "file") spans.push([0, Infinity]);
    else if (word === "start" || word === "disable") spans.push([end, Infinity]);
    else if (word === "stop" || word === "enable") spans.findLast((span) => span[0])?.splice(1, 1, end);
    else if (lines) spans.push([end, starts[lineOf(end) + Number(lines)] ?? Infinity]);
    else if (word) hints.set(end + text.slice(end).search(/\S/), word);
  }
  return {
    hintAt: (node) => hints.get(node.start),
    isExcluded: (node) => spans.some(([start, end]) => start <= node.start && node.start < end),
  };
}

/** Each node below this one that is not a type, with the name of its field. */
function* children(tree, node) {
  for (const key of visitorKeys[node.type] ?? []) {
    for (const child of [node[key]].flat()) {
      const isType = child?.declare || (child?.type.startsWith("TS") && !RUNS.test(child.type));
      if (child && !isType && tree.hintAt(child) !== "next") yield [child, key];
    }
  }
}

/** Whether it is a statement that does something when it is reached. */
function acts(node) {
  if (!/(Statement|Declaration|Assignment)$/.test(node.type) || node.type === "AssignmentExpression") return false;
  if (node.type.startsWith("Export")) {
    const inner = node.declaration;
    return Boolean(inner) && !inner.declare && !SILENT.test(inner.type);
  }
  return !SILENT.test(node.type) && !node.directive && node.expression?.callee?.type !== "Super";
}

/** The lines of a statement, less those of the statements in it. */
function ownLines(tree, node) {
  let end = node.end;
  (function visit(parent) {
    for (const [child, key] of children(tree, parent)) {
      const isBody = /Statement$|SwitchCase/.test(child.type) || (key === "body" && parent !== node);
      if (isBody) end = Math.min(end, child.start + 1);
      else if (child.start < end) visit(child);
    }
  })(node);
  return [tree.lineOf(node.start), tree.lineOf(end - 1)];
}

module.exports = { acts, children, ownLines, parse };
