"""Reads and trims pytest files."""

import ast
import re
import textwrap
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import accumulate

from greensand.roles.languages.python.retiring import pruned
from greensand.roles.languages.python.syntax import (
    Definition,
    Function,
    bound_names,
    definitions,
    first_line,
    lines_of,
    parse,
    parse_or_empty,
    text_of,
    used_names,
)
from greensand.sandbox.results import TestResult

_CHECKS = re.compile(r"assert.*|raises|warns|fail|deprecated_call|check_call")
_APPLIES_ITSELF = re.compile(r"autouse|def set_?[uU]p")
_SKIPS = re.compile(r"\b(skip|skipif|skipIf|skipUnless|skipTest|SkipTest|xfail|importorskip)\b")


def file_of(test: str) -> str:
    return test.partition("::")[0]


def name_of(test: str) -> str:
    """Empty where the id is a file's."""
    return test.partition("::")[2]


def is_nested(test: str) -> bool:
    return "::" in name_of(test)


def function_id(test: str) -> str:
    """A test's id without its parameters."""
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0]


def is_called(test: str, name: str) -> bool:
    """Whether a model that wrote `name` means this test."""
    return f":{test}".endswith(f":{function_id(name) if name_of(name) else name.partition('[')[0]}")


def ids_from(words: str) -> list[str]:
    return [test for test in words.split() if not test.startswith("-")]


def junit_names(test: str) -> tuple[str, str]:
    """Its class name and its name, as pytest's own JUnit file has them."""
    node, bracket, parameters = test.partition("[")
    path, *names = node.split("::")
    owner = ".".join([path.removesuffix(".py").replace("/", "."), *names[:-1]])
    return owner, (names[-1] if names else path) + bracket + parameters


def holds_tests(source: str) -> bool:
    return "def test" in source


def ids_in(source: str, path: str) -> list[str]:
    return list(tests_in(parse_or_empty(source), path))


def as_given(source: str, path: str) -> str:
    """A file of the user's, fit to be written back as UTF-8 whatever it declares."""
    parse(source, path)
    return re.sub(r"(?m)\A(#.*\n)?(#.*coding[:=] *)[-\w.]+", r"\1\2utf-8", source)


def tests_in(tree: ast.Module, path: str) -> dict[str, Function]:
    """The functions that pytest collects, by id."""
    classes = {
        name
        for name, node in definitions(tree)
        if isinstance(node, ast.ClassDef)
        and (node.name.startswith("Test") or any("TestCase" in ast.unparse(b) for b in node.bases))
    }
    return {
        f"{path}::{name.replace('.', '::')}": node
        for name, node in definitions(tree)
        if isinstance(node, Function)
        and node.name.startswith("test")
        and name.rpartition(".")[0] in {"", *classes}
        and not any("fixture" in ast.unparse(d) for d in node.decorator_list)
    }


def without(source: str, path: str, tests: Collection[str]) -> str:
    tree = parse_or_empty(source)
    return _cut(source, tree, [n for test, n in tests_in(tree, path).items() if test in tests])


def hiding(source: str, path: str, tests: Collection[str], thinned: Collection[str] = ()) -> str:
    """Without these tests and what only they use, and with half the values of the `thinned`."""
    source = _thinning(source, path, frozenset(thinned)) if thinned else source
    return _hiding(source, path, frozenset(tests)) if tests else source


def retired(files: Mapping[str, str], tests: Collection[str]) -> dict[str, str]:
    touched = files.keys() & set(map(file_of, tests))
    cut = {path: without(files[path], path, tests) for path in touched}
    kept = {p: cut.get(p, text) for p, text in files.items() if p not in cut or ids_in(cut[p], p)}
    return pruned(files, kept)


def has_spare_values(source: str, test: str) -> bool:
    return test in _value_lists(source, file_of(test))


@lru_cache(maxsize=64)
def _value_lists(source: str, path: str) -> dict[str, ast.List]:
    found: dict[str, ast.List] = {}
    for test, node in tests_in(parse_or_empty(source), path).items():
        match node.decorator_list:
            case [ast.Call(ast.Attribute(attr="parametrize"), [_, ast.List() as values], [])]:
                found |= {test: values} if len(values.elts) > 2 else {}
    return found


@lru_cache(maxsize=256)
def _thinning(source: str, path: str, tests: frozenset[str]) -> str:
    data = source.encode()
    starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
    for test, values in reversed(_value_lists(source, path).items()):
        if test in tests:
            start = starts[values.lineno - 1] + values.col_offset
            end = starts[(values.end_lineno or 1) - 1] + (values.end_col_offset or 0)
            kept = ast.List(values.elts[: (len(values.elts) + 1) // 2])
            data = data[:start] + ast.unparse(kept).encode() + data[end:]
    return data.decode()


@lru_cache(maxsize=64)
def fingerprints(source: str, path: str) -> dict[str, str]:
    """The same for tests that differ only in their names."""
    tree, found = parse_or_empty(source), {}
    for test, node in tests_in(tree, path).items():
        support = [
            n for n in _support(tree, node) if not isinstance(n, ast.Import | ast.ImportFrom)
        ]
        found[test] = " ".join(
            map(ast.dump, [*support, *node.decorator_list, node.args, *node.body])
        )
    return found


def expected_and_got(result: TestResult) -> tuple[str, str]:
    """As far as the failure tells. The first is empty if it does not."""
    message = result.message.strip()
    if result.exception == "AssertionError" and len(result.compared) == 2:
        remark = " ".join(re.split(r"(?m)^assert ", message)[0].split())[:300]
        return result.compared[1], result.compared[0] + f" ({remark})" * bool(remark)
    if found := re.search(r"DID NOT RAISE (?:<class ')?([\w.]+)", message):
        return found[1], "no error"
    if found := re.search(r"(?s) gave (.*), not (.*?)\nassert ", message):
        return found[2], found[1]
    kind = "" if result.exception == "AssertionError" else f"{result.exception}: "
    return "", kind + message.partition("\n")[0]


@lru_cache(maxsize=256)
def _hiding(source: str, path: str, tests: frozenset[str]) -> str:
    tree = parse_or_empty(source)
    hidden = [node for test, node in tests_in(tree, path).items() if test in tests]
    theirs = {part for node in hidden for part in _support(tree, node)}
    spare = [
        node
        for node in tree.body
        if node in theirs and isinstance(node, Definition | ast.Assign | ast.AnnAssign)
        if not _APPLIES_ITSELF.search(ast.unparse(node))
    ]
    while True:
        words = set(re.findall(r"\w+", shown := _cut(source, tree, [*hidden, *spare])))
        unused = [node for node in spare if words.isdisjoint(_provided(node))]
        if unused == spare:
            return shown
        spare = unused


def _provided(node: ast.stmt) -> set[str]:
    return {node.name} if isinstance(node, Definition) else bound_names(node)


def _cut(source: str, tree: ast.Module, gone: list[ast.stmt]) -> str:
    for _, node in definitions(tree):
        if isinstance(node, ast.ClassDef) and all(child in gone for child in node.body):
            gone.append(node)
    lines = source.split("\n")
    dropped: set[int] = set()
    for statement in gone:
        start = first_line(statement)
        while start > 1 and lines[start - 2].strip()[:1] in ("", "#"):
            start -= 1
        dropped.update(range(start, lines_of(statement).stop))
    return "\n".join(line for number, line in enumerate(lines, 1) if number not in dropped)


def excerpt(source: str, test: str) -> str:
    """A test with the fixtures, helpers and constants that it uses."""
    tree = parse_or_empty(source)
    node = tests_in(tree, file_of(test)).get(test)
    if node is None:
        return ""
    support = sorted(_support(tree, node), key=first_line)
    return "\n".join(textwrap.dedent(text_of(source, part)) for part in [*support, node])


def _support(tree: ast.Module, test: Function) -> list[ast.stmt]:
    providers: dict[str, ast.stmt] = {}
    found: list[ast.stmt] = [test]
    siblings = [
        n for c in tree.body if isinstance(c, ast.ClassDef) and test in c.body for n in c.body
    ]
    for node in [*tree.body, *siblings]:
        if isinstance(node, Function) and _applies_itself(node):
            found.append(node)
        elif isinstance(node, Function | ast.ClassDef):
            providers[node.name] = node
        else:
            providers |= dict.fromkeys(bound_names(node), node)
    for node in found:
        names = used_names(node) | {a.arg for a in ast.walk(node) if isinstance(a, ast.arg)}
        names |= set(re.findall(r"\bself\.(\w+)", ast.unparse(node)))
        for name in sorted(names & providers.keys()):
            if providers[name] not in found:
                found.append(providers[name])
    return found[1:]


def _applies_itself(node: Function) -> bool:
    head = " ".join([*map(ast.unparse, node.decorator_list), f"def {node.name}"])
    return bool(_APPLIES_ITSELF.search(head))


def asserts(tree: ast.Module, test: Function) -> bool:
    """Whether the test, or a helper that it calls, checks something that could be false."""
    called = {ast.unparse(node.func) for node in ast.walk(test) if isinstance(node, ast.Call)}
    # A fixture's checks are set-up, unless it hands the test a function that the test calls.
    helpers = [
        node
        for node in _support(tree, test)
        if not isinstance(node, Function | ast.ClassDef)
        or not node.decorator_list
        or node.name in called
    ]
    for node in (child for part in [test, *helpers] for child in ast.walk(part)):
        match node:
            case ast.Assert() if not _always_true(node.test):
                return True
            case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name)) if _CHECKS.fullmatch(
                name
            ):
                if not all(map(_always_true, node.args)) or not node.args or name == "fail":
                    return True
    return False


def _always_true(test: ast.expr) -> bool:
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.Tuple(elts=[_, *_]):
            return True
        case ast.BoolOp(op=ast.Or()):
            return any(map(_always_true, test.values))
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            # Comparing two calls is a fair test of equality or of repeatability.
            calls = any(isinstance(node, ast.Call) for node in ast.walk(left))
            return ast.dump(left) == ast.dump(right) and not calls
    return False


def with_tolerance(source: str) -> str:
    """Compare with a float roughly, since right code is often off in the last digit."""

    def is_float(node: ast.expr) -> bool:
        number = node.operand if isinstance(node, ast.UnaryOp) else node
        return isinstance(number, ast.Constant) and isinstance(number.value, float)

    def roughly(node: ast.expr) -> ast.expr:
        return ast.Call(ast.Attribute(ast.Name("pytest"), "approx"), [node], [])

    tree = parse(source, "the tests")
    for node in ast.walk(tree):
        match node:
            case ast.Assert(ast.Compare(_, [ast.Eq()], [right]) as test) if is_float(right):
                test.comparators = [roughly(right)]
            case ast.Call(ast.Attribute(attr="assertEqual"), [_, right, *_]) if is_float(right):
                node.args[1] = roughly(right)
    return ast.unparse(tree) + "\n"


def may_skip(source: str) -> bool:
    """Whether the code can skip a test or expect its failure."""
    return any(
        (isinstance(node, ast.Attribute) and _SKIPS.fullmatch(node.attr) and _is_runner(node.value))
        or (isinstance(node, ast.Attribute) and node.attr == "expectedFailure")
        or (
            isinstance(node, ast.ImportFrom)
            and node.module in ("pytest", "unittest")
            and any(_SKIPS.fullmatch(alias.name) for alias in node.names)
        )
        for node in ast.walk(parse_or_empty(source))
    )


def _is_runner(node: ast.expr) -> bool:
    return bool(re.search(r"\b(pytest|unittest|mark|self)$", ast.unparse(node)))
