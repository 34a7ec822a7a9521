"""How long a recall takes from 10,000 lessons and from 100,000, and whether it finds its lesson.

    python benchmarks/recall.py

Cues are made up: one of 40 error messages, and a line of code whose words follow Zipf's law. A
query is a stored cue with one word of the line changed. The peer is FTS5's own BM25 ranking of the
same words. Times are CPU time, taken in turns, and include opening the file.
"""

import random
import sqlite3
import statistics
import time
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

from greensand.orchestrator.runtime.memory import Memory

SIZES = (10_000, 100_000)
QUERIES = 300
draw = random.Random(0)
WORDS = [f"w{n}" for n in range(20_000)]
ZIPF = list(accumulate(1 / n for n in range(1, len(WORDS) + 1)))


def words(count):
    return draw.choices(WORDS, cum_weights=ZIPF, k=count)


def bm25(path, cue):
    query = "SELECT rowid FROM cues WHERE cues MATCH ? ORDER BY rank LIMIT 3"
    with closing(sqlite3.connect(path)) as db:
        return [str(n) for (n,) in db.execute(query, [" OR ".join(cue.split())])]


def ours(path, cue):
    return [lesson.text for lesson in Memory(path, "user").recall("fix", cue)]


def main(folder):
    errors = [[f"Error{n % 12}", *words(6)] for n in range(40)]
    cues = [" ".join([*draw.choice(errors), *words(7)]) for _ in range(max(SIZES))]
    for size in SIZES:
        lessons = (("fix", cue, str(n)) for n, cue in enumerate(cues[:size]))
        Memory(folder / f"ours{size}", "user").keep(lessons)
        with closing(sqlite3.connect(folder / f"bm25{size}")) as db, db:
            db.execute("CREATE VIRTUAL TABLE cues USING fts5 (cue)")
            db.executemany("INSERT INTO cues (rowid, cue) VALUES (?, ?)", enumerate(cues[:size]))
    for find, queries in ((ours, QUERIES), (bm25, QUERIES // 10)):
        times, hits = {size: [] for size in SIZES}, dict.fromkeys(SIZES, 0)
        for _ in range(queries):
            for size in SIZES:
                cue = cues[number := draw.randrange(size)].split()
                cue[draw.randrange(7, 14)] = "other"
                start = time.process_time()
                found = find(folder / f"{find.__name__}{size}", " ".join(cue))
                times[size].append(time.process_time() - start)
                hits[size] += str(number) in found
        medians = [statistics.median(times[size]) for size in SIZES]
        for size, median in zip(SIZES, medians, strict=True):
            print(
                f"{find.__name__} {size:>7,}: {median * 1000:.2f} ms, found {hits[size]}/{queries}"
            )
        print(f"{find.__name__} ratio: {medians[1] / medians[0]:.2f}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
