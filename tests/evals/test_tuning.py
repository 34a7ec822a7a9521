"""`greensand tune`, with scripted models. Only the first test grades in a real sandbox."""

import json
import re
import shlex
from collections import Counter
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from distributed import LocalCluster

from benchmarks import tuning as made_up
from greensand.evals.results.store import read_manifest
from greensand.evals.running.workers import _Here
from greensand.evals.tuning.edits import edits_of, team_as_it_is
from greensand.evals.tuning.lab import _Trusting
from greensand.orchestrator.inputs.settings import ROLES, Settings, load_settings
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.languages.choice import choose_language
from greensand.roles.prompting import usual_instructions
from tests.evals.kit import HIDDEN, adders, number, reply, write_files
from tests.support.fake_sandbox import FakeSandbox
from tests.support.model_server import Fault, ModelServer
from tests.support.team import FLAWS, GOOD, QUICK, SPEC, Team, block

pytestmark = pytest.mark.usefixtures("quick_models")
SUITE = ("humaneval", "--data", "adders.jsonl")


class Grader(FakeSandbox):
    async def run_programs(self, programs, **_):
        for index, program in enumerate(programs):
            outcome = "passed" if "return x + " in program else "failed"
            yield SimpleNamespace(index=index, outcome=outcome, detail="")


@pytest.fixture
def fake_workers(monkeypatch):
    @asynccontextmanager
    async def opened(settings, scheduler):
        yield _Here(Grader(FLAWS))

    for module in ("tuning.tuning", "running.harness"):
        monkeypatch.setattr(f"greensand.evals.{module}.open_workers", opened)


@pytest.fixture
def server(monkeypatch):
    with ModelServer(lambda request: Fault(400)) as server:
        for name, value in (server.settings() | {"max_retries": "0"}).items():
            monkeypatch.setenv(f"GREENSAND_{name.upper()}", value)
        yield server


def pick(request, label, text=""):
    found = re.search(rf"(?m)^(\d+)\. {label}", request.prompt)
    return json.dumps({"change": int(found[1]), "text": text}) if found else "Hmm."


def needs_a_review(request):
    """The planted graph is the one that reviews and revises."""
    if request.step.startswith("change"):
        return pick(request, "Review and revise after `write1`")
    if request.step.endswith("/review"):
        return '{"faults": ["It adds nothing."]}'
    return reply(number(request), None if request.step.endswith("revise") else "-1")


def test_aflow_on_dask_writes_a_graph_that_eval_run_takes(engine, greensand, server):
    adders(2)
    server.script = needs_a_review
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        more = ("--rounds", 1, "--scheduler", cluster.scheduler_address, "--json")
        tuned = greensand("tune", *SUITE, "--method", "aflow", "-o", "o", *more).json
    assert [trial["score"] for trial in tuned["trials"]] == [0, 1]
    assert (tuned["found"], tuned["recommended"], tuned["tokens"]) == (1, 0, server.billed_tokens)
    assert "within noise. Keep the starting point" in tuned["reason"]
    again = ("--strategy", "o/found.toml", "--task", "Add/0", "-o", "e", "--json")
    assert greensand("eval", "run", *SUITE, *again).json["passed"] == 1
    assert read_manifest(Path("e")).terms["graph"] == Path("o/found.toml").read_text()


def test_a_gain_is_shown_on_unseen_tasks_and_a_stop_costs_nothing(fake_workers, greensand, server):
    adders(8)
    command = ("tune", *SUITE, "--method", "aflow", "-o", "o", "--held-out", 0.75, "--json")
    for broken in ("change/1", "revise1/"):
        server.script = lambda r, b=broken: Fault(400) if b in r.step else needs_a_review(r)
        ran = greensand(*command, "--rounds", 2)
        assert (ran.code, "greensand resume" in ran.err) == (4, False)
    server.script = needs_a_review
    tuned = greensand(*command, "--rounds", 2).json
    assert (tuned["recommended"], tuned["held_out"]["difference"]["value"]) == (1, 1)
    assert Path("o/best.toml").read_text() == Path("o/found.toml").read_text()
    assert tuned["tokens"] == server.billed_tokens
    paid = [request for request in server.requests if request.completion_tokens]
    assert Counter(r.step for r in paid if r.step.startswith("change")) == {
        "change/1": 1,
        "change/2": 1,
    }
    seen = [f"Add/{number(r)}" in tuned["held_out_tasks"] for r in paid if "add_" in r.prompt]
    assert seen == sorted(seen) and sum(seen) == 6 * (1 + 3)
    assert not any(HIDDEN in request.prompt for request in paid)
    calls = len(server.requests)
    assert (greensand(*command, "--rounds", 2).json, len(server.requests)) == (tuned, calls)
    assert "has used its held-out tasks" in greensand(*command, "--rounds", 3).json["reason"]
    assert "another seed" in greensand(*command, "--rounds", 2, "--seed", 1).json["reason"]


def test_one_budget_covers_it_all_and_leaves_room_for_the_report(fake_workers, greensand, server):
    adders(2)
    server.script = needs_a_review
    command = ("tune", *SUITE, "--method", "aflow", "-o", "o", "--rounds", 50, "--json")
    assert greensand(*command, "--total-tokens", 1000).code == 3
    assert 0 < server.billed_tokens <= 1000
    tuned = greensand(*command, "--total-tokens", 6000).json
    assert (tuned["cut_short"], tuned["held_out"]["found"]["value"]) == (True, 1)
    assert tuned["tokens"] == server.billed_tokens <= 6000


def test_a_draft_is_sent_back_and_a_models_words_stay_text(fake_workers, greensand, server):
    drafts = iter(['op = "exec"', '[[steps]]\nname = "a"\nop = "write"'])

    def script(request):
        if request.step == "draft":
            return f"Here:\n```toml\n{next(drafts)}\n```"
        if request.step.startswith("change"):
            wanted = request.step == "change/1"
            return pick(request, "Give `a`", "<script>{{ 1/0 }}") if wanted else '{"change": 0}'
        return reply(number(request))

    adders(2)
    server.script = script
    more = ("--describe", "Just write it", "--rounds", 2, "--max-retries", 1)
    ran = greensand("tune", *SUITE, "--method", "aflow", "-o", "o", *more)
    assert (ran.code, "No change did better" in ran.out) == (0, True)
    assert "drawn by lot" in ran.err and "fewer than 6 held-out" in ran.err
    page = Path("o/tune.html").read_text()
    assert "&lt;script&gt;{{ 1/0 }}" in page and "<script" not in page
    assert page.count("<circle") == page.count("<li ") == 3


def judging(favours):
    def script(request):
        if request.step.startswith("rewrite"):
            return '{"change": "Care", "prompt": "Take care."}' if "/1" in request.step else "No."
        if request.step.startswith("judge"):
            first = request.prompt.partition("# Output b")[0]
            return json.dumps({"better": "A" if favours in first else "b"})
        body = "-1  # careful" if "Take care." in request.prompt else None
        return "solution.py\n" + reply(number(request), body)

    return script


@pytest.mark.parametrize(("favours", "score"), [("careful", 1), ("Output a", 0.5)])
def test_spo_needs_no_tests_and_no_place_sways_it(fake_workers, greensand, server, favours, score):
    write_files("specs", {f"t{n}/spec.md": f"Write add_{n}." for n in range(7)})
    server.script = judging(favours)
    more = ("--strategy", "solo", "--rounds", 2, "--held-out", 0.85, "--json")
    tuned = greensand("tune", "specs", "--method", "spo", "-o", "o", *more).json
    assert [trial["score"] for trial in tuned["trials"]] == [0.5, score, None]
    assert (tuned["held_out"]["gain"], tuned["held_out"]["start"]) == (score == 1, None)
    best = load_settings(Path(shlex.split(tuned["use"])[-1])).team.instructions
    assert best == ({"engineer": "Take care."} if score == 1 else {})
    [searched] = tuned["search_tasks"]
    rewrites = "".join(r.prompt for r in server.requests if r.step.startswith("rewrite"))
    assert set(re.findall(r"add_(\d)", rewrites)) == {searched[1]}


def test_hidden_tests_overrule_the_judge(fake_workers, greensand, server):
    adders(7)
    server.script = judging("careful")
    more = ("--strategy", "solo", "--rounds", 1, "--held-out", 0.85, "--json")
    tuned = greensand("tune", *SUITE, "--method", "spo", "-o", "o", *more).json
    assert (tuned["recommended"], "passes fewer hidden tests" in tuned["reason"]) == (0, True)


def test_a_teams_prompts_are_recorded_as_text_with_no_memory(
    fake_workers, greensand, server, monkeypatch
):
    write_files("specs", {f"t{n}/spec.md": SPEC for n in range(2)})
    Path("qa.md").write_text("Be strict.")
    Path("greensand.toml").write_text("memory = 'user'\nteam.prompts.qa = 'qa.md'")
    monkeypatch.setenv("GREENSAND_SAFEGUARDS", json.dumps(QUICK))
    monkeypatch.setenv("GREENSAND_CONTEXT_WINDOW", "100000")
    monkeypatch.setenv("XDG_DATA_HOME", str(Path("data").absolute()))
    write = lambda request: block(GOOD + "# careful" * ("Take care." in request.prompt))  # noqa: E731
    server.script = team = Team(
        {"engineer/write": write, "rewrite": {"prompt": "Take care."}, "judge": {"better": "a"}}
    )
    command = ("tune", "specs", "--method", "spo", "-o", "o", "--rounds", 1, "--json")
    assert greensand(*command).code == 0
    assert "You are an engineer on a Python project." in team.prompts("rewrite")[0]
    assert "# careful" in team.prompts("judge")[0] and "def test" not in team.prompts("judge")[0]
    terms = read_manifest(Path("o/evals/round-1")).terms
    assert terms["team.instructions"] == {"qa": "Be strict.", "engineer": "Take care."}
    assert "qa.md" not in json.dumps(terms)
    journal = next(Path("o").glob("evals/round-1/tasks/*/0/.greensand/journal.jsonl"))
    assert re.search(r'"memory": ?"off"', journal.read_text())
    Path("qa.md").write_text("Be lax.")
    assert "another team.instructions" in greensand(*command).json["reason"]


def test_aflow_changes_the_teams_settings(fake_workers, greensand, server, monkeypatch):
    hidden = "from prices import total\ndef test_it():\n    assert total([1, 2, 3]) == 6\n"
    task = {"spec.md": SPEC, "tests/test_it.py": hidden}
    write_files("specs", {f"t{n}/{path}": task[path] for n in range(2) for path in task})
    monkeypatch.setattr(_Here, "faults", _Trusting.faults)
    monkeypatch.setenv("GREENSAND_SAFEGUARDS", json.dumps(QUICK))
    monkeypatch.setenv("GREENSAND_CONTEXT_WINDOW", "100000")
    server.script = team = Team({"change": lambda it: pick(it, "Write new house", "No globals.")})
    more = ("--strategy", "team", "--rounds", 1, "--json")
    tuned = greensand("tune", "specs", "--method", "aflow", "-o", "o", *more).json
    assert [trial["score"] for trial in tuned["trials"]] == [1, 1]
    assert ["No globals." in it for it in team.prompts("engineer")] == [False, True, False]
    assert tuned["use"] == "--strategy team --settings o/best.toml"


def test_each_change_to_the_team_is_a_settings_file_that_leaves_green_alone():
    start, file = Settings(), Path("tuned.toml")
    Path("greensand.toml").write_text("max_rounds = 3\nmax_retries = 7")
    made = set()
    for edit in edits_of(team_as_it_is(start)):
        file.write_text(edit.make("No globals.").as_toml())
        new = load_settings(file)
        assert (new.gates, new.safeguards, new.max_retries) == (start.gates, start.safeguards, 7)
        made.add(new.model_dump_json())
        assert new.max_rounds != 3 and load_settings(file, max_rounds=1).max_rounds == 1
    assert len(made) == len(edits_of(team_as_it_is(start))) > 8
    file.write_text("[mcp_servers.a]\ncommand = 'a'")
    with pytest.raises(InvalidInput, match="cannot name MCP servers"):
        load_settings(file)


@pytest.mark.parametrize("role", ROLES)
def test_spo_starts_from_each_roles_real_prompt(role):
    assert re.fullmatch(r"You are [^{}]{80,}", usual_instructions(role, choose_language("python")))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("aflow --strategy agent", "cannot change agent"),
        ("aflow --strategy aot --describe x", "Leave out --strategy"),
        ("aflow --strategy gone.toml", "does not exist"),
        ("aflow --held-out 50", "Bad --held-out"),
        ("aflow --task Add/0", "two sound tasks"),
        ("aflow --total-cost 1", "needs a price"),
        ("spo --strategy solo --role qa", "solo has no role `qa`"),
        ("spo --settings small.toml", "prompts of their own"),
        ("spo --settings gone.toml", "does not exist"),
    ],
)
def test_a_mistake_costs_nothing(fake_workers, greensand, server, words, message):
    adders(2)
    Path("small.toml").write_text("small_steps = true")
    ran = greensand("tune", *SUITE, "-o", "o", "--method", *words.split())
    assert (ran.code, message in ran.err, server.requests) == (2, True, []), ran.err


async def test_on_pure_noise_a_gain_is_claimed_at_most_once_in_twenty():
    runs = [await made_up.verdict(seed, rounds=8) for seed in range(20)]
    assert sum(lead > 0 for lead, _ in runs) > 10  # The search itself is fooled.
    assert sum(held_out.gain for _, held_out in runs) <= 1
