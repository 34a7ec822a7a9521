"""The cells of an Excel workbook's visible sheets, as text."""

import io
import warnings
from datetime import datetime, time
from typing import Any

from greensand.orchestrator.inputs.cells import Typed
from greensand.orchestrator.inputs.documents import require_unpacked_size
from greensand.orchestrator.runtime.errors import InvalidInput


def read_workbook(data: bytes, name: str) -> dict[str, list[list[str]]]:
    try:
        from openpyxl import load_workbook

        require_unpacked_size(data, name)
        with warnings.catch_warnings(action="ignore"):  # It remarks on each feature that it skips.
            values, formulas = (load_workbook(io.BytesIO(data), data_only=it) for it in (1, 0))
    except ImportError:
        raise InvalidInput(
            f"{name} is a workbook. To read it, install greensand with its `documents` extra: in "
            "its folder, pip install '.[documents]'. Or save it as CSV."
        ) from None
    except InvalidInput:
        raise
    except Exception as error:  # The library raises all kinds for a damaged file.
        raise InvalidInput(
            f"{name} cannot be read as a workbook: it is damaged, or needs a password "
            f"({str(error)[:200] or type(error).__name__}). Export it again, or save it as CSV."
        ) from None
    visible = (sheet for sheet in values.worksheets if sheet.sheet_state == "visible")
    sheets = {sheet.title: _rows(sheet, formulas[sheet.title], name) for sheet in visible}
    return {title: rows for title, rows in sheets.items() if any(map(any, rows))}


def _rows(sheet: Any, formulas: Any, name: str) -> list[list[str]]:
    for cell in (cell for row in formulas.iter_rows() for cell in row if cell.data_type == "f"):
        if (stored := sheet[cell.coordinate]).value is None and stored.data_type == "n":
            raise InvalidInput(
                f"{name} stores no value for the formula in {sheet.title}!{cell.coordinate}. "
                "Open it in a spreadsheet program, and save it again."
            )
    rows = [[_text(cell) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:  # A label that spans rows belongs to each.
        first = rows[merged.min_row - 1][merged.min_col - 1]
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = "" if isinstance(first, Typed) and "." in first else first
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    is_percent = "%" in cell.number_format.replace('"%"', "").replace("\\%", "")
    return Typed(f"{value * 100:.15g}%" if is_percent else f"{value:.15g}")
