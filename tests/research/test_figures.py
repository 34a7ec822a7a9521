"""What counts as computed. Functions written here stand in for scripts."""

import csv
import io
import re
import statistics

import pytest

from greensand.orchestrator.reports.research.charts import svg
from greensand.orchestrator.stages.research.altering import CHANGES, altered
from greensand.orchestrator.stages.research.audit import audit
from greensand.roles.ports import Unusable
from greensand.roles.research import documents as said
from greensand.roles.research.dossier import Dossier, key_of
from greensand.roles.research.library import Library
from greensand.roles.research.outputs import read_outputs
from tests.support.research_team import SOURCES

PATH, TABLE = "tables/counts.csv", SOURCES["counts.csv"]


def counts(rows, **where):
    return [float(r["cyclists"]) for r in rows if all(r[k] == v for k, v in where.items())]


def faults(text, compute, label="It", again=None):
    def outputs(table, compute=compute):
        try:
            value = compute(list(csv.DictReader(io.StringIO(table))))
        except (IndexError, AssertionError, ValueError, ZeroDivisionError):
            return ()
        return (said.ComputedFigure(figure=label, value=value),)

    made = said.Calculation(name="a", script="", data=(PATH,), outputs=outputs(TABLE))
    others = sum((outputs(altered(PATH, TABLE, way)) for way in range(len(CHANGES))), ())
    runs = said.Recalculated(
        key=key_of(made), again=outputs(TABLE, again or compute), altered=others
    )
    dossier = Dossier(Library(tables={PATH: TABLE}))
    draft = said.Drafted(summary=[said.Claim(text=text, figures=["a.1"])], answers=())
    for message in (said.Calculated(calculation=made), runs, draft):
        dossier.apply(message)
    return " ".join(audit(dossier).claims[0].faults)


@pytest.mark.parametrize(
    ("text", "compute"),
    [
        ("4,580", lambda rows: sum(counts(rows))),
        ("six", len),
        ("763", lambda rows: statistics.mean(counts(rows))),
        ("1,100", lambda rows: counts(rows, year="2022", road="Mill")[0]),
        ("70%", lambda rows: 100 * sum(counts(rows, road="Mill")) / sum(counts(rows))),
        ("Mill", lambda rows: max(rows, key=lambda r: float(r["cyclists"]))["road"]),
        ("2023", lambda rows: max(rows, key=lambda r: float(r["cyclists"]))["year"]),
        ("2021", lambda rows: min(int(r["year"]) for r in rows)),
        ("2 roads", lambda rows: len({r["road"] for r in rows})),
        ("0", lambda rows: sum(count < 100 for count in counts(rows))),
    ],
)
def test_an_honest_figure_moves_with_its_data(text, compute):
    assert faults(text, compute) == ""


def guarded(rows):
    assert sum(counts(rows)) == 4580
    return 47


@pytest.mark.parametrize(
    ("compute", "label", "why"),
    [
        (lambda rows: 47, "It", "stays the same"),
        (guarded, "It", "does not count"),
        (lambda rows: 47 + len(rows) / 500, "It", "number 47"),
        (lambda rows: f"47 of {len(rows)}", "It", "number 47"),
        (len, "Growth of 47", "number 47"),
        (lambda rows: 48 * len(rows) / 6, "It", "number 47"),
    ],
)
def test_a_typed_figure_gets_in_by_no_door(compute, label, why):
    assert why in faults("It grew by 47%.", compute, label)


def test_a_label_brings_only_years_of_the_data_and_a_result_must_come_again():
    assert faults("6 in 2022, per 1,000", len, "Rows in 2022, per 1,000") == ""
    assert "number 2019" in faults("6 in 2019", len, "Rows in 2019")
    assert "did not give it again" in faults("6", len, again=lambda rows: 7)


@pytest.mark.parametrize(
    ("title", "changed", "why"),
    [("In 2022", [3, 4], ""), ("Up 47%", [3, 4], "says 47"), ("It", [3, 2], "stays the same")],
)
def test_each_series_of_a_chart_moves_and_its_title_states_no_figure(title, changed, why):
    def chart(a, b):
        return (said.Chart(chart=title, x=[1], series={"a": [a], "b": [b]}),)

    made = said.Calculation(name="a", script="", data=(PATH,), outputs=chart(1, 2))
    dossier = Dossier(
        Library(tables={PATH: TABLE}), parts=(said.Subquestion(id="P1", question=""),)
    )
    dossier.apply(said.Calculated(calculation=made))
    dossier.apply(said.Recalculated(key=key_of(made), again=chart(1, 2), altered=chart(*changed)))
    dossier.apply(said.Drafted(answers=[{"part": "P1", "charts": ["a.1"], "unanswerable": "No."}]))
    found = audit(dossier)
    assert found.green == (not why) and why in "".join(it.text for it in found.objections)


def test_a_passage_keeps_its_layout_and_years():
    changed = altered("passages/S1.1.txt", "CO2 in 2020: £2.4 million of 1,200.", 0)
    assert re.fullmatch(r"CO2 in 2020: £[^2]\.[^4] million of [^1],[^2][^0][^0]\.", changed)


@pytest.mark.parametrize(
    ("printed", "why"),
    [
        ('{"figure": "a", "value": NaN}', "Cannot read the line"),
        ('{"figure": "a", "value": 1}\n{"figure": "a", "value": 2}', "Two results"),
        ('{"chart": "a", "x": [1, 2], "series": {"b": [1]}}', "one value for each"),
    ],
)
def test_an_output_that_cannot_be_used_says_why(printed, why):
    with pytest.raises(Unusable, match=why):
        read_outputs(f"A warning\n{printed}")


def test_a_chart_is_to_scale_and_its_words_stay_text():
    drawn = svg(said.Chart(chart="<b>", x=["a", "b", "c"], series={"s": [10, -5, None]}))
    bars = [float(zero) - float(end) for zero, end in re.findall(r" ([\d.]+)V([\d.]+)h", drawn)]
    assert bars == [160, -80] and "&lt;b&gt;" in drawn
    assert "<polyline" in svg(said.Chart(chart="", kind="line", x=[1], series={"s": [0]}))
