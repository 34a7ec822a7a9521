"""The outline of a text, as TypeScript's own parser gives it. Every facet works from these."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from greensand.sandbox.options import CheckOptions
from greensand.sandbox.responder import Responder
from greensand.sandbox.settings import SandboxSettings

TOOLCHAIN = "node"
Span = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Statement:
    """A statement at the top of a file or around tests, or a member of a class."""

    kind: Literal[
        "import",
        "function",
        "class",
        "enum",
        "type",
        "value",
        "statement",
        "expression",
        "suite",
        "test",
        "hook",
    ]
    parent: int | None
    span: Span
    lines: Span
    """The first and the last."""
    names: tuple[str, ...]
    uses: frozenset[str]
    head: str
    """Its text up to its body."""
    mark: str
    """The same for parts that differ only in layout, and for tests that differ in their titles."""
    checks: bool
    """It holds an assertion that could be false."""
    default: bool
    static: bool
    base: str = ""
    value: str = ""

    body: Span | None = None
    """The lines of a function's statements."""
    filler: bool = False
    """The function is empty, returns nothing, or throws to say that it is not written."""
    heedless: bool = False
    """It has parameters, and uses none."""
    returns: bool = False
    """Its type promises a value."""

    title: str = ""
    """Of a `computed` title, the literal text that it starts with."""
    title_span: Span = (0, 0)
    computed: bool = False
    tabled: bool = False
    rows: tuple[Span, ...] = ()
    """The values of `test.each`, where they stand in the call."""

    @property
    def name(self) -> str:
        return next(iter(self.names), "")

    @property
    def line_range(self) -> range:
        return range(self.lines[0], self.lines[1] + 1)


class Import(NamedTuple):
    module: str
    names: tuple[str, ...]
    span: Span
    """Of the module's name, with its quotes."""


@dataclass(frozen=True)
class Outline:
    mistake: tuple[int, str] | None = None
    """The line and the account of the first. The rest is then the parser's best guess."""
    unclosed: bool = False
    """It ends inside a template or a comment."""
    mark: str = ""
    parts: tuple[Statement, ...] = ()
    free: frozenset[str] = frozenset()
    """Names that it uses, and declares nowhere."""
    passed_on: tuple[str, ...] = ()
    """What it exports apart from declarations. `*` stands for names that cannot be known."""
    imports: tuple[Import, ...] = ()
    dodges: tuple[str, ...] = ()
    """The words by which a test could pass without meeting a stated expectation."""

    @cached_property
    def top(self) -> list[Statement]:
        return [part for part in self.parts if part.parent is None]

    @cached_property
    def names(self) -> set[str]:
        return {name for part in self.top for name in part.names} | set(self.passed_on)

    @cached_property
    def definitions(self) -> dict[str, Statement]:
        """Declarations, and classes' members under dotted names. Of overloads, the last."""
        found = {}
        for part in self.parts:
            owner = next(self.around(part), None)
            if part.name and part.kind != "import" and (not owner or owner.kind == "class"):
                found[f"{owner.name}.{part.name}" if owner else part.name] = part
        return found

    def around(self, part: Statement) -> Iterator[Statement]:
        """The parts that hold it, the nearest first."""
        while part.parent is not None:
            yield (part := self.parts[part.parent])


_SCRIPT = Path(__file__).with_name("outline.cjs")
PARSER = Responder(
    {_SCRIPT.name: _SCRIPT.read_bytes()},
    ("node", _SCRIPT.name),
    CheckOptions(toolchain=TOOLCHAIN, packages=()),
)
_OUTLINE = TypeAdapter(Outline)


@lru_cache(maxsize=8192)
def outline_of(text: str) -> Outline:
    return _OUTLINE.validate_python(PARSER.ask(text)) if text.strip() else Outline()


@asynccontextmanager
async def parsing(settings: SandboxSettings) -> AsyncIterator[None]:
    """Have the parser ready, so that no outline holds up the event loop for long."""
    with PARSER.held(settings):
        await asyncio.to_thread(PARSER.ask, "")
        yield
