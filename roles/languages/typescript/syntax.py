"""Reads code that a model or a user wrote."""

from collections.abc import Iterable

from greensand.roles.languages.typescript.outlines import Outline, Span, outline_of
from greensand.roles.languages.typescript.paths import is_code as is_code
from greensand.roles.ports import Unusable
from greensand.sandbox.text import encoding_of

FENCES: tuple[str, ...] = ("typescript", "ts", "tsx", "javascript", "js", "jsx", "mjs")
SUFFIXES: tuple[str, ...] = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")


def declared_encoding(data: bytes) -> str | None:
    return "utf-8" if data.isascii() else encoding_of(data)


def parse(source: str, path: str) -> Outline:
    outline = outline_of(source)
    if outline.mistake:
        number, account = outline.mistake
        line = "".join(source.split("\n")[number - 1 : number]).strip()[:200]
        raise Unusable(f"{path}, line {number}: {account.rstrip('.')}: {line}")
    return outline


def check(source: str, path: str) -> None:
    parse(source, path)


def parses(source: str) -> bool:
    return not outline_of(source).mistake


def has_statements(source: str) -> bool:
    """Whether it is more than bare expressions, which prose and output can pass for."""
    return parses(source) and any(part.kind != "expression" for part in outline_of(source).top)


def ends_in_string(source: str) -> bool:
    return outline_of(source).unclosed


def top_level_names(source: str) -> list[str]:
    """Its functions, classes and types, even where it does not parse."""
    kinds = ("function", "class", "type", "enum")
    return [part.name for part in outline_of(source).top if part.kind in kinds and part.name]


def spans(source: str) -> dict[str, range]:
    """The lines of each definition, an inner one after the one around it."""
    return {name: part.line_range for name, part in outline_of(source).definitions.items()}


def names_used(source: str) -> set[str]:
    return {name for part in outline_of(source).top for name in part.uses}


def import_lines(source: str) -> str:
    return "\n".join(source[slice(*p.span)] for p in outline_of(source).top if p.kind == "import")


def meaning(source: str) -> str:
    """The same for texts that differ only in layout."""
    return outline_of(source).mark


def spliced(source: str, changes: Iterable[tuple[Span, str]]) -> str:
    """With each span replaced. One that lies in another goes with it."""
    pieces, done = [], 0
    for (start, end), text in sorted(changes, key=lambda it: (it[0][0], -it[0][1])):
        if end > done or start == done:
            pieces += [source[done:start], text]
            done = end
    return "".join([*pieces, source[done:]])
