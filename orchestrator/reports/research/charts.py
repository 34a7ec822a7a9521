"""Draws a script's chart from the values that were checked, so that it can show no others."""

import math
from collections.abc import Callable

from greensand.orchestrator.reports.page import templates
from greensand.orchestrator.reports.wording import printable
from greensand.roles.research.documents import Chart

_COLOURS = ("#2f66b3", "#d9730d", "#17702f", "#8438b5", "#b92722", "#626a64")
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 690, 60, 300


def _ticks(low: float, high: float) -> list[float]:
    """Round values that span the two."""
    span = (high - low) or abs(high) or 1
    size = 10.0 ** math.floor(math.log10(span / 5))
    step = next(size * n for n in (1, 2, 5, 10) if size * n >= span / 6)
    first = math.floor(low / step)
    return [step * n for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (end - start) * (value - low) / ((high - low) or 1), 1)


def _label(value: float | str, most: int = 30, form: str = ".10g") -> str:
    text = value if isinstance(value, str) else format(value, form)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def svg(chart: Chart) -> str:
    is_bar = chart.kind == "bar"
    values = [value for series in chart.series.values() for value in series if value is not None]
    values += [0] * (is_bar or not values)
    ticks = _ticks(min(values), max(values))
    y = _scale(ticks[0], ticks[-1], _BOTTOM, _TOP)
    slot = (_RIGHT - _LEFT) / len(chart.x)
    numbers = [x for x in chart.x if isinstance(x, float)]
    if not is_bar and len(numbers) == len(chart.x) and min(numbers) < max(numbers):
        x = _scale(min(numbers), max(numbers), _LEFT + 10, _RIGHT - 10)
        places = [x(number) for number in numbers]
        marks = [(x(t), _label(t)) for t in _ticks(min(numbers), max(numbers))]
        marks = [mark for mark in marks if _LEFT <= mark[0] <= _RIGHT]
        if len(numbers) <= 6:
            marks = list(zip(places, map(_label, numbers), strict=True))
    else:
        places = [round(_LEFT + slot * (index + 0.5), 1) for index in range(len(chart.x))]
        marks = list(zip(places, (_label(x, 18) for x in chart.x), strict=True))
        marks = marks[:: math.ceil(len(marks) / 24)]
    series = [
        {
            "name": _label(name, 84 // len(chart.series)),
            "colour": colour,
            "points": sorted((x, y(v)) for x, v in zip(places, own, strict=True) if v is not None),
        }
        for (name, own), colour in zip(chart.series.items(), _COLOURS, strict=False)
    ]
    template = templates().get_template("research/chart.svg")
    drawn = template.render(
        title=_label(chart.chart + f" ({chart.unit})" * (chart.unit not in chart.chart), 90),
        is_bar=is_bar,
        grid=[(y(t), _label(t, form=",.10g" if abs(t) < 1e7 else ".3g")) for t in ticks],
        marks=marks,
        is_slanted=len(marks) * max(len(text) for _, text in marks) * 7 > _RIGHT - _LEFT,
        series=series,
        zero=y(0),
        bar=round(0.8 * slot / len(series), 2),
        box={"left": _LEFT, "right": _RIGHT, "bottom": _BOTTOM},
    )
    return printable(drawn)
