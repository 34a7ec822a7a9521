"""Reads CSV files and workbooks as people save them, and gives one header over plain rows."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, islice

from greensand.orchestrator.inputs.cells import (
    decimal_mark,
    is_date,
    is_missing,
    is_value,
    plain_column,
)
from greensand.orchestrator.runtime.errors import InvalidInput

Cells = list[str]
_SAMPLE = 200  # rows that the layout is judged by
_YEAR = re.compile(r"(1[6-9]|2[01])\d\d")
_TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|totale|итого|合[计計]):?")
_REMARK = re.compile(r"[#*`†(].*|.*:.*|(\S+ ){3}.*", re.DOTALL)


@dataclass(frozen=True)
class Sheet:
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    aside: Sequence[str]
    """Titles, notes and totals, a line for each."""
    doubts: Sequence[str]
    """Sentences for the user and the analyst."""

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([self.columns, *self.rows])
        return text.getvalue()

    def markdown(self) -> str:
        rows = (
            "| " + " | ".join(row).replace("\n", " ") + " |" for row in (self.columns, *self.rows)
        )
        return "\n".join([*self.aside, "", *rows])


def read_csv(text: str, name: str) -> Sheet:
    told = re.match(r'(?i)"?sep=(.)"?\n', text)
    text = text[told.end() :] if told else text

    def regularity(separator: str) -> tuple[int, bool]:
        lines = (line for line in io.StringIO(text[:500_000]) if not line.startswith("#"))
        widths = Counter(
            len(row) for row in islice(csv.reader(lines, delimiter=separator), _SAMPLE)
        )
        return max((n for width, n in widths.items() if width > 1), default=0), separator != ","

    try:
        best = max("\t;|,", key=regularity)
        separator = told[1] if told else best if regularity(best)[0] else ","
        rows = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InvalidInput(f"{name} is not a table: {error}. Look for an open quote.") from None
    if text.count('"') % 2 and rows[-1] and (rest := rows[-1][-1]).endswith("\n"):
        raise InvalidInput(f"{name} has an open quote before {rest[:30]!r}. Close it.")
    return tidy(rows, name, "." if separator == "," else "")


def tidy(raw: Sequence[Cells], name: str, mark: str) -> Sheet:
    """`mark` is the decimal mark to assume where no cell shows one."""
    rows = {line: row for line, cells in enumerate(raw, 1) if any(row := [*map(_clean, cells)])}
    if len(rows) < 2:
        raise InvalidInput(f"{name} has no rows under a header. Export it again.")
    width = max(map(len, rows.values()))
    usual = Counter(map(len, rows.values())).most_common(1)[0][0]
    rows = {line: row + [""] * (width - len(row)) for line, row in rows.items()}
    numeric = _numeric(list(rows.values())[-_SAMPLE:])
    header, start = _header(rows, numeric)
    body = {n: row for n, row in rows.items() if n >= start and row not in map(rows.get, header)}
    aside = [row for line, row in rows.items() if line < min(header, default=start)]
    aside += reversed(_take_footer(body))
    names = _names([rows[line] for line in header], width)
    end = max([usual if not header else 0, *(len(raw[line - 1]) for line in header)])
    if long := [line for line, row in body.items() if any(row[max(end, usual) :])]:
        raise InvalidInput(
            f"{name} has more cells in row {long[0]} than its header has. Put quotes around a "
            "value that holds the separator."
        )
    totals = [line for line, row in body.items() if _is_total(row)]
    doubts = [f"{name} has {len(totals)} rows of totals among its rows."] * (len(totals) > 1)
    if len(totals) == 1:
        total = zip(names, body.pop(totals[0]), strict=True)
        aside.append([f"{column}: {cell};" for column, cell in total if cell])
    if not body:
        raise InvalidInput(f"{name} has no rows under its header. Export it again.")
    mark = decimal_mark(cell for row in islice(body.values(), _SAMPLE) for cell in row) or mark
    columns: dict[str, Sequence[str]] = {}
    for number, (title, cells) in enumerate(
        zip(names, zip(*body.values(), strict=True), strict=True), 1
    ):
        if not (title or any(cells)):
            continue
        try:
            column = plain_column(title, cells, mark)
        except ValueError as error:
            raise InvalidInput(
                f"{name} does not show whether {error}, in row {[*body][cells.index(str(error))]}, "
                "has a decimal mark or a thousands mark. Save it as .xlsx, or with commas between "
                "its cells."
            ) from None
        title = (title or f"column {number}") + f" ({column.unit})" * (column.unit not in title)
        columns[f"{title} ({number})" if title in columns else title] = column.cells
        doubts += [f"The column {title!r} of {name} {column.doubt}."] * bool(column.doubt)
    lines = [" ".join(filter(None, row)).lstrip("#| ") for row in aside]
    return Sheet([*columns], [*zip(*columns.values(), strict=True)], [*filter(None, lines)], doubts)


def _clean(cell: str) -> str:
    return type(cell)(unicodedata.normalize("NFC", cell).strip().strip("\u200b\ufeff"))


def _numeric(rows: Sequence[Cells]) -> list[int]:
    """The columns of numbers and dates, going by the table's second half."""
    columns = zip(*rows[len(rows) // 2 :], strict=True)
    given = ([is_value(cell) for cell in cells if not is_missing(cell)] for cells in columns)
    return [index for index, found in enumerate(given) if found and 2 * sum(found) >= len(found)]


def _header(rows: dict[int, Cells], numeric: Sequence[int]) -> tuple[list[int], int]:
    """The lines of the header, which may be none, and the first line after it."""
    top = dict(islice(rows.items(), _SAMPLE))

    def names_columns(line: int) -> bool:
        cells = [rows[line][index] for index in numeric if not is_missing(rows[line][index])]
        values = [cell for cell in cells if is_value(cell)]
        are_years = all(map(_YEAR.fullmatch, values)) and len(values) > 1
        return not numeric or 2 * len(values) < len(cells) or are_years

    def breadth(line: int) -> int:
        return 0 if re.match(r"#\s", rows[line][0]) else len({*filter(None, rows[line])})

    widest = max(map(breadth, top))
    wide = [line for line in top if 2 * breadth(line) > widest] or [*top]
    named = [line for line in wide[:15] if names_columns(line)]
    # Export details can be as wide as a narrow table, but an empty line follows them.
    named = [
        line for line in named if line - 1 not in rows or set(wide[: wide.index(line)]) <= {*named}
    ]
    if not named:
        # Dates that head columns of numbers are names too.
        cells = [rows[wide[0]][index] for index in numeric]
        is_bare = all(map(is_value, filter(None, cells))) and sum(map(is_date, cells)) < 2
        is_bare &= not (len(cells) == 1 and bool(_YEAR.fullmatch(cells[0])))
        return ([], wide[0]) if is_bare else ([wide[0]], wide[0] + 1)
    line = max(named, key=lambda n: (breadth(n), bool(numeric) and n - 1 not in rows and n, -n))
    header = [line]
    if (above := rows.get(line - 1)) and any(above[1:]) and breadth(line - 1):
        header.insert(0, line - 1)
    if numeric and (below := rows.get(line + 1)) and not any(map(is_value, below)):
        words = [cell for index, cell in enumerate(below) if index not in numeric]
        is_units = all(re.fullmatch(r"(?i)[-–]?|units?|text|[(\[].*", cell) for cell in words)
        header += [line + 1] * is_units
    return header, header[-1] + 1


def _names(header: Sequence[Cells], width: int) -> list[str]:
    """A group's name, in a row above, holds up to the next."""
    *groups, last = header or [[""] * width]
    spread = [list(accumulate(row, _latest)) for row in groups]
    rows = [*spread, last]
    joined = (
        dict.fromkeys(" ".join(cell.split()) for cell in cells) for cells in zip(*rows, strict=True)
    )
    return [" ".join(word for word in words if word.strip("-–")) for words in joined]


def _latest(left: str, cell: str) -> str:
    return cell or left


def _take_footer(body: dict[int, Cells]) -> list[Cells]:
    footer = []
    with suppress(StopIteration):
        while True:
            first, *rest = row = body[next(reversed(body))]
            is_labelled = re.match(r"(?i)#\s|(sources?|notes?)(:|$)", first)
            if not (is_labelled or (rest and not any(rest) and _REMARK.fullmatch(first))):
                break
            footer.append(row)
            body.popitem()
    return footer


def _is_total(row: Cells) -> bool:
    return bool(_TOTAL.fullmatch(next(cell for cell in row if cell)))
