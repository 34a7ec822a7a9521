import re
from graphlib import CycleError, TopologicalSorter

from sheet.address import expand, name, parse

TERM = r"(?:\d+|[A-Z]+\d+|SUM\([^()]*\))"


class Sheet:
    def __init__(self):
        self._cells = {}
        self._values = {}

    def set(self, address, content):
        terms = [(1, content)] if isinstance(content, int) else list(_terms(content))
        cells = {**self._cells, name(*parse(address)): terms}
        graph = {cell: [t for _, t in cells[cell] if isinstance(t, str)] for cell in cells}
        values = {}
        for cell in TopologicalSorter(graph).static_order():
            values[cell] = sum(sign * values.get(term, term) for sign, term in cells.get(cell, []))
        self._cells, self._values = cells, values

    def get(self, address):
        return self._values.get(name(*parse(address)), 0)


def _terms(formula):
    text = formula.replace(" ", "").upper()
    if not re.fullmatch(rf"={TERM}(?:[+-]{TERM})*", text):
        raise ValueError(f"not a formula: {formula!r}")
    for mark, term in re.findall(rf"([=+-])({TERM})", text):
        sign = -1 if mark == "-" else 1
        if term.isdigit():
            yield sign, int(term)
        else:
            cells = term[4:-1] if term.startswith("SUM(") else f"{term}:{term}"
            yield from ((sign, cell) for cell in expand(cells))


__all__ = ["CycleError", "Sheet"]
