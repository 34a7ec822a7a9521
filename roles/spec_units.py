"""Numbers a spec in units: sentences, list items, table rows and examples. Roles cite those."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from typing import Annotated, Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pydantic import BeforeValidator

from greensand.roles import scenarios
from greensand.roles.documents.spec import FileKind
from greensand.roles.ports import Unusable
from greensand.roles.spec_outline import Headings
from greensand.roles.spec_parts import QuoteFinder, squash
from greensand.roles.spec_sections import sections_of

# A doctest's prompt would pass for a quotation.
_MARKDOWN = MarkdownIt("commonmark").enable("table").disable(["blockquote", "inline", "reference"])
_WITH_UNITS = ("paragraph_open", "fence", "code_block", "html_block", "tr_open")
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
    label: str = ""
    """The spec's own id or name for it, such as `FR-003`."""
    is_criterion: bool = False
    """The spec gives it as one: a scenario, or a numbered acceptance criterion."""
    is_setting: bool = False
    """It only sets the scene for scenarios."""

    @property
    def asks(self) -> bool:
        """Words that only lead into a list or an example say nothing by themselves."""
        says = self.is_block or not self.text.rstrip("*_").endswith(":")
        return says and self.kind in ("prose", "contract") and not self.is_setting


@lru_cache(maxsize=8)
def units_of(spec: str) -> tuple[Unit, ...]:
    found = [
        (unit._replace(start=at + unit.start, passage=at + unit.passage, kind=s.kind), s.path)
        for s in sections_of(spec)  # Apart, so that a fence left open ends with its file.
        if s.kind != "background"
        for at in [s.body]
        for unit in _units(spec[s.body : s.end])
        if re.search(r"\w", unit.text)
    ]
    homes = Counter(label for label, _ in {(u.label, path) for u, path in found if u.asks})
    units = []
    for number, (unit, path) in enumerate(found, 1):
        shared = unit.label and homes[unit.label] > 1
        home = f" in {path.removesuffix('/spec.md').removesuffix('/requirements.md')}"
        units.append(unit._replace(id=number, label=unit.label + home if shared else unit.label))
    return tuple(units) or (Unit(1, 0, spec.rstrip()),)


def _units(text: str) -> Iterator[Unit]:
    """Those of one file, without their numbers."""
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    tokens, outline = _MARKDOWN.parse(text.replace("\r", " ")), Headings(text)
    passage = done = 0

    def span(token: Token) -> tuple[int, int]:
        first, last = token.map or (0, 0)
        return offsets[first], min(offsets[last], len(text))

    def unit(start: int, end: int, **fields: Any) -> Unit:
        return Unit(0, start, text[start:end].rstrip(), passage=passage, **fields)

    for number, token in enumerate(tokens):
        start, end = span(token)
        if not token.map or tokens[number - 1].type == "thead_open" or start < done:
            continue
        lead = _LEAD.match(text, start, end)
        start = lead.end() if lead else start
        if token.type == "heading_open":
            outline.enter(token.tag, title := tokens[number + 1].content)
            start = passage = max(start, text.find(title, start, end))
            if name := outline.scenario(title, end):
                done = span(tokens[number + 3])[1]
                yield unit(start, done, label=name, is_criterion=not outline.is_removal)
            elif outline.names_a_removal(title):
                yield unit(start, end, label=outline.label(start, "")[0])
        if token.type not in _WITH_UNITS or outline.is_boilerplate(start):
            continue
        if token.type in ("tr_open", "paragraph_open") and not text.startswith(">>>", start):
            passage = start
        item = tokens[number - 1] if number and tokens[number - 1].level == 1 else None
        label, is_criterion = outline.label(start, item.info if item and item.tag == "li" else "")
        if token.type == "paragraph_open":
            for a, b in pairwise([start, *_cuts(text[start:end], start), end]):
                yield unit(a, b, label=label, is_criterion=is_criterion and a == start)
        elif token.type == "fence" and token.info.strip().lower() in scenarios.FENCES:
            first = min(offsets[token.map[0] + 1], end)
            last = min(offsets[token.map[0] + 1 + token.content.count("\n")], end)
            for each in scenarios.passages(text[first:last]):
                passage = end - len(text[first + each.start : end].lstrip())
                fields = {"is_block": True, "label": label, "is_setting": bool(each.opener)}
                if each.opener == "scenario":
                    own = {"label": each.title or "Scenario", "is_criterion": True}
                    fields |= own | {"is_setting": False}
                yield unit(passage, first + each.end, **fields)
        else:
            yield unit(start, end, is_block=token.type != "tr_open", label=label)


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


@lru_cache(maxsize=8)
def traits_of(spec: str) -> frozenset[str]:
    """What prompts have a word on: `scenarios`, `ids`, and the kinds of its files."""
    asking = [unit for unit in units_of(spec) if unit.asks]
    traits: set[str] = {section.kind for section in sections_of(spec)}
    traits.update("scenarios" for unit in asking if unit.is_criterion)
    return frozenset(traits.union("ids" for unit in asking if unit.label))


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
