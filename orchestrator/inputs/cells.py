"""Turns a column's numbers and dates, however they are spelt, into plain ones."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

_MISSING = re.compile(r"(?i)|[-–—.:?]+|n/?a|n\.[ad]\.|nan|null|none|#[a-z/0]+[!?]?")
_PLAIN = re.compile(r"-?\d+", re.ASCII)
_NUMBER = re.compile(
    r"(?P<open>[-+(]?) ?(?P<before>[$€£¥₹]|[A-Z]{3} |[A-Z]{1,2}\$)? ?(?P<sign>[-(]?)"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|[.,]\d+)"
    r"(?P<power>[eE][-+]?\d{1,3})?(?P<close>[-)]?) ?"
    r"(?P<after>[%$€£¥₹°][A-Z]?|[^\W\d_][\w/]{0,11})?(?P<end>\)?)"
)
_GROUPED = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d\d)*(,\d{3})+)(\.\d+)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?"),
}
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    r"|\d\d?[ -][A-Za-z]+[ -]\d+|[A-Za-z]+ \d\d?, \d{4}"
)
_DATES = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"{a}{mark}{b}{mark}%Y" for a, b in (("%d", "%m"), ("%m", "%d")) for mark in "-/."),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%b %d, %Y", "%B %d, %Y"),
)


class Typed(str):
    """A spreadsheet's own number, whose point is a decimal point."""


class Column(NamedTuple):
    cells: Sequence[str]
    unit: str = ""
    doubt: str = ""
    """What is left as written, and why. It follows the column's name in a sentence."""


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_value(cell: str) -> bool:
    return bool(_number(cell)) or is_date(cell)


def _number(cell: str) -> re.Match[str] | None:
    plain = cell if cell.isascii() else unicodedata.normalize("NFKC", cell)
    return _NUMBER.fullmatch(plain.replace("−", "-").replace("–", "-"))


def _marks(number: re.Match[str]) -> list[str]:
    """The decimal marks with which it makes sense."""
    digits = re.sub("[ '’]", "", number["digits"])
    return [mark for mark, form in _GROUPED.items() if form.fullmatch(digits)]


def decimal_mark(cells: Iterable[str]) -> str:
    """The one that most of these cells show beyond doubt, if any does."""
    untyped = (cell for cell in cells if not isinstance(cell, Typed))
    marks = map(_marks, filter(None, map(_number, untyped)))
    votes = Counter(found[0] for found in marks if len(found) == 1)
    return max(votes, key=votes.__getitem__, default="")


def plain_column(name: str, cells: Sequence[str], mark: str) -> Column:
    """`mark` is the table's decimal mark. Without one, a cell such as 1.234 raises ValueError."""
    given = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    if given and all(map(is_date, given)):
        return _dates(cells, given)
    if re.search(r"(?i)\bdat(e|um)\b", name) and all(re.fullmatch(r"[2-5]\d{4}", c) for c in given):
        days = {cell: str(date(1899, 12, 30) + timedelta(int(cell))) for cell in given}
        return Column([days.get(cell, "") for cell in cells])
    numbers = {cell: found for cell in given if (found := _number(cell))}
    if 2 * len(numbers) <= len(given):
        return Column(cells, doubt=_respelt(given))
    units = sorted({(it["before"] or "").strip() + (it["after"] or "") for it in numbers.values()})
    if len(named := [unit for unit in units if unit]) > 1:
        return Column(cells, doubt=f"mixes {named[0]} and {named[1]}, and is left as written")
    mark = decimal_mark(given) or mark
    plain = {cell: _plain(cell, found, mark) for cell, found in numbers.items()}
    odd = next((cell for cell in given if not plain.get(cell)), "")
    return Column(
        [plain.get(cell) or ("" if is_missing(cell) else cell) for cell in cells],
        units[-1],
        odd and f"holds {odd[:40]!r} among its numbers, which is left as written",
    )


def _plain(cell: str, number: re.Match[str], mark: str) -> str:
    """Empty if it is no number after all."""
    digits, marks = re.sub("[ '’]", "", number["digits"]), _marks(number)
    mark = "." if isinstance(cell, Typed) else marks[0] if len(marks) == 1 else mark
    if not marks:
        return ""
    if not (mark or _PLAIN.fullmatch(digits)):
        raise ValueError(cell)
    digits = digits.replace("." if mark == "," else ",", "").replace(",", ".")
    is_negative = {"-", "("} & {number["open"], number["sign"], number["close"]}
    return "-" * bool(is_negative) + digits + (number["power"] or "")


def _dates(cells: Sequence[str], given: Sequence[str]) -> Column:
    readings = []
    for form in _DATES:
        with suppress(ValueError):
            readings.append({cell: str(datetime.strptime(cell, form).date()) for cell in given})
    if not readings:
        return Column(cells)
    if unclear := next((c for c in given if readings[0][c] != readings[-1][c]), ""):
        doubt = f"does not show whether {unclear} has the day or the month first"
        return Column(cells, doubt=f"{doubt}. Save its dates as YYYY-MM-DD")
    return Column([readings[0].get(cell, "") for cell in cells])


def _respelt(labels: Iterable[str]) -> str:
    seen: dict[str, str] = {}
    for label in labels:
        first = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if first != label:
            return f"holds both {first[:40]!r} and {label[:40]!r}, which count as different"
    return ""
