// Answers each line of input, a source text as JSON, with a line that holds its outline.
// The module `outlines` describes the fields. Nothing of the text is run.
const { createHash } = require("node:crypto");
const { createInterface } = require("node:readline");
const ts = require("/opt/greensand/tools/node_modules/typescript-api");

const TESTS = /^[xf]?(test|it)$/;
const SUITES = /^[xf]?(describe|suite)$/;
const HOOKS = /^(before|after|around)(Each|All)?$|^(vi|jest|expect)$/;
const TABLES = /^(each|for)$/;
const DODGES = /^(skip|skipIf|runIf|only|todo|fails|failing|retry)$/;
const CHECKS = /^(to[A-Z]\w*|assert\w*|unreachable)$/;
const UNCLOSED = [1010, 1160]; // The compiler's codes for a comment's and a template's lost end.

function parse(text) {
  const as = (name) => ts.createSourceFile(name, text, ts.ScriptTarget.Latest, true);
  const plain = as("a.ts");
  if (!plain.parseDiagnostics.length) return plain;
  const marked = as("a.tsx");
  return marked.parseDiagnostics.length < plain.parseDiagnostics.length ? marked : plain;
}

function within(root) {
  const found = [];
  for (const waiting = [root]; waiting.length; ) {
    const node = waiting.pop();
    const children = [];
    found.push(node);
    ts.forEachChild(node, (child) => void children.push(child));
    for (const child of children.reverse()) waiting.push(child);
  }
  return found;
}

const unique = (items) => [...new Set(items)];
const has = (node, flag) => Boolean(ts.getCombinedModifierFlags(node) & flag);
const isUse = (node) =>
  ts.isIdentifier(node) &&
  (ts.isShorthandPropertyAssignment(node.parent) ||
    (node.parent.name !== node && node.parent.propertyName !== node));
const uses = (node) => unique(within(node).filter(isUse).map((name) => name.text));
const DECLARES = [
  ...[ts.isVariableDeclaration, ts.isBindingElement, ts.isParameter, ts.isImportClause],
  ...[ts.isImportSpecifier, ts.isNamespaceImport, ts.isFunctionDeclaration, ts.isClassDeclaration],
  ...[ts.isInterfaceDeclaration, ts.isTypeAliasDeclaration, ts.isEnumDeclaration],
];
const declared = (root) =>
  within(root)
    .filter((node) => DECLARES.some((is) => is(node)) && node.name && ts.isIdentifier(node.name))
    .map((node) => node.name.text);

/** The same for code that differs only in layout, comments and quotes. */
function mark(root, except) {
  const hash = createHash("sha256");
  for (const node of within(root)) {
    const text = node === except || ts.isSourceFile(node) ? "" : node.text;
    const count = ts.forEachChild(node, () => {}, (list) => list.length) ?? 0;
    hash.update(JSON.stringify([node.kind, node.operator, count, text]));
  }
  return hash.digest("hex").slice(0, 16);
}

function bare(node) {
  const wrappers = [ts.isAsExpression, ts.isSatisfiesExpression, ts.isParenthesizedExpression];
  while (node && (ts.isAwaitExpression(node) || wrappers.some((is) => is(node)))) {
    node = node.expression;
  }
  return node;
}

/** `test.concurrent.each(rows)` is made of the words test, concurrent and each. */
function words(node) {
  if (ts.isIdentifier(node)) return [node.text];
  if (ts.isPropertyAccessExpression(node)) return [...words(node.expression), node.name.text];
  if (ts.isTaggedTemplateExpression(node)) return words(node.tag);
  return ts.isCallExpression(node) ? words(node.expression) : [""];
}

/** "test" or "suite", if the node is a call that declares one. */
function declaresTests(node) {
  if (!node || !ts.isCallExpression(node) || !node.arguments.length) return "";
  const names = words(node.expression);
  const unfinished = ts.isPropertyAccessExpression(node.expression) && TABLES.test(names.at(-1));
  const titled = ts.isStringLiteralLike(node.arguments[0]) && DODGES.test(names.at(-1));
  if (unfinished || (node.arguments.length < 2 && !titled)) return "";
  if (names.some((name) => HOOKS.test(name) || name === "extend")) return "";
  if (SUITES.test(names[0]) || (TESTS.test(names[0]) && SUITES.test(names[1]))) return "suite";
  return TESTS.test(names[0]) ? "test" : "";
}

function dodge(node) {
  if (!ts.isCallExpression(node)) return "";
  const names = words(node.expression);
  const last = names.at(-1);
  if (/Snapshot$/.test(last) && CHECKS.test(last)) {
    return /Inline/.test(last) && node.arguments.some(ts.isStringLiteralLike) ? "" : last;
  }
  if (!declaresTests(node)) return "";
  const options = node.arguments.filter(ts.isObjectLiteralExpression).flatMap((o) => o.properties);
  const said = [...names, ...options.map((option) => option.name?.text)];
  return /^[xf]/.test(names[0]) ? names[0] : (said.find((name) => DODGES.test(name)) ?? "");
}

/** Whether it is an assertion about anything but a literal. */
function checks(node) {
  if (!ts.isCallExpression(node)) return false;
  const names = words(node.expression);
  if (names[0] !== "expect" && !names.includes("assert")) return CHECKS.test(names[0]);
  const about = names[0] === "expect" ? node.expression : node;
  const varies = uses(about).length > 1 || within(about).filter(ts.isCallExpression).length > 1;
  return varies && (names[0] !== "expect" || CHECKS.test(names.at(-1)));
}

function functionOf(node) {
  if (ts.isFunctionLike(node)) return node;
  const holder = ts.isVariableStatement(node) ? node.declarationList.declarations[0] : node;
  const value = bare(holder?.initializer);
  return value && ts.isFunctionLike(value) ? value : undefined;
}

function isFiller(node) {
  if (ts.isThrowStatement(node)) return /implement|todo|stub/i.test(node.getText());
  if (!ts.isReturnStatement(node)) return false;
  return !node.expression || /^(undefined|null)$/.test(bare(node.expression).getText());
}

function bindings(node) {
  if (ts.isImportDeclaration(node)) return declared(node);
  if (ts.isVariableStatement(node)) {
    const named = (each) => (ts.isIdentifier(each.name) ? [each.name.text] : declared(each.name));
    return node.declarationList.declarations.flatMap(named);
  }
  if (ts.isConstructorDeclaration(node)) return ["constructor"];
  if (node.name) return [node.name.text ?? node.name.getText()];
  return ts.isExportAssignment(node) || has(node, ts.ModifierFlags.Default) ? ["default"] : [];
}

function kindOf(node) {
  if (ts.isImportDeclaration(node)) return "import";
  if (ts.isClassDeclaration(node)) return "class";
  if (ts.isEnumDeclaration(node)) return "enum";
  if (ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node)) return "type";
  if (functionOf(node)) return "function";
  if (bindings(node).length) return "value";
  if (!ts.isExpressionStatement(node)) return "statement";
  return HOOKS.test(words(bare(node.expression))[0]) ? "hook" : "expression";
}

function importsIn(node) {
  if ((ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) && node.moduleSpecifier) {
    const taken = within(node).filter(ts.isImportSpecifier);
    return [[node.moduleSpecifier, taken.map((each) => (each.propertyName ?? each.name).text)]];
  }
  const loads = ts.isCallExpression(node) && /^(import|require)$/.test(node.expression.getText());
  return loads && node.arguments.length ? [[node.arguments[0], []]] : [];
}

function exportsIn(node) {
  if (ts.isExportDeclaration(node)) {
    const clause = node.exportClause;
    return clause ? (clause.elements ?? [clause]).map((each) => each.name.text) : ["*"];
  }
  const assigned = ts.isExpressionStatement(node) && /^(module\.)?exports\b/.test(node.getText());
  return assigned ? ["*"] : [];
}

function outline(text) {
  const file = parse(text);
  const wide = [...text.matchAll(/[\u{10000}-\u{10FFFF}]/gu)].map((found) => found.index);
  const ends = [...text.matchAll(/\n/g)].map((found) => found.index);
  const before = (places, position) => {
    let [low, high] = [0, places.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      [low, high] = places[middle] < position ? [middle + 1, high] : [low, middle];
    }
    return low;
  };
  const line = (position) => before(ends, position) + 1;
  const span = (node) => [node.getStart(), node.end].map((at) => at - before(wide, at));
  const lines = (node) => [line(node.getStart()), line(node.end)];
  const parts = [];

  function aboutFunction(node) {
    const { body, type, parameters } = node;
    if (!body) return {};
    const statements = ts.isBlock(body) ? [...body.statements] : [body];
    const given = parameters.flatMap(declared).filter((name) => !name.startsWith("_"));
    const used = uses(body);
    const keeps = parameters.some((each) => each.modifiers?.length);
    return {
      body: statements.length ? [lines(statements[0])[0], lines(statements.at(-1))[1]] : null,
      filler: !keeps && statements.every(isFiller),
      heedless: !keeps && given.length > 0 && !given.some((name) => used.includes(name)),
      returns: Boolean(type) && !/\b(void|undefined|null|never)\b/.test(type.getText()),
    };
  }

  function aboutTest(call) {
    const [title] = call.arguments;
    const tabled = words(call.expression).some((word) => TABLES.test(word));
    const rows = tabled && ts.isCallExpression(call.expression) && bare(call.expression.arguments[0]);
    return {
      title: ts.isStringLiteralLike(title) ? title.text : (title.head?.text ?? ""),
      title_span: span(title),
      computed: !ts.isStringLiteralLike(title),
      tabled,
      rows: rows && ts.isArrayLiteralExpression(rows) ? rows.elements.map(span) : [],
      mark: mark(call, title),
    };
  }

  /** The statements of the outermost blocks in the node that declare tests. */
  function inner(node) {
    const found = [];
    ts.forEachChild(node, function visit(child) {
      if (!within(child).some(declaresTests)) return;
      if (ts.isBlock(child)) found.push(...child.statements);
      else if (declaresTests(child)) found.push(child);
      else ts.forEachChild(child, visit);
    });
    return found;
  }

  function add(node, parent) {
    const call = bare(ts.isExpressionStatement(node) ? node.expression : node);
    const kind = declaresTests(call) || kindOf(node);
    const isTest = kind === "test" || kind === "suite";
    const code = functionOf(node);
    const head = code?.body?.getStart() ?? node.members?.pos ?? node.end;
    const index = parts.length;
    parts.push({
      kind,
      parent,
      span: span(node),
      lines: lines(node),
      names: isTest ? [] : bindings(node),
      uses: uses(node),
      head: text.slice(node.getStart(), Math.min(head, node.getStart() + 400)),
      mark: mark(node),
      checks: within(node).some(checks),
      default: has(node, ts.ModifierFlags.Default),
      static: has(node, ts.ModifierFlags.Static),
      base: node.heritageClauses
        ?.find((clause) => clause.token === ts.SyntaxKind.ExtendsKeyword)
        ?.types[0]?.expression.getText(),
      value: node.declarationList?.declarations[0]?.initializer?.getText().slice(0, 2000),
      ...(code && aboutFunction(code)),
      ...(isTest && aboutTest(call)),
    });
    const children = kind === "class" ? node.members : kind === "test" ? [] : inner(isTest ? call : node);
    for (const child of children) add(child, index);
  }

  for (const statement of file.statements) add(statement, null);
  const all = within(file);
  const [mistake] = file.parseDiagnostics;
  const bound = new Set(declared(file));
  return {
    mistake: mistake && [line(mistake.start), ts.flattenDiagnosticMessageText(mistake.messageText, " ")],
    unclosed: file.parseDiagnostics.some((found) => UNCLOSED.includes(found.code)),
    mark: mark(file),
    parts,
    free: uses(file).filter((name) => !bound.has(name)),
    passed_on: file.statements.flatMap(exportsIn),
    imports: all
      .flatMap(importsIn)
      .filter(([module]) => ts.isStringLiteralLike(module))
      .map(([module, names]) => ({ module: module.text, names, span: span(module) })),
    dodges: unique(all.map(dodge).filter(Boolean)),
  };
}

createInterface({ input: process.stdin }).on("line", (question) => {
  let answer;
  try {
    answer = outline(JSON.parse(question));
  } catch (error) {
    answer = { mistake: [1, `It cannot be parsed (${error.message})`] };
  }
  console.log(JSON.stringify(answer));
});
