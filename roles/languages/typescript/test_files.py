"""Reads and trims files of tests. An id is `path > suite > title`, then any values in brackets."""

import re
import textwrap
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from greensand.images.node import layout
from greensand.images.node.layout import JOIN
from greensand.roles.languages.typescript.outlines import Outline, Span, Statement, outline_of
from greensand.roles.languages.typescript.paths import is_code, is_collected
from greensand.roles.languages.typescript.syntax import parse, spliced
from greensand.sandbox.results import TestResult

file_of, function_id = layout.file_of, layout.function_of
_PLACEHOLDER = re.compile(r"%[sdifjoOcp#$]|\$\w")
_TEST = re.compile(
    r"(?m)(?<![\w.$])(test|it)(\.\w+)*(<.*>)?\(\s*[\"'`\[]|\b(test|it)\.(each|for)\b"
)
_DECLARATIONS = ("function", "class", "type", "enum", "value")


def name_of(test: str) -> str:
    """Empty where the id is a file's."""
    return test.partition(JOIN)[2]


def is_nested(test: str) -> bool:
    """No test is inherited, so each runs under its own name."""
    return False


def is_called(test: str, name: str) -> bool:
    """Whether a model that wrote `name` means this test."""
    name = function_id(name if is_code(file_of(name)) else f"{JOIN}{name}")
    return test == name or (name.startswith(JOIN) and test.endswith(name))


def ids_from(words: str) -> list[str]:
    """The ids and files that a model listed in one line."""
    ids = re.split(r"[\s,]+(?=[\"'`]?[\w./-]+\.[cm]?[jt]sx?\b)", words)
    return [test for each in ids if (test := each.strip(" \"'`"))]


def junit_names(test: str) -> tuple[str, str]:
    """Its class name and its name, as Vitest's own JUnit file has them."""
    return file_of(test), name_of(test) or test


def holds_tests(source: str) -> bool:
    return bool(_TEST.search(source))


def as_given(source: str, path: str) -> str:
    parse(source, path)
    return source


def fixed_title(part: Statement) -> str:
    """What stays the same in every run of a test. Empty if that is not the whole of its name."""
    name, bracket, _ = part.title.partition("[")
    varies = (part.computed and not bracket) or (part.tabled and _PLACEHOLDER.search(name))
    return "" if varies or (bracket and part.kind == "suite") else name.strip()


@lru_cache(maxsize=256)
def tests_in(source: str, path: str) -> dict[str, list[Statement]]:
    """The tests whose ids can be read from the text. Several may have one id."""
    outline, found = outline_of(source), dict[str, list[Statement]]()
    for part in (part for part in outline.parts if part.kind == "test"):
        suites = [suite for suite in outline.around(part) if suite.kind == "suite"]
        if all(titles := [*map(fixed_title, [*suites[::-1], part])]):
            found.setdefault(JOIN.join([path, *titles]), []).append(part)
    return found


def ids_in(source: str, path: str) -> list[str]:
    return list(tests_in(source, path))


def _parts(source: str, path: str, tests: Collection[str]) -> list[Statement]:
    return [p for test, parts in tests_in(source, path).items() if test in tests for p in parts]


def without(source: str, path: str, tests: Collection[str]) -> str:
    return _cut(source, _parts(source, path, tests))


def hiding(source: str, path: str, tests: Collection[str], thinned: Collection[str] = ()) -> str:
    """Without these tests and what only they use, and with half the values of the `thinned`."""
    halves = [_later_rows(part) for part in _parts(source, path, thinned) if len(part.rows) > 2]
    source = spliced(source, ((span, "") for span in halves))
    return _pruned(source, _parts(source, path, tests), _DECLARATIONS)


def retired(files: Mapping[str, str], tests: Collection[str]) -> dict[str, str]:
    """All of these files without the tests, and without the helpers and imports of only those."""
    kept = {}
    for path, text in files.items():
        gone = _parts(text, path, tests) if is_collected(path) else []
        left = _without_unused_imports(_pruned(text, gone, _DECLARATIONS)) if gone else text
        if not gone or ids_in(left, path):
            kept[path] = left
    return kept


def _without_unused_imports(source: str) -> str:
    top = outline_of(source).top
    used = {name for part in top if part.kind != "import" for name in part.uses}
    imports = [part for part in top if part.kind == "import" and set(part.names) - used]

    def narrowed(part: Statement) -> str:
        def kept(names: re.Match[str]) -> str:
            each = [name.strip() for name in names[1].split(",") if name.strip()]
            return f"{{ {', '.join(name for name in each if name.split()[-1] in used)} }}"

        text = re.sub(r"\{([^}]*)\}", kept, source[slice(*part.span)], count=1)
        return "" if used.isdisjoint(part.names) else text

    texts = {part: narrowed(part) for part in imports}
    return spliced(source, ((p.span if t else _room(source, p), t) for p, t in texts.items()))


def _later_rows(part: Statement) -> Span:
    return part.rows[(len(part.rows) - 1) // 2][1], part.rows[-1][1]


def has_spare_values(source: str, test: str) -> bool:
    return any(len(part.rows) > 2 for part in _parts(source, file_of(test), [test]))


def fingerprints(source: str, path: str) -> dict[str, str]:
    """The same for tests that differ only in their names."""
    outline = outline_of(source)
    return {
        test: " ".join(
            part.mark
            for part in [*support(outline, parts), *parts, *_loops(outline, parts)]
            if part.kind != "import"
        )
        for test, parts in tests_in(source, path).items()
    }


def expected_and_got(result: TestResult) -> tuple[str, str]:
    """As far as the failure tells. The first is empty if it does not."""
    message = result.message.strip().partition("\n")[0]
    if result.exception == "AssertionError" and len(result.compared) == 2:
        return result.compared[1], result.compared[0]
    if re.search(r"^expected .* to throw an error$|resolved .* instead of rejecting", message):
        return "an error", "no error"
    return "", ("" if result.exception == "AssertionError" else f"{result.exception}: ") + message


def excerpt(source: str, test: str) -> str:
    """A test with the hooks, helpers and constants that it uses."""
    outline, parts = outline_of(source), _parts(source, file_of(test), [test])
    shown = sorted({*support(outline, parts), *_loops(outline, parts), *parts}, key=_start)
    shown = [part for part in shown if set(outline.around(part)).isdisjoint(shown)]
    lines = source.split("\n")
    return "\n".join(textwrap.dedent("\n".join(lines[p.lines[0] - 1 : p.lines[1]])) for p in shown)


def _start(part: Statement) -> int:
    return part.span[0]


def _loops(outline: Outline, tests: Iterable[Statement]) -> list[Statement]:
    """The statements around tests that may give them their values."""
    return [part for test in tests for part in outline.around(test) if part.kind != "suite"]


def support(outline: Outline, tests: list[Statement]) -> list[Statement]:
    """The hooks that apply to these tests, and the declarations that they all rest on."""
    scopes = {None, *(part for test in tests for part in outline.around(test))}
    near = [part for part in outline.parts if next(outline.around(part), None) in scopes]
    found = [*tests, *_loops(outline, tests)]
    own = len(found)
    found += [part for part in near if part.kind == "hook" and tests]
    for user in found:
        found += [p for p in near if p not in found and not user.uses.isdisjoint(p.names)]
    return found[own:]


def _pruned(source: str, tests: list[Statement], kinds: Collection[str]) -> str:
    """Without the tests, and without the parts of these kinds that only they use."""
    spare = [part for part in support(outline_of(source), tests) if part.kind in kinds]
    while True:
        words = set(re.findall(r"[\w$]+", shown := _cut(source, [*tests, *spare])))
        unused = [part for part in spare if words.isdisjoint(part.names)]
        if unused == spare:
            return shown
        spare = unused


def _cut(source: str, parts: list[Statement]) -> str:
    """A suite or a loop goes with its last test, since an empty suite fails."""
    outline, gone = outline_of(source), set(parts)
    left = [part for part in outline.parts if part.kind == "test" and part not in gone]
    needed = {holder for test in left for holder in outline.around(test)}
    gone |= {h for p in parts if p.kind == "test" for h in outline.around(p) if h not in needed}
    return spliced(source, ((_room(source, part), "") for part in gone))


def _room(source: str, part: Statement) -> Span:
    """A part with the comments and blank lines above it, and a comment after it."""
    start, end = part.span
    above = source[:start].split("\n")
    if not above[-1].strip():
        above.pop()
        while above and re.fullmatch(r"\s*(//.*|/\*.*\*/\s*)?", above[-1]):
            above.pop()
        start = len("\n".join(above))
    after = re.compile(r"[ \t]*//.*|").match(source, end)
    return start, after.end() if after else end
