"""Changes a script's data, in ways of which at least one moves a figure that rests on it."""

import csv
import io
import re
from collections.abc import Callable
from decimal import Decimal
from random import Random

Rows = list[list[str]]
Change = Callable[[list[str], Rows, Random], Rows]
_NUMBER = re.compile(r"-?\d*\.?\d+([eE][-+]?\d\d?)?", re.ASCII)
_YEAR = re.compile(r"(1[6-9]|2[01])\d\d")
_KEY = re.compile(r"(?i)(?<![a-z])(year|month|day|week|quarter|date|id|code|key)(?![a-z])")


def _other(number: str, factor: float) -> str:
    """As finely written, and never the same."""
    value = Decimal(number)
    step = Decimal(1).scaleb(int(value.as_tuple().exponent))
    steps = round(value / step * Decimal(factor))
    return f"{(steps + (steps * step == value)) * step:f}"


def _measures(header: list[str], rows: Rows) -> list[int]:
    """The columns of numbers that a script is unlikely to look rows up by."""
    numbers = (
        [cell for cell in cells if _NUMBER.fullmatch(cell)] for cells in zip(*rows, strict=True)
    )
    return [
        index
        for index, cells in enumerate(numbers)
        if not (_KEY.search(header[index]) or all(map(_YEAR.fullmatch, cells)))
    ]


def _scaled(low: float, high: float, *, keys_too: bool = False) -> Change:
    def change(header: list[str], rows: Rows, random: Random) -> Rows:
        for index in range(len(header)) if keys_too else _measures(header, rows):
            for row in rows:
                if _NUMBER.fullmatch(row[index]):
                    row[index] = _other(row[index], random.uniform(low, high))
        return rows

    return change


def _repeated(header: list[str], rows: Rows, random: Random) -> Rows:
    return [row for row in rows for _ in range(random.choice((2, 2, 3, 5)))]


def _mirrored(header: list[str], rows: Rows, random: Random) -> Rows:
    """The highest value becomes the lowest."""
    for index in _measures(header, rows):
        order = sorted({row[index] for row in rows if _NUMBER.fullmatch(row[index])}, key=float)
        opposite = dict(zip(order, reversed(order), strict=True))
        for row in rows:
            row[index] = opposite.get(row[index], row[index])
    return rows


def _thinned(header: list[str], rows: Rows, random: Random) -> Rows:
    """Without the two ends, and without whole groups."""
    columns = [index for index in range(len(header)) if len({row[index] for row in rows}) > 1]
    few = [n for n in columns if len({row[n] for row in rows}) < len(rows) / 2]
    rest = [row for row in rows[1:-1] if all(row[n] != rows[-1][n] for n in few)]
    return rest or rows[1:-1] or rows[1:]


CHANGES: tuple[Change, ...] = (
    _scaled(1.2, 2.6),
    _repeated,
    _mirrored,
    _thinned,
    _scaled(-0.5, 0.5),
    _scaled(1.2, 2.6, keys_too=True),
)


def altered(path: str, text: str, way: int) -> str:
    """The same each time."""
    random = Random(f"{way} {path}")
    if path.startswith("tables/"):
        header, *rows = csv.reader(io.StringIO(text))
        out = io.StringIO()
        rows = CHANGES[way](header, rows, random)
        csv.writer(out, lineterminator="\n").writerows([header, *rows])
        return out.getvalue()

    def other(found: re.Match[str]) -> str:
        """A passage keeps its layout, so that the script can still parse it."""
        if _YEAR.fullmatch(found[0]) and way < len(CHANGES) - 1:
            return found[0]
        if way % 2 and random.random() < 0.5:  # It may be one that the script looks for.
            return found[0]
        return re.sub(r"\d", lambda d: random.choice("123456789".replace(d[0], "")), found[0])

    return re.sub(r"(?<![A-Za-z\d])\d+(?:[.,]\d+)*", other, text)
