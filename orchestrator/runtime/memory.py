"""Lessons that outlast a run, in one SQLite file that any number of runs may use at once."""

import hashlib
import os
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from pathlib import Path

from greensand.orchestrator.runtime.errors import StorageError
from greensand.roles.message import Record

FORMAT = 1
MOST_MISSES = 3
"""In a row. Then the lesson is dropped."""
_ALIKE = 0.5
_WORDS = 48  # of a cue that are indexed
_NEWEST = 16  # lessons that are read for each term
_CANDIDATES = 40
_SCHEMA = (
    """CREATE TABLE lessons (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, scope TEXT, kind TEXT,
        cue TEXT, text TEXT, learned REAL, helped INTEGER DEFAULT 0, misses INTEGER DEFAULT 0,
        terms TEXT)""",
    """CREATE VIRTUAL TABLE cues USING fts5 (
        terms, content=lessons, content_rowid=number, detail=none, columnsize=0)""",
    """CREATE TRIGGER kept AFTER INSERT ON lessons BEGIN
        INSERT INTO cues (rowid, terms) VALUES (new.number, new.terms); END""",
    """CREATE TRIGGER dropped AFTER DELETE ON lessons BEGIN
        INSERT INTO cues (cues, rowid, terms) VALUES ('delete', old.number, old.terms); END""",
    f"PRAGMA user_version = {FORMAT}",
)


class Lesson(Record):
    id: str
    scope: str
    kind: str
    cue: str
    """The words that it is found by."""
    text: str
    learned: float
    """Seconds since the epoch."""
    helped: int
    misses: int
    """Since it last helped."""


def usual_path() -> Path:
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")  # noqa: PTH111
    return Path(data, "greensand", "memory.sqlite")


def likeness(one: str, other: str) -> float:
    """From 0 to 1: the cosine of their sets of words."""
    ours, theirs = set(_words(one)), set(_words(other))
    return len(ours & theirs) / (sqrt(len(ours) * len(theirs)) or 1)


@dataclass(frozen=True)
class Memory:
    path: Path
    scope: str = ""
    """No lesson is recalled outside the scope that it was kept in."""

    def keep(self, lessons: Iterable[tuple[str, str, str]]) -> list[str]:
        """Each is a kind, a cue and a text. One that is known already becomes the newest."""
        ids = []
        with self._open(writing=True) as db:
            for kind, cue, text in lessons:
                cue, text = (it.encode(errors="replace").decode() for it in (cue, text))
                ids.append(id := _hash(self.scope, kind, cue, text))
                helped = db.execute("SELECT helped FROM lessons WHERE id = ?", [id]).fetchone()
                db.execute("DELETE FROM lessons WHERE id = ?", [id])
                terms = " ".join(self._terms(kind, cue))
                db.execute(
                    "INSERT INTO lessons VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0, ?)",
                    [id, self.scope, kind, cue, text, time.time(), *(helped or [0]), terms],
                )
        return list(dict.fromkeys(ids))

    def recall(self, kind: str, cue: str, most: int = 3) -> list[Lesson]:
        """The lessons whose cues are most like this one. Of two equals, the newer comes first."""
        # BM25 would count every lesson that holds a common word, and slow down as they grow.
        query = "SELECT rowid FROM cues WHERE cues MATCH ? ORDER BY rowid DESC LIMIT ?"
        votes: Counter[int] = Counter()
        with self._open() as db:
            for term in self._terms(kind, cue):
                numbers = [number for (number,) in db.execute(query, [f'"{term}"', _NEWEST])]
                votes.update(dict.fromkeys(numbers, 1 + _NEWEST - len(numbers)))
            best = [number for number, _ in votes.most_common(_CANDIDATES)]
            where = f"number IN ({', '.join('?' * len(best))}) AND scope = ? AND kind = ?"
            found = _select(db, where, [*best, self.scope, kind])
        scored = [(likeness(cue, lesson.cue), lesson) for lesson in found]
        scored.sort(key=lambda pair: -pair[0])
        return [lesson for score, lesson in scored if score >= _ALIKE][:most]

    def judge(self, helped: Mapping[str, bool]) -> None:
        with self._open(writing=True) as db:
            db.executemany(
                "UPDATE lessons SET helped = helped + :did, misses = (misses + 1) * (1 - :did) "
                "WHERE id = :id",
                [{"id": id, "did": did} for id, did in helped.items()],
            )
            drop = "DELETE FROM lessons WHERE id = ? AND misses >= ?"
            db.executemany(drop, [(id, MOST_MISSES) for id in helped])

    def everything(self) -> list[Lesson]:
        """Of every scope, the newest first."""
        with self._open() as db:
            return _select(db, "1", [])

    def forget(self, ids: Iterable[str]) -> None:
        with self._open(writing=True) as db:
            db.executemany("DELETE FROM lessons WHERE id = ?", [[id] for id in ids])

    def _terms(self, kind: str, cue: str) -> list[str]:
        """The cue, its words and their pairs. As digests, they leave no forgotten word behind."""
        words = _words(cue)[:_WORDS]
        terms = [" ".join(words), *words, *map(" ".join, pairwise(words))]
        return list(dict.fromkeys(_hash(self.scope, kind, term) for term in terms))

    @contextmanager
    def _open(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. Only writing makes the file."""
        try:
            if writing:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                if not self.path.exists():
                    self.path.touch(0o600)
            place = self.path if self.path.exists() else ":memory:"
            with closing(sqlite3.connect(place, timeout=30, isolation_level=None)) as db, db:
                db.execute("PRAGMA secure_delete = ON")
                db.execute("BEGIN IMMEDIATE" if writing or not _version(db) else "BEGIN")
                if (version := _version(db)) > FORMAT:
                    raise StorageError(
                        f"The memory in {self.path} has format {version}, and this release "
                        f"reads format {FORMAT}. Upgrade greensand."
                    )
                for statement in () if version else _SCHEMA:
                    db.execute(statement)
                yield db
        except (sqlite3.Error, OSError) as error:
            raise StorageError(
                f"Cannot use the memory in {self.path}: {error}. Check that folder, or move "
                "the file away to start with none."
            ) from error


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _select(db: sqlite3.Connection, where: str, values: Sequence[object]) -> list[Lesson]:
    names = list(Lesson.model_fields)
    query = f"SELECT {', '.join(names)} FROM lessons WHERE {where} ORDER BY number DESC"
    return [Lesson(**dict(zip(names, row, strict=True))) for row in db.execute(query, values)]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _hash(*parts: str) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=6).hexdigest()
