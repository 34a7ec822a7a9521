"""Which of QA's tests are sound, judged by their text and by their run on stubs."""

import ast
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from greensand.roles.documents.plan import Design, Requirement
from greensand.roles.documents.tests import cited
from greensand.roles.languages.base import Flaw
from greensand.roles.languages.python.forgotten import with_imports
from greensand.roles.languages.python.interfaces import homes, missing, node_of
from greensand.roles.languages.python.layout import markers
from greensand.roles.languages.python.stubs import ERROR, stub_project
from greensand.roles.languages.python.syntax import (
    Definition,
    Function,
    lines_of,
    parse,
    parse_or_empty,
    parses,
)
from greensand.roles.languages.python.test_files import (
    asserts,
    function_id,
    may_skip,
    name_of,
    tests_in,
    with_tolerance,
)
from greensand.roles.ports import Unusable
from greensand.sandbox.results import CheckReport, TestResult

_OWN_FAULTS = {
    "NameError",
    "UnboundLocalError",
    "ImportError",
    "ModuleNotFoundError",
    "SyntaxError",
}
_STAND_IN = "\ndef {0}(*a, **k): raise NotImplementedError('`{0}` does not exist')\n"
_MISUSE = re.compile(
    r"fixture '\w+' not found|module '[\w.]+' has no attribute|async def functions are not"
    r"|\(\) (missing \d+ required|takes \d+ positional|got an unexpected keyword)"
)


def vet(source: str, path: str, design: Design, *, strict: bool) -> str:
    """What can be seen without running it. Returns the file with forgotten imports added."""
    tree = parse(source, path)
    names = homes(design)
    if strict and (
        copies := [n.name for n in tree.body if isinstance(n, Definition) and n.name in names]
    ):
        raise Unusable(
            f"The tests define their own `{copies[0]}`, so they prove nothing. Import it from "
            f"{names[copies[0]]} and write only tests."
        )
    if may_skip(source):
        raise Unusable("Tests may not be skipped or expected to fail. Leave such a test out.")
    return with_imports(source, names)


def adopt(source: str, requirement: str) -> str:
    """Name each test after the one requirement, and keep two of the same name apart."""
    tree = parse(source, "the tests")
    seen: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, Function) and node.name.startswith("test"):
            if cited(node.name) != (requirement,):
                node.name = f"test_{requirement.lower()}{re.sub(r'^test|_r[0-9]+', '', node.name)}"
            while node.name in seen:
                node.name += "_again"
            seen.add(node.name)
    return with_tolerance(ast.unparse(tree))


def naming(requirement: str) -> str:
    return f"functions such as `test_{requirement.lower()}_...`"


def imports_for(design: Design, words: str, path: str) -> str:
    """The lines that import the designed names in these words, or else all of them."""
    names = homes(design)
    named = [name for name in names if re.search(rf"\b{name}\b", words)] or names
    return "\n".join(f"from {names[name]} import {name}" for name in named)


def stubs(design: Design, existing: Mapping[str, str]) -> dict[str, str]:
    """The files that give the existing project the design's new names, doing nothing."""
    files = stub_project(design, existing)
    if any(path.startswith("src/") for path in design.paths):
        files["src/_stub.py"] = files["_stub.py"]
    changed = {path: text for path, text in files.items() if text != existing.get(path)}
    return markers(design.paths, existing) | changed


def repeats(test: str, others: Iterable[str]) -> bool:
    """Whether one of the others has the same body and parameters."""

    def body(text: str) -> list[str]:
        functions = [n for n in ast.walk(parse_or_empty(text)) if isinstance(n, Function)]
        return [ast.dump(part) for f in functions[-1:] for part in (*f.decorator_list, *f.body)]

    return bool(body(test)) and body(test) in map(body, others)


def flaws(
    source: str,
    path: str,
    report: CheckReport,
    design: Design,
    requirements: Sequence[Requirement],
    existing: Mapping[str, str],
    *,
    by_reading: bool,
) -> dict[str, Flaw]:
    tree, found = parse(source, path), {}
    changing = bool(existing)  # The tests ran on real code, and not on stubs alone.
    for test, node in tests_in(tree, path).items():
        kinds = {r.kind for r in requirements if r.id in cited(name_of(test))}
        results = [r for r in report.tests if function_id(r.id) == test or r.id == path]
        found[test] = Flaw(
            _broken(results, report, path, lines_of(node), kinds, design, changing),
            "it asserts nothing"
            if by_reading and not asserts(tree, node)
            else _idle(node, results, kinds, design, changing),
        )
    return found


def _broken(
    results: Sequence[TestResult],
    report: CheckReport,
    path: str,
    lines: range,
    kinds: Collection[str],
    design: Design,
    changing: bool,
) -> str:
    for finding in report.lint:
        if finding.defect and finding.path == path and finding.line in lines:
            return finding.message
    if not results:
        return "pytest did not run it"
    for result in results:
        error = f"{result.exception}: {result.message.strip()[:300]}"
        if result.outcome in ("skipped", "xfailed", "xpassed"):
            return "it skips itself"
        if result.outcome == "passed" or ERROR in error:
            continue
        if set(kinds) == {"unchanged"}:
            return f"it must pass on today's code, and fails with {error}"
        # Today's code may rightly lack the argument or the name that a change adds.
        misuse = _MISUSE.search(error) and (not changing or "fixture" in error)
        absent = re.search(r"cannot import name '(\w+)'", error)
        if changing and absent and absent[1] in homes(design):
            continue
        own = result.exception in _OWN_FAULTS and all(frame.path == path for frame in result.frames)
        if misuse or own or (result.id == path and not changing):
            return f"it breaks in its own code with {error}"
    return ""


def _idle(
    node: Function,
    results: Sequence[TestResult],
    kinds: Collection[str],
    design: Design,
    changing: bool,
) -> str:
    if any(result.outcome != "passed" for result in results) or set(kinds) == {"unchanged"}:
        return ""
    if set(kinds) == {"declarative"} and _reads_a_declaration(node, design):
        return ""
    return "it passes on today's code" if changing else "it passes on empty stubs"


def _reads_a_declaration(test: Function, design: Design) -> bool:
    declared = [node_of(i) for module in design.modules for i in module.interfaces]
    functions = {node.name for node in declared if isinstance(node, Function)}
    return not (homes(design).keys() - functions).isdisjoint(re.findall(r"\w+", ast.unparse(test)))


def stand_ins(design: Design, source: Mapping[str, str]) -> dict[str, str]:
    """So that a name which is absent fails the tests that use it, and not their whole file."""
    files = {}
    for module in design.modules:
        old = source.get(module.path, "")
        absent = missing(module, old) if module.interfaces and parses(old) else []
        if added := "".join(_STAND_IN.format(name) for name in absent if "." not in name):
            files[module.path] = old + added
    return files
