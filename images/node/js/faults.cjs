// Lists the small faults that can be planted in a source file. Each leaves it valid.
const { acts, children, ownLines } = require("./tree.cjs");

const SWAPS = {
  ...{ "+": "-", "-": "+", "*": "/", "/": "*", "%": "*", "**": "*", "<<": ">>", ">>": "<<" },
  ...{ "+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=", "&": "|", "&&": "||", "||": "&&" },
  ...{ "===": "!==", "!==": "===", "==": "!=", "!=": "==" },
  ...{ "<": "<=", "<=": "<", ">": ">=", ">=": ">" },
};
// No fair test can see a change to these.
const NOISE = /^(this\.)?#?_?(log|logger|debug)[.(]|^console\.debug|^(require\.main|import\.meta)/;
const NOT_A_VALUE = /Function|Class|^TSAs|^JSX/;
const ONLY_MUTANT = { plausible: false };
const ONLY_PLAUSIBLE = { mutant: false };

/** Each is [start, end, new text, and which kinds it is not]. */
function* edits(node, text, isInLoop) {
  const isText = (side) => side.type === "TemplateLiteral" || typeof side.value === "string";
  const whole = (words, kinds) => [node.start, node.end, words, kinds];
  const own = (inner) => text.slice(inner.start, inner.end);
  function* nudged(value) {
    if (!value || NOT_A_VALUE.test(value.type) || value.type === "SpreadElement") return;
    if (/^(await )?(require|import)\(/.test(own(value))) return;
    yield [value.start, value.end, ` a_wrong_value_for((${own(value)}))`.slice(+/\W/.test(text[value.start - 1])), ONLY_PLAUSIBLE];
  }
  switch (node.type) {
    case "AssignmentExpression":
    case "BinaryExpression":
    case "LogicalExpression": {
      if (node.operator === "=") yield* nudged(node.right);
      const gap = text.slice(node.left.end, node.right.start);
      if (node.operator in SWAPS && gap.trim() === node.operator) {
        const start = node.left.end + gap.indexOf(node.operator);
        const end = start + node.operator.length;
        const joinsText = node.operator[0] === "+" && [node.left, node.right].some(isText);
        const space = /[-+*/]/.test(text[end]) ? " " : "";
        yield [start, end, SWAPS[node.operator] + space, joinsText ? ONLY_MUTANT : {}];
      }
      break;
    }
    case "UpdateExpression":
      yield whole(own(node).replace(node.operator, node.operator === "++" ? "--" : "++"));
      break;
    case "UnaryExpression":
      if (node.operator === "!") yield [node.start, node.start + 1, "!!"];
      break;
    case "Literal":
      if (typeof node.value === "boolean") yield whole(String(!node.value));
      if (typeof node.value === "number" && node.value < 1e15 && text[node.end] !== ".") yield whole(String(node.value + 1));
      break;
    case "IfStatement":
    case "ConditionalExpression":
      if (/^(Identifier|CallExpression|MemberExpression|ChainExpression)$/.test(node.test.type)) {
        yield [node.test.start, node.test.start, "!"];
      }
      break;
    case "ReturnStatement":
      if (!node.argument) break;
      if (node.argument.type !== "Literal" || isText(node.argument)) yield whole("return undefined;", ONLY_MUTANT);
      if (node.argument.raw === "null" || node.argument.name === "undefined") yield whole("return 0;", ONLY_PLAUSIBLE);
      else yield* nudged(node.argument);
      break;
    case "ThrowStatement":
      yield whole("{}");
      yield* nudged(node.argument.arguments?.[0]);
      break;
    case "ExpressionStatement": {
      const call = node.expression.type === "AwaitExpression" ? node.expression.argument : node.expression;
      if (call.type !== "CallExpression" || call.callee.type === "Super") break;
      yield whole("{}");
      yield* nudged(call.arguments.at(-1));
      break;
    }
    case "ArrowFunctionExpression":
      if (node.expression) yield* nudged(node.body);
      break;
    case "VariableDeclarator":
      yield* nudged(node.init);
      break;
    case "YieldExpression":
      yield* nudged(node.argument);
      break;
    case "BreakStatement":
      if (isInLoop && !node.label) yield whole("continue;");
      break;
    case "ContinueStatement":
      if (!node.label) yield whole("break;");
  }
}

function findFaults(tree) {
  const { text, lineOf, starts } = tree;
  const lines = text.split("\n");
  const bytesBefore = [0];
  for (const line of lines) bytesBefore.push(bytesBefore.at(-1) + Buffer.byteLength(line) + 1);
  const offset = (position) => {
    const index = lineOf(position) - 1;
    return bytesBefore[index] + Buffer.byteLength(text.slice(starts[index], position));
  };
  const faults = [];
  (function visit(node, statement, head, isInLoop) {
    if (node.type !== "Program" && /Statement|Binary/.test(node.type) && NOISE.test(text.slice(node.start, node.start + 30))) return;
    if (acts(node)) statement = ownLines(tree, node);
    if (/Function|Class/.test(node.type)) head = lines[lineOf(node.start) - 1].slice(0, 300);
    if (/^(For|While|DoWhile|Switch)/.test(node.type)) isInLoop = !node.type.startsWith("Switch");
    for (const [start, end, words, kinds] of tree.isExcluded(node) ? [] : edits(node, text, isInLoop)) {
      if ([words, words.replace(/;$/, "")].includes(text.slice(start, end))) continue;
      const line = lineOf(start);
      const [first, last] = statement ?? [line, line];
      const about = `${head} ${lines[line - 1].slice(0, 300)}`.toWellFormed();
      const place = { line, lines: [first, last + 1], start: offset(start), end: offset(end) };
      faults.push({ ...place, text: words, about, mutant: true, plausible: true, ...kinds });
    }
    for (const [child, key] of children(tree, node)) {
      const isOwnBody = node.type === "ArrowFunctionExpression" && node.expression && key === "body";
      if (key !== "key") visit(child, isOwnBody ? ownLines(tree, child) : statement, head, isInLoop);
    }
  })(tree.program, undefined, "", false);
  return faults;
}

module.exports = { findFaults };
