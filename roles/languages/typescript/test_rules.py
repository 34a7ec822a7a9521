"""Which of QA's tests are sound, judged by their text and by their run on stubs."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from greensand.roles.documents.plan import Design, Requirement
from greensand.roles.documents.tests import cited
from greensand.roles.languages.base import Flaw
from greensand.roles.languages.typescript import stubs as _stubs
from greensand.roles.languages.typescript.interfaces import declared, places
from greensand.roles.languages.typescript.outlines import Outline, Span, Statement, outline_of
from greensand.roles.languages.typescript.paths import resolved, specifier, stem
from greensand.roles.languages.typescript.syntax import parse, spliced
from greensand.roles.languages.typescript.test_files import (
    fixed_title,
    function_id,
    name_of,
    support,
    tests_in,
)
from greensand.roles.ports import Unusable
from greensand.sandbox.results import CheckReport, TestResult

stubs, stand_ins = _stubs.stubs, _stubs.stand_ins
_OWN_FAULTS = ("ReferenceError", "SyntaxError")
_UNLOADED = re.compile(r"Cannot find (module|package)|Failed to (load|resolve)")
_UNKNOWN_NAME = re.compile(r"_(?:import|vi_import)_\d+__\.\w+\)? is not a|Invalid Chai property")
_FIRST_VALUE = re.compile(r"""(?:\\?["'(])*(?:%[sdifjoOcp#$]|\$[\w{])""")


def vet(source: str, path: str, design: Design, *, strict: bool) -> str:
    """What can be seen without running it. Returns the file with its imports and titles mended."""
    outline, homes = parse(source, path), places(design)
    own = (part.name for part in outline.top if part.kind in ("function", "class"))
    if strict and (copy := next((name for name in own if name in homes), "")):
        raise Unusable(
            f"The tests define their own `{copy}`, so they prove nothing. Import it from "
            f"{specifier(path, homes[copy])} and write only tests."
        )
    for dodge in outline.dodges[:1]:
        raise Unusable(
            f"Tests may not use `{dodge}`, which takes whatever the code gives as right. State "
            "the expected value."
            if "Snapshot" in dodge
            else f"Tests may not be skipped, retried or expected to fail, so do without `{dodge}`."
        )
    mended = spliced(source, [*_titles(source, outline), *_places(outline, path, design)])
    for part in outline_of(mended).parts:
        if part.kind in ("test", "suite") and not fixed_title(part):
            raise Unusable(
                f"{path}, line {part.lines[0]}: a test's title must start with plain text, and a "
                "suite's must be only that, with no brackets. For many values, use `test.each`."
            )
    return _imports(path, design, outline.free) + mended


def _titles(source: str, outline: Outline) -> Iterator[tuple[Span, str]]:
    """The values in a title go in brackets, so that all runs of a test share the rest."""
    for part in outline.parts:
        text = source[slice(*part.title_span)]
        value = _FIRST_VALUE.search(text, 1, len(text) - 1)
        if part.kind == "test" and value and not fixed_title(part) and text[0] in "\"'`":
            start, rest = text[: value.start()].rstrip(), text[value.start() : -1]
            yield part.title_span, f"{start} [{rest}]{text[-1]}"


def _places(outline: Outline, path: str, design: Design) -> Iterator[tuple[Span, str]]:
    """An import of a designed file that climbs too few folders, or too many."""
    for module, _, span in outline.imports:
        if module.startswith(("../", "./src/")) and not resolved(path, module, design.paths):
            tail = re.sub(r"^(\.\.?/)+", "", module)
            if "/" in tail and (meant := resolved("", tail, design.paths)):
                yield span, f'"{specifier(path, stem(meant))}{module.removeprefix(stem(module))}"'


def _imports(path: str, design: Design, names: Collection[str]) -> str:
    lines, homes = [], places(design)
    for module in design.modules:
        parts = (declared(interface).part for interface in module.interfaces)
        wanted = {
            part.name
            for part in parts
            if part.name in names and homes[part.name] == module.path
            if part.kind != "type" and not part.default
        }
        if wanted:
            place = specifier(path, module.path)
            lines.append(f'import {{ {", ".join(sorted(wanted))} }} from "{place}";\n')
    return "".join(lines)


def naming(requirement: str) -> str:
    return f'tests such as `test("{requirement} ...", ...)`'


def imports_for(design: Design, words: str, path: str) -> str:
    """The lines that import the designed names in these words, or else all of them."""
    names = places(design)
    return _imports(path, design, names.keys() & re.findall(r"[\w$]+", words) or names).strip()


def adopt(source: str, requirement: str) -> str:
    """Name each test after the one requirement."""
    tests = [part for part in parse(source, "the tests").parts if part.kind == "test"]
    starts = [part.title_span[0] + 1 for part in tests if requirement not in cited(part.title)]
    return spliced(source, (((at, at), f"{requirement} ") for at in starts))


def repeats(test: str, others: Iterable[str]) -> bool:
    """Whether one of the others has the same body and values."""

    def marks(text: str) -> list[str]:
        return [part.mark for part in outline_of(text).parts if part.kind == "test"]

    return bool(marks(test)) and marks(test) in map(marks, others)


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
    outline, found = parse(source, path), {}
    changing = bool(existing)  # The tests ran on real code, and not on stubs alone.
    # Tests pass wrong types on purpose, and run whatever the compiler says.
    defects = [f for f in report.lint if f.defect and f.path == path and f.code[:2] != "TS"]
    for test, parts in tests_in(source, path).items():
        kinds = {r.kind for r in requirements if r.id in cited(name_of(test))}
        results = [r for r in report.tests if function_id(r.id) == test or r.id == path]
        faults = (f.message for f in defects for part in parts if f.line in part.line_range)
        used = [*parts, *(part for part in support(outline, parts) if part.kind != "hook")]
        found[test] = Flaw(
            next(faults, "") or _broken(results, path, kinds, changing),
            "it asserts nothing"
            if by_reading and not any(part.checks for part in used)
            else _idle(parts, results, kinds, design, changing),
        )
    return found


def _broken(
    results: Sequence[TestResult], path: str, kinds: Collection[str], changing: bool
) -> str:
    if not results:
        return "the test runner did not run it"
    for result in results:
        error = f"{result.exception}: {result.message.strip()[:300]}"
        if result.outcome in ("skipped", "xfailed", "xpassed"):
            return "it skips itself"
        if result.outcome == "passed" or _stubs.ERROR in error:
            continue
        if set(kinds) == {"unchanged"}:
            return f"it must pass on today's code, and fails with {error}"
        own = result.exception in _OWN_FAULTS and all(frame.path == path for frame in result.frames)
        # A command that is not built prints nothing, which is no JSON.
        own = own and "JSON" not in error
        if own or _UNLOADED.search(error) or (_UNKNOWN_NAME.search(error) and not changing):
            return f"it breaks in its own code with {error}"
    return ""


def _idle(
    parts: list[Statement],
    results: Sequence[TestResult],
    kinds: Collection[str],
    design: Design,
    changing: bool,
) -> str:
    if any(result.outcome != "passed" for result in results) or set(kinds) == {"unchanged"}:
        return ""
    designed = (declared(i).part for module in design.modules for i in module.interfaces)
    values = {part.name for part in designed if part.kind != "function"}
    if set(kinds) == {"declarative"} and any(part.uses & values for part in parts):
        return ""
    return "it passes on today's code" if changing else "it passes on empty stubs"
