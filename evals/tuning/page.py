"""The search as one HTML file: its verdict, score against cost, and the tree."""

from pathlib import Path

from greensand.evals.results.page import cost_axis, templates_in
from greensand.evals.results.store import write_whole
from greensand.evals.tuning import wording
from greensand.evals.tuning.records import Tuning


def write_tuning_page(tuning: Tuning, path: Path) -> None:
    measured = {trial.number: trial.measured for trial in tuning.trials if trial.measured}
    shares, ticks, axis = cost_axis([(it.tokens, it.cost_usd) for it in measured.values()])
    template = templates_in(Path(__file__).with_name("templates")).get_template("tuning.html")
    places = dict(zip(measured, shares, strict=True))
    html = template.render(tuning=tuning, wording=wording, places=places, ticks=ticks, axis=axis)
    write_whole(path, [html.encode(errors="replace")])
