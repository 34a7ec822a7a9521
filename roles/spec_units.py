"""Numbers a spec in units: sentences, list items, table rows and examples. Roles cite those."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from typing import Annotated, NamedTuple

from markdown_it import MarkdownIt
from pydantic import BeforeValidator

from greensand.roles.documents.spec import FileKind
from greensand.roles.ports import Unusable
from greensand.roles.spec_parts import QuoteFinder, squash
from greensand.roles.spec_sections import sections_of

# A doctest's prompt would pass for a quotation.
_MARKDOWN = MarkdownIt("commonmark").enable("table").disable(["blockquote", "inline", "reference"])
_LEAD = re.compile(r"\s*(?:(?:[-*+•]|\d+[.)])\s+)*")
_BREAK = re.compile(
    r"(?P<skip>(?P<ticks>`+)[^`]*(?P=ticks)|\b(?:e\.g|i\.e|vs|cf|no|mr|mrs|dr|\d+)\.(?=\s))"
    r"|[.!?][\"')*_]*\s+(?=(?-i:[^a-z\s]))|[。！？]\s*(?=\S)|\n\s*(?=>>>|•)",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(r"^[ \t]*(?=>>>)", re.MULTILINE)


def _as_text(cited: object) -> list[str]:
    return [str(each) for each in (cited if isinstance(cited, list | tuple) else [cited])]


Citations = Annotated[tuple[str, ...], BeforeValidator(_as_text)]


class Unit(NamedTuple):
    id: int
    start: int
    text: str
    is_block: bool = False
    passage: int = 0
    """Shared by a paragraph's units and the examples after it. A row or an item has its own."""
    kind: FileKind = "prose"

    @property
    def asks(self) -> bool:
        """Words that only lead into a list or an example say nothing by themselves."""
        says = self.is_block or not self.text.rstrip("*_").endswith(":")
        return says and self.kind in ("prose", "contract")


@lru_cache(maxsize=8)
def units_of(spec: str) -> tuple[Unit, ...]:
    units: list[Unit] = []
    for section in sections_of(spec):  # Apart, so that a fence left open ends with its file.
        at, body = section.body, spec[section.body : section.end]
        for start, end, is_block, passage in _spans(body):
            if re.search(r"\w", text := body[start:end].rstrip()):
                units.append(
                    Unit(len(units) + 1, at + start, text, is_block, at + passage, section.kind)
                )
    return tuple(units) or (Unit(1, 0, spec.rstrip()),)


def _spans(spec: str) -> Iterator[tuple[int, int, bool, int]]:
    offsets = [0, *accumulate(len(line) + 1 for line in spec.split("\n"))]
    tokens = _MARKDOWN.parse(spec.replace("\r", " "))
    passage = 0
    for number, token in enumerate(tokens):
        if not token.map or tokens[number - 1].type == "thead_open":
            continue
        start, end = offsets[token.map[0]], min(offsets[token.map[1]], len(spec))
        lead = _LEAD.match(spec, start, end)
        start = lead.end() if lead else start
        if token.type in ("tr_open", "paragraph_open") and not spec.startswith(">>>", start):
            passage = start
        if token.type in ("fence", "code_block", "html_block", "tr_open"):
            yield start, end, token.type != "tr_open", passage
        elif token.type == "paragraph_open":
            cuts = [start, *_cuts(spec[start:end], start), end]
            yield from ((a, b, False, passage) for a, b in pairwise(cuts))


def _cuts(paragraph: str, offset: int) -> list[int]:
    """Where its sentences start, and then its examples, whose output is not prose."""
    examples = [match.end() for match in _EXAMPLE.finditer(paragraph)]
    prose = paragraph[: examples[0] if examples else None].rstrip()
    sentences = [match.end() for match in _BREAK.finditer(prose) if not match["skip"]]
    return [offset + cut for cut in (*sentences, *examples) if cut]


@lru_cache(maxsize=8)
def numbered(spec: str) -> str:
    """The spec with a mark such as `§3` before each unit."""
    pieces, done = [], 0
    for unit in units_of(spec):
        indent = " " * (unit.start - spec.rfind("\n", 0, unit.start) - 1)
        pieces += [spec[done : unit.start], f"§{unit.id}", f"\n{indent}" if unit.is_block else " "]
        done = unit.start
    return "".join([*pieces, spec[done:]])


def cited_units(spec: str, citations: Iterable[str]) -> list[Unit]:
    """The units that citations such as `3` and `§5-8` name."""
    units, ids = units_of(spec), set[int]()
    for first, last in re.findall(r"(\d{1,9})(?:\s*[-\u2013]\s*§?(\d{1,9}))?", ",".join(citations)):
        if not 1 <= int(first) <= int(last or first) <= len(units):
            wrong = f"{first}-{last}".rstrip("-")
            raise Unusable(f"The spec has no §{wrong}. Its units are §1 to §{len(units)}.")
        ids.update(range(int(first), int(last or first) + 1))
    return [units[number - 1] for number in sorted(ids)]


def units_under(spec: str, quote: str) -> list[Unit]:
    """The units that hold these very words, give or take markup and case."""
    units, wanted = units_of(spec), squash(quote)
    texts = [squash(unit.text) for unit in units]
    start = "".join(texts).find(wanted) if wanted else -1
    bounds = pairwise([0, *accumulate(map(len, texts))])
    held = zip(units, bounds, strict=True) if start >= 0 else ()
    return [unit for unit, (first, end) in held if first < start + len(wanted) and start < end]


def passages_under(spec: str, quotes: Sequence[str]) -> list[Unit]:
    """A quote, the first release's way to cite, stands for its whole passage."""
    passages, finder = _passages(spec)
    return [unit for number in finder.find(quotes) for unit in passages[number]]


@lru_cache(maxsize=16)
def _passages(spec: str) -> tuple[list[list[Unit]], QuoteFinder]:
    passages = [list(units) for _, units in groupby(units_of(spec), lambda unit: unit.passage)]
    return passages, QuoteFinder((" ".join(u.text for u in p), p[0].text) for p in passages)


def spans(ids: Sequence[int]) -> str:
    """Such as `§3, §5-8`."""
    runs = ([id for _, id in run] for _, run in groupby(enumerate(ids), lambda p: p[1] - p[0]))
    return ", ".join(f"§{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in runs)
