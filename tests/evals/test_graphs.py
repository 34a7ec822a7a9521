"""Graphs as files, the changes that a search makes to them, and what each operator does."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.evals.running.attempt import Attempt
from greensand.evals.running.strategies.graph import graph_named, parse_graph
from greensand.evals.running.strategies.operators import run_graph
from greensand.evals.tuning.edits import edits_of
from greensand.evals.tuning.records import Candidate
from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.errors import InvalidInput
from tests.evals.kit import adders, reply
from tests.support.fake_sandbox import FakeSandbox, Flaw
from tests.support.model_server import ModelServer
from tests.support.team import Team

pytestmark = pytest.mark.usefixtures("quick_models")
RIGHT, WRONG, ALSO_RIGHT = reply(0), reply(0, "-1"), reply(0, "0 + x")


def toml(*steps):
    """Each is `name op inputs...`, with options after a semicolon."""
    tables = []
    for step in steps:
        (name, op, *inputs), *options = step.split(";")[0].split(), *step.split(";")[1:]
        lines = [f'name = "{name}"', f'op = "{op}"', f"inputs = {json.dumps(inputs)}", *options]
        tables.append("\n".join(["[[steps]]", *lines, ""]))
    return "".join(tables)


async def solve(graph, replies, **more):
    graph = graph_named(graph) if isinstance(graph, str) else parse_graph(toml(*graph))
    team, fake = Team(base=replies), FakeSandbox([Flaw("add_0(1)", "it gave -1", "return -1")])
    with ModelServer(team) as server, ExitStack() as resources:
        chosen = Settings(**server.settings(), small_steps=True, max_retries=0, **more)
        given = adders(1).tasks[0].brief, 0, Path("sample"), chosen, fake, 0
        return await run_graph(graph, Attempt(*given, lambda entry: None, resources)), team


def code(solution):
    return solution.files["solution.py"].split("return ")[1].strip()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (toml("a writ"), "step 1 op: .*'write'"),
        (toml("a write", "a test a"), "name of an earlier one"),
        (toml("a test b", "b write"), "no earlier step has that name"),
        (toml("a write", "b revise a"), "`b` takes a review, and `a` gives code"),
        (toml("a write", "b test"), "needs `inputs`"),
        (toml("a write", "b review a"), "gives a review, and must give one version"),
        (toml("a sample", "b test a"), "gives several versions"),
        (toml("a write", "b vote a a"), "one version to choose from"),
        (toml("a write", "b write", "c test a b"), "only `vote`"),
        (toml("a write", "b write"), "no step has `a`"),
        (toml("a write; count = 3"), "`write` does not take"),
        (toml("a sample; count = 99", "b vote a"), "step 1 count"),
        (toml("a write; code = 'import os'"), "step 1 code"),
        (toml("../a write"), "step 1 name"),
        ("format = 2", "upgrade"),
        ("", "steps"),
        ("[[steps]", "not valid TOML"),
    ],
)
def test_a_faulty_graph_is_named_with_its_fault(text, message):
    Path("g.toml").write_text(text)
    with pytest.raises(InvalidInput, match=f"g.toml cannot be used: .*{message}"):
        graph_named("g.toml")


def test_a_graph_as_people_save_it():
    text = "[[steps]]\r\nname = “a”\r\nop = “Write”\r\n[[steps]]\r\nname='b'\nop='test'\ninputs='a'"
    Path("G.TOML").write_bytes(text.encode("utf-16"))
    assert graph_named("G.TOML") == parse_graph(toml("a write", "b test a"))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 999), max_size=7), st.text("a \"'\\\n“#[\x01", min_size=1))
def test_any_changes_give_a_graph_that_is_read_back_as_it_was(picks, text):
    candidate = Candidate(graph=graph_named("aot"))
    for pick in picks:
        edits = edits_of(candidate)
        candidate = edits[pick % len(edits)].make(text)
        assert parse_graph(candidate.as_toml()) == candidate.graph


def test_what_one_change_makes_of_aot():
    edits = edits_of(Candidate(graph=graph_named("aot")))
    made = {edit.label: edit.make("Think.").graph.formula() for edit in edits}
    atoms = "write(split(rounds=2))"
    assert made["Test and fix after `direct`"] == f"vote(test(write), {atoms})"
    assert made["Sample several in `direct`, and vote"] == f"vote(sample, {atoms})"
    assert made["Keep only `contracted`, with no `choose`"] == atoms
    assert made["Remove `simpler`"] == "vote(write, write)"
    assert made["Give `direct` a new prompt"] == f"vote(write(prompt), {atoms})"


async def test_aot_contracts_twice_and_the_examples_choose():
    def parts(*needs):
        return {"parts": [{"question": "Q?", "needs": it, "answer": "Known."} for it in needs]}

    replies = {
        "direct": WRONG,
        "simpler/1/split/1": parts([], [1], [2]),
        "simpler/1/split/2": parts([], [1]),
        "simpler/1/contract": ["Simpler.", "Simplest."],
        "contracted": RIGHT,
    }
    solution, team = await solve("aot", replies)
    assert (code(solution), solution.green) == ("x + 0", None)
    assert "settled:\n- Q? Known." in team.prompts("simpler/1/contract/1")[0]
    assert "Simpler." in team.prompts("simpler/1/split/2")[0]
    [last] = team.prompts("contracted")
    assert ("def add_0" in last, "Simplest." in last, "Simpler." in last) == (True, True, False)


async def test_steps_with_no_usable_reply_are_passed_over():
    circle = {"parts": [{"question": "Q?", "needs": [1]}]}
    solution, _ = await solve("aot", {"direct": "", "simpler": circle, "contracted": RIGHT})
    assert code(solution) == "x + 0"


async def test_with_no_code_at_all_it_says_why():
    solution, team = await solve(["a sample", "b test a", "c vote b"], {"": ""})
    assert (solution.files, len(team.requests)) == ({}, 3)
    assert "no usable reply" in solution.stopped


@pytest.mark.parametrize(
    ("samples", "winner"),
    [
        ((WRONG, WRONG, RIGHT), "x + 0"),
        ((RIGHT, ALSO_RIGHT, reply(0, "0+x  # the same")), "0 + x"),
        ((WRONG, RIGHT, ALSO_RIGHT), "0 + x"),
    ],
)
async def test_a_vote_goes_by_examples_then_numbers_then_the_model(samples, winner):
    replies = {f"a/{n}": text for n, text in enumerate(samples, 1)} | {"b": {"best": 2}}
    solution, team = await solve(["a sample", "b vote a"], replies)
    assert (code(solution), bool(team.prompts("b"))) == (winner, samples[1] == RIGHT)
    assert {request.body["temperature"] for request in team.requests[:3]} == {0.8}


@pytest.mark.parametrize(("faults", "green"), [([], True), (["It is upside down."], None)])
async def test_code_that_changes_after_its_tests_is_no_longer_green(faults, green):
    graph = ["a write; prompt = 'Be brief.'", "b test a", "c review b", "d revise c"]
    replies = {"a": WRONG, "b": RIGHT, "c": {"faults": faults}, "d": ALSO_RIGHT}
    solution, team = await solve(graph, replies)
    assert (code(solution), solution.green) == ("0 + x" if faults else "x + 0", green)
    assert (solution.rounds, ["upside" in it for it in team.prompts("d")]) == (
        1,
        [True] * len(faults),
    )
    assert "Be brief." in team.prompts("a")[0] and "it gave -1" in team.prompts("b")[0]


async def test_the_latest_code_is_delivered_when_the_budget_ends_and_is_not_paid_for_again():
    graph, replies = ["a write", "b review a", "c revise b"], {"a": RIGHT, "b": {"faults": []}}
    solution, _ = await solve(graph, replies, max_tokens=900)
    assert (code(solution), solution.exhausted) == ("x + 0", "tokens")
    solution, team = await solve(graph, replies)
    assert ([request.step for request in team.requests], solution.exhausted) == (
        ["b/1/review"],
        None,
    )
