"""Accepts an engineer's reply only if it changes source, and only its own."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping

from greensand.roles.documents.plan import Design
from greensand.roles.languages import changes
from greensand.roles.languages.base import Loss
from greensand.roles.languages.typescript.interfaces import missing
from greensand.roles.languages.typescript.manifest import judging
from greensand.roles.languages.typescript.outlines import outline_of
from greensand.roles.languages.typescript.paths import is_code, is_test, off_limits
from greensand.roles.languages.typescript.syntax import parse
from greensand.roles.ports import Unusable

_TEST_TOOLS = re.compile(r"(vitest|@vitest|jest|@jest|chai|node:test)(/|$)")
_SNIFFING = re.compile(
    r"\b(VITEST\w*|JEST_WORKER_ID|NODE_TEST_CONTEXT|NODE_V8_COVERAGE|__vitest\w*|__coverage__)\b"
    r"|import\.meta\.(vitest|env\.TEST)\b|expect-global|\$\$jest-matchers"
    r"""|\b(NODE_ENV|MODE)\b["'\]]* *[!=]==? *["'`]test["'`]"""
)
_VITE = re.compile(r"vite\.config\.\w+")


def accept(files: Mapping[str, str], may_write: Callable[[str], bool]) -> dict[str, str]:
    """The changes, or Unusable. Nothing of a refused reply is kept."""
    changes.require_own(files, may_write, off_limits)
    for path in filter(is_code, files):
        parse(files[path], path)
    return dict(files)


def vet(path: str, text: str, old: str, design: Design, existing: Mapping[str, str]) -> None:
    """Refuse a change that could sway the verdict. A new project's settings are ours to write."""
    if existing and judging(path, text) != judging(path, old):
        raise Unusable(f"The scripts and settings for tests in {path} must stay as they are.")
    if existing and _VITE.fullmatch(path) and not any(p[:14] == "vitest.config." for p in existing):
        raise Unusable(f"You may not change {path}: this project's tests run by it.")

    def signs(source: str) -> set[str]:
        tools = {it.module for it in outline_of(source).imports if _TEST_TOOLS.match(it.module)}
        return tools | {match[0] for match in _SNIFFING.finditer(source)}

    # All code that tests can load, whatever folder it is in.
    if is_code(path) and not is_test(path) and (found := sorted(signs(text) - signs(old))):
        raise Unusable(
            f"{path} uses {found[0]}. Source must not hold tests, or notice or affect the test run."
        )


def require_interfaces(files: Mapping[str, str], design: Design) -> None:
    changes.require_names(files, design, missing)


def losses(old: str, new: str) -> dict[str, Loss]:
    return changes.losses(_parts(old), _parts(new))


def _parts(source: str) -> changes.Parts:
    outline = outline_of(source)
    # A statement with no name goes by its opening words.
    named = [(p.name or re.split(r"[(\n=]", p.head)[0].strip(), p) for p in outline.top]
    owners = {
        number: "" if part.kind == "import" else name
        for name, part in [*named, *outline.definitions.items()]
        for number in part.line_range
    }
    lines = defaultdict(list)
    for number, line in enumerate(source.split("\n"), 1):
        if line.strip() and (name := owners.get(number, "the comments")):
            lines[name].append(line.strip())
    busy = {name for name, part in outline.definitions.items() if part.body and not part.filler}
    return {"the comments": [], **lines}, busy
