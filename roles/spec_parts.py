"""Ties quotes to the parts of a spec: its paragraphs and list items."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby

from greensand.roles.documents.plan import Requirement
from greensand.roles.spec_sections import only

_ITEM = re.compile(r"(?:[-*+•]|\d+[.)])\s")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_EXAMPLE = re.compile(r"^ *>>>.*(?:\n(?! *(?:```|~~~|\"{3}|'{3})).+)*\n?", re.MULTILINE)
_SHORT_SECTION = 800  # characters
_RUN = 5  # letters in a row that count as shared wording


@dataclass(frozen=True)
class Part:
    prose: str
    text: str
    """The prose with the code blocks, tables and examples that follow it."""
    heading: str = ""


@lru_cache(maxsize=8)
def parts_of(spec: str) -> tuple[Part, ...]:
    parts: list[Part] = []
    heading, fresh = "", True
    for block in _blocks(only(spec, "prose", "contract")):
        if re.match(r"#{1,6}\s[^\n]*$|[^\n]+\n(=+|-+)$", block):
            heading, fresh = block, True
        elif not fresh and re.match(r"\s*(```|~~~|>>>|\|)|\s{2,}|\t", block):
            last = parts.pop()
            parts.append(Part(last.prose, f"{last.text}\n{block}", heading))
        elif squash(block):
            parts.append(Part(block, block, heading))
            fresh = False
    return tuple(parts) or (Part(spec, spec),)


def _blocks(spec: str) -> list[str]:
    blocks: list[list[str]] = [[]]
    fence = ""
    for line in spec.splitlines():
        opening = _FENCE.match(line)
        if fence:
            blocks[-1].append(line)
            if line.strip().startswith(fence):
                fence = ""
                blocks.append([])
        elif opening:
            fence = opening[1]
            blocks.append([line])
        elif re.match(r"#{1,6}\s", line):
            blocks += [[line], []]
        elif not line.strip():
            blocks.append([])
        elif _ITEM.match(line):
            blocks.append([line])
        else:
            blocks[-1].append(line)
    return ["\n".join(block) for block in blocks if block]


@lru_cache(maxsize=4096)
def squash(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


@lru_cache(maxsize=4096)
def _runs(text: str) -> frozenset[str]:
    letters = squash(text)
    return frozenset(letters[i : i + _RUN] for i in range(len(letters) - _RUN + 1))


def quoted_in(quote: str, text: str) -> bool:
    """Whether these are the text's words, give or take markup, case and a slip."""
    runs = _runs(quote)
    if len(runs) < 10:
        return bool(squash(quote)) and squash(quote) in squash(text)
    return len(runs & _runs(text)) >= 0.8 * len(runs)


class QuoteFinder:
    """Finds the texts that a quote comes from, or whose gist it holds, without reading all."""

    def __init__(self, texts_and_gists: Iterable[tuple[str, str]]) -> None:
        self._pairs = list(texts_and_gists)
        self._sizes = [len(_runs(gist)) for _, gist in self._pairs]
        self._short = {n: squash(self._pairs[n][1]) for n, s in enumerate(self._sizes) if s < 10}
        self._holders: dict[str, list[int]] = {}
        self._found: dict[str, list[int]] = {}
        for number, (text, gist) in enumerate(self._pairs):
            for run in _runs(text) | _runs(gist):
                self._holders.setdefault(run, []).append(number)

    def find(self, quotes: Iterable[str]) -> list[int]:
        return sorted({number for quote in quotes for number in self._under(quote)})

    def _under(self, quote: str) -> list[int]:
        if quote not in self._found:
            runs, letters = _runs(quote), squash(quote)
            shared = Counter(chain.from_iterable(self._holders.get(run, ()) for run in runs))
            near = {n for n, hits in shared.items() if 2 * hits >= min(len(runs), self._sizes[n])}
            near.update(n for n, gist in self._short.items() if gist in letters)
            self._found[quote] = [
                n
                for n in (near if len(runs) >= 10 else range(len(self._pairs)))
                if quoted_in(quote, self._pairs[n][0]) or quoted_in(self._pairs[n][1], quote)
            ]
        return self._found[quote]


def parts_under(spec: str, quotes: Iterable[str]) -> set[Part]:
    """The parts that the quotes come from, or that they hold whole."""
    parts = parts_of(spec)
    return {parts[number] for number in _finder(spec).find(quotes)}


@lru_cache(maxsize=16)
def _finder(spec: str) -> QuoteFinder:
    return QuoteFinder((part.text, part.prose) for part in parts_of(spec))


def uncovered(spec: str, quotes: Sequence[str]) -> list[Part]:
    """Parts that no quote touches. A line that only leads into a list says nothing by itself."""
    covered = parts_under(spec, quotes)
    return [p for p in parts_of(spec) if p not in covered and not p.text.rstrip().endswith(":")]


def words_for(spec: str, requirements: Iterable[Requirement], also: Sequence[str] = ()) -> str:
    """The parts of the spec that these requirements rest on, under their headings."""
    quotes = [*(quote for requirement in requirements for quote in requirement.quotes), *also]
    parts = parts_of(spec)
    kept = parts_under(spec, quotes)
    # Paragraphs lean on their neighbours ("Both are ..."), so a short section stays whole.
    for _, grouped in groupby(parts, lambda part: part.heading):
        section = set(grouped)
        if kept & section and sum(len(part.text) for part in section) <= _SHORT_SECTION:
            kept |= section
    return joined(part for part in parts if part in kept)


def prose_for(spec: str, requirement: Requirement) -> str:
    """The least that says what a requirement means: no examples, and no opening line."""
    quoted = parts_under(spec, requirement.quotes)
    parts = [part for part in parts_of(spec) if part in quoted]
    parts = [part for part in parts if part not in opening(parts_of(spec))] or parts
    texts = (without_examples(part.text).strip() for part in parts)
    return " ".join(texts) or requirement.text


def without_examples(text: str) -> str:
    return _EXAMPLE.sub("", text)


def opening(parts: Sequence[Part]) -> Sequence[Part]:
    """A short first line only names the thing. It cannot be tested apart from what follows."""
    first = parts[0].text
    short = len(first.split()) <= 12 and not re.search(r"\w\(|>>>|^[-*\d]", first)
    return parts[:1] if short and len(parts) > 1 else ()


def joined(parts: Iterable[Part]) -> str:
    lines: list[str] = []
    heading = ""
    for part in parts:
        if part.heading != heading:
            heading = part.heading
            lines.append(heading)
        lines.append(part.text)
    return "\n".join(lines)


def words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]{2,}(?![a-z])|[^\W_][^\W_A-Z]+", text)}
