"""The comparison as one HTML file, with no script and nothing to fetch."""

from collections.abc import Sequence
from math import ceil, floor, log10
from pathlib import Path

import jinja2

from greensand.evals.results import wording
from greensand.evals.results.comparison import Comparison
from greensand.evals.results.store import write_whole


def write_page(comparison: Comparison, path: Path) -> None:
    write_whole(path, [_render(comparison).encode(errors="replace")])


def _render(comparison: Comparison) -> str:
    sides = (comparison.first, comparison.second)
    shares, ticks, axis = cost_axis([(s.per_sample.tokens, s.per_sample.cost_usd) for s in sides])
    figures = [wording.figures(side.summary) for side in sides]
    template = templates_in(Path(__file__).with_name("templates")).get_template("comparison.html")
    return template.render(
        comparison=comparison,
        wording=wording,
        points=list(zip(sides, shares, strict=True)),
        ticks=ticks,
        axis=axis,
        figures=figures,
        labels=list(figures[0] | figures[1]),
    )


def templates_in(folder: Path) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def cost_axis(
    spends: Sequence[tuple[float, float | None]],
) -> tuple[list[float], list[tuple[float, str]], str]:
    """Where each spend in tokens and dollars lies, from 0 to 1; the ticks; and the axis's name."""
    # An unknown price is never drawn as $0: tokens stand in for it.
    priced = all(dollars for _, dollars in spends)
    costs = [(dollars or 0) if priced else tokens for tokens, dollars in spends]
    step = _round_step(max(costs) / 4) if max(costs) else 1
    ticks = [step * n for n in range(ceil(max(costs) * 1.1 / step) + 1)]
    top = max(ticks[-1], step)
    places = max(0, -floor(log10(step)))
    return (
        [cost / top for cost in costs],
        [(tick / top, f"{'$' if priced else ''}{tick:,.{places}f}") for tick in ticks],
        "Cost per sample" if priced else "Tokens per sample",
    )


def _round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20... at or above `least`, in any decade."""
    unit = 10.0 ** floor(log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
