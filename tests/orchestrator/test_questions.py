"""The product manager's questions: defaults, answers, and a run that stops between them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.orchestrator import answer, replay
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.documents.plan import Requirements
from greensand.roles.documents.questions import Question
from greensand.roles.documents.spec import Amendment
from greensand.roles.questions import as_amendment, one_line
from greensand.roles.spec_units import units_of
from tests.support.team import DESIGN, SPEC, Team, published

ITEMS = [
    {"units": ["1-2"], "text": "total sums prices."},
    {"units": ["3-4"], "text": "discount lowers a price.", "criteria": ["rounds down"]},
]
ALL = {"units": ["4"], "question": "Is 100 percent allowed?", "default": "100 percent gives 0."}
EMPTY = {"units": ["1"], "question": "What is no list's total?", "default": "[] totals 0."}
ASKS = {"title": "Prices", "requirements": ITEMS, "questions": [ALL, EMPTY]}
REWRITTEN = ASKS | {"requirements": [ITEMS[0] | {"units": ["1-2", "5-6"]}, ITEMS[1]]}


def asking(first=ASKS, **replies):
    steps = {"product_manager/requirements/0": first, "product_manager/requirements": REWRITTEN}
    return Team(steps | replies)


def planning(team):
    return [r.step for r in team.requests if r.step.startswith("product_manager")]


async def replays(out, fake):
    again = await replay(out, out.with_name("again"), sandbox=fake)
    assert (again.status, again.diverged) == ("passed", False)
    for kind in (Amendment, Requirements):
        assert published(out.with_name("again"), kind)[-1] == published(out, kind)[-1]


async def test_defaults_cost_no_call_and_become_criteria_on_units_of_the_spec(tmp_path, fake):
    team = asking()
    result = await team.build(tmp_path / "out", fake)
    assert (result.status, result.uncovered) == ("passed", ())
    assert planning(team) == ["product_manager/requirements/0"]
    assert [q.answer for q in result.questions] == [ALL["default"], EMPTY["default"]]
    total, discount = published(tmp_path / "out", Requirements)[-1].requirements
    assert (total.units, total.criteria) == ((1, 2, 6), (total.text, "[] totals 0."))
    assert (discount.units, discount.criteria) == ((3, 4, 5), ("rounds down", ALL["default"]))
    row = "§5 | Is 100 percent allowed? | 100 percent gives 0. (default) |"
    assert all(row in team.prompts(role)[0] for role in ("architect", "engineer", "qa"))
    await replays(tmp_path / "out", fake)


async def test_answers_are_kept_one_by_one_and_have_the_requirements_rewritten(tmp_path, fake):
    team, out = asking(), tmp_path / "out"
    result = await team.build(out, fake, ask=True)
    assert (result.status, result.next_step) == ("review", f"greensand resume {out}")
    assert [q.id for q in answer(out, {1: " No,\n99\x07| less "}).waiting] == [2]
    with pytest.raises(InvalidInput, match=r"Question 1 .* These do: 2"):
        answer(out, {2: "1", 1: "Yes"})
    assert [q.id for q in (await team.resume(out, fake)).waiting] == [2]
    answer(out, {2: ""})
    result = await team.resume(out, fake)
    assert (result.status, result.uncovered, result.assumptions) == ("passed", (), ())
    assert [q.answer for q in result.questions] == ["No, 99 | less", EMPTY["default"]]
    first, second = team.prompts("product_manager")
    assert "At most five" in first
    assert "At most five" not in second
    assert r"§5 | Is 100 percent allowed? | No, 99 \| less |" in second
    await replays(out, fake)


async def test_changes_while_questions_wait_join_the_answers(tmp_path, fake):
    later = REWRITTEN | {"background": ["7"]}
    team, out = asking(**{"product_manager/requirements": later}), tmp_path / "out"
    await team.build(out, fake, ask=True)
    assert (await team.resume(out, fake, changes="Use cents.", ask=False)).status == "passed"
    assert planning(team) == [f"product_manager/requirements/{n}" for n in (0, 1)]
    await replays(out, fake)


async def test_an_answer_can_be_edited_in_the_stored_spec_until_it_is_built(tmp_path, fake):
    later = REWRITTEN | {"background": ["7"]}
    team, stored = asking(**{"product_manager/requirements": later}), tmp_path / "docs/spec.md"
    await team.build(tmp_path, fake, review=True)
    stored.write_text(stored.read_text().replace("[] totals 0. (default)", "It is None"))
    assert (await team.resume(tmp_path, fake, approve=True)).status == "passed"
    assert "It is None" in team.prompts("product_manager")[1]
    stored.write_text(stored.read_text().replace("It is None", "It raises"))
    assert "greensand update" in (await team.resume(tmp_path, fake)).reason


async def test_five_are_asked_and_a_faulty_one_costs_no_call(tmp_path, fake):
    many = [{"units": [99], "question": f"Q{n}?", "default": f"D{n}."} for n in range(6)]
    team = asking(ASKS | {"questions": [{"question": "No default?"}, *many]})
    result = await team.build(tmp_path / "out", fake)
    assert [q.text for q in result.questions] == [f"Q{n}?" for n in range(5)]
    assert (result.assumptions, len(planning(team))) == (("D5.",), 1)
    last = published(tmp_path / "out", Requirements)[-1].requirements[-1]
    assert (last.id, last.text, last.units) == ("R7", "D4.", (9,))


@pytest.mark.parametrize(("words", "waits"), [("", ("madeup-money",)), ("Use madeup-money", ())])
async def test_only_a_typed_answer_gives_leave_for_a_package(tmp_path, fake, words, waits):
    named = ALL | {
        "question": "Use `madeup-money`?",
        "default": "It uses the `madeup-money` package.",
    }
    design = {"architect/design": DESIGN | {"packages": ["madeup-money"]}}
    team, out = asking(ASKS | {"questions": [ALL, named]}, **design), tmp_path / "out"
    await team.build(out, fake, ask=True, review=True)
    answer(out, {1: "", 2: words})
    assert (await team.resume(out, fake)).packages == waits


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("a |\\`#>-*<\n.:", min_size=1).map("x{}".format), min_size=1, max_size=5))
def test_each_answer_is_one_unit_whatever_it_holds(texts):
    asked = [Question(id=1, text=t, default="d", answer=one_line(t[::-1])) for t in texts]
    added = units_of(f"{SPEC}\n{as_amendment(asked).text}")[len(units_of(SPEC)) :]
    assert [unit.asks for unit in added] == [True] * len(texts)
