"""A run's sources, in passages, and the search through them."""

import asyncio
import re
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from greensand.roles.message import Record
from greensand.roles.research.documents import Excerpt
from greensand.roles.research.quotes import UNSPACED

PASSAGE = 1200  # characters
_HEADING = re.compile(r"(#{1,6}) +(.*\S)")
_RULE = re.compile(r"[|: ]*---[-|: ]*")
_CUTS = tuple(map(re.compile, (r"(?s).*[.!?。]\s", r"(?s).*[\n。]", r"(?s).*\s", r"(?s).*")))
_UNSPACED = re.compile(f"[{UNSPACED}]")
_TERM = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W_{UNSPACED}]+")


class Holding(Record):
    """A document, or one table."""

    id: str
    name: str
    passages: int
    about: str
    """How it begins, or a table's columns."""
    table: str = ""
    """Where scripts find it."""


@dataclass
class Library:
    holdings: tuple[Holding, ...] = ()
    passages: Mapping[str, Excerpt] = field(default_factory=dict)
    tables: Mapping[str, str] = field(default_factory=dict)
    """Plain CSV, by path."""
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock, compare=False)

    async def search(self, query: str, most: int) -> list[Excerpt]:
        """By BM25. The query is words, and none of it is syntax."""
        terms = dict.fromkeys(f'"{_spaced(term)}"' for term in _TERM.findall(query)[:40])
        async with self._turn:
            return await asyncio.to_thread(self._best, " OR ".join(terms), most) if terms else []

    def _best(self, terms: str, most: int) -> list[Excerpt]:
        order, index = self._index
        rows = index.execute(
            "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank, rowid LIMIT ?",
            (terms, most),
        )
        return [order[row] for (row,) in rows]

    @cached_property
    def _index(self) -> tuple[list[Excerpt], sqlite3.Connection]:
        order = list(self.passages.values())
        index = sqlite3.connect(":memory:", check_same_thread=False)
        index.execute("CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize=porter)")
        index.executemany(
            "INSERT INTO words(rowid, text) VALUES (?, ?)",
            ((row, _spaced(f"{it.place}\n{it.text}")) for row, it in enumerate(order)),
        )
        return order, index


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)


def cut(text: str, id: str, source: str) -> list[Excerpt]:
    """Whole paragraphs under one heading, as many as fit. `id` starts the passages' ids."""
    found: list[tuple[str, str]] = []
    headings: dict[int, str] = {}
    is_open = False
    for block in filter(str.strip, re.split(r"\n\s*\n|\n(?=#{1,6} )", text)):
        if heading := _HEADING.match(block := block.strip("\n")):
            level = len(heading[1])
            headings = {n: h for n, h in headings.items() if n < level} | {level: heading[2][:100]}
            # A heading stays with the one before it, and with the text after.
            is_open = is_open and found[-1][1].rpartition("\n")[2].startswith("#")
        trail = " > ".join(list(headings.values())[-3:])
        for piece in _rows(block) if block.startswith("|") else _pieces(block):
            if is_open and len(found[-1][1]) + len(piece) + 2 <= PASSAGE:
                piece = f"{found.pop()[1]}\n\n{piece}"
            found.append((trail, piece))
            is_open = True
    return [
        Excerpt(id=f"{id}.{number}", source=source, heading=trail, text=piece)
        for number, (trail, piece) in enumerate(found, 1)
    ]


def _pieces(block: str) -> Iterator[str]:
    start = 0
    while len(block) - start > PASSAGE:
        ends = (cut.match(block, start + PASSAGE // 2, start + PASSAGE) for cut in _CUTS)
        end = next(filter(None, ends)).end()
        yield block[start:end].rstrip()
        start = end
    yield block[start:]


def _rows(table: str) -> Iterator[str]:
    """Each piece of a long table has its header, without which a cell means nothing."""
    header, *rows = table.split("\n")
    if len(header) > PASSAGE or not rows:
        yield from _pieces(table)
        return
    piece = header
    for row in (part for line in rows if not _RULE.fullmatch(line) for part in _pieces(line)):
        if len(piece) + len(row) >= PASSAGE and piece != header:
            yield piece
            piece = header
        piece += f"\n{row}"
    yield piece
