import asyncio
import errno
import json
import shutil
import threading
from collections import Counter
from pathlib import Path

from greensand.orchestrator import replay, resume
from greensand.orchestrator.runtime.journal import Journal
from greensand.sandbox.project import read_project
from tests.support.model_server import Fault
from tests.support.team import BUGGY, DESIGN, GOOD, Team, block

FIXED = {"engineer/write": block(BUGGY), "engineer/fix": block(GOOD)}


def steps(team):
    return Counter(request.step for request in team.requests)


async def test_an_outage_then_an_edit_then_resume(tmp_path, fake):
    team = Team({"engineer/write": block(BUGGY), "engineer/fix": Fault(503)})
    stopped = await team.build(tmp_path / "run", fake, max_retries=0)
    assert (stopped.exit_code, stopped.tests.failed) == (4, 2)

    mine = "# mine\n" + GOOD.replace('"bad percent"', "'mine'")
    (tmp_path / "run/prices.py").write_text(mine)
    (tmp_path / "run/README.md").write_text("My words.\n")
    team.replies["engineer/fix"] = Fault(400)
    result = await team.resume(tmp_path / "run", fake)
    assert result.status == "passed"
    assert (tmp_path / "run/prices.py").read_text() == mine
    assert (tmp_path / "run/README.md").read_text() == "My words.\n"
    assert set(steps(team).values()) == {1}, "nothing is paid for twice"
    assert result.usage.tokens == stopped.usage.tokens

    again = await replay(tmp_path / "run", tmp_path / "again", sandbox=fake)
    assert (again.status, again.diverged) == ("passed", False)
    assert "A replay" in (tmp_path / "again/.greensand/report.html").read_text()
    assert read_project(tmp_path / "again") == read_project(tmp_path / "run")


async def test_a_spent_budget_says_how_to_go_on(tmp_path, fake):
    team = Team(FIXED)
    stopped = await team.build(tmp_path, fake, max_tokens=4800)
    assert stopped.exit_code == 3 and 0 < stopped.usage.tokens <= 4800
    assert stopped.exhausted == "tokens" and "--max-tokens" in stopped.next_step
    assert (await team.resume(tmp_path, fake, max_tokens=50_000)).status == "passed"
    assert steps(team)["product_manager/requirements/0"] == 1


async def test_the_time_limit_stops_a_silent_model(tmp_path, fake):
    release = threading.Event()
    team = Team({"product_manager/requirements": lambda request: release.wait(60) and ""})
    result = await team.build(tmp_path, fake, max_time=1)
    release.set()
    assert result.exit_code == 3 and "--max-time" in result.next_step


async def test_cancelling_stores_a_result_and_resume_goes_on(tmp_path, fake):
    loop = asyncio.get_running_loop()

    def interrupt(request):
        loop.call_soon_threadsafe(job.cancel)
        return Fault(drop=True)

    team = Team(FIXED | {"engineer/fix": [interrupt, block(GOOD)]})
    job = asyncio.ensure_future(team.build(tmp_path, fake))
    await asyncio.wait([job])
    assert job.cancelled()
    assert '"interrupted"' in (tmp_path / ".greensand/result.json").read_text()
    assert (await team.resume(tmp_path, fake)).status == "passed"


async def test_a_full_disk_loses_nothing(tmp_path, fake, monkeypatch):
    write = Path.write_bytes

    def full(path, data):
        if b"def total(prices):" in data:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    team = Team()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        stopped = await team.build(tmp_path, fake)
    assert stopped.status == "failed" and "No space left" in stopped.reason
    assert (await team.resume(tmp_path, fake)).status == "passed"
    assert set(steps(team).values()) == {1}


async def test_a_journal_cut_anywhere_resumes_to_the_same_project(tmp_path, fake):
    await Team(FIXED).build(tmp_path / "whole", fake)
    journal = (tmp_path / "whole/.greensand/journal.jsonl").read_bytes()
    lines = journal.splitlines(keepends=True)
    first = next(n for n, line in enumerate(lines) if b'"CallReserved"' in line)
    for kept in range(first, len(lines)):
        out = tmp_path / str(kept)
        (out / ".greensand").mkdir(parents=True)
        (out / ".greensand/journal.jsonl").write_bytes(b"".join(lines[:kept]) + lines[kept][:25])
        team = Team(FIXED)
        assert (await team.resume(out, fake)).status == "passed"
        assert len(team.requests) == b"".join(lines[kept:]).count(b'"CallSettled"')
        assert read_project(out) == read_project(tmp_path / "whole")


async def test_review_takes_edits_and_words_before_any_code(tmp_path, fake):
    team = Team()
    assert (await team.build(tmp_path, fake, review=True)).exit_code == 6
    design = tmp_path / "docs/design.md"
    design.write_text(design.read_text() + "\nNever use floats.\n")
    assert (await team.resume(tmp_path, fake)).exit_code == 6
    assert "Never use floats." in team.prompts("architect")[1]
    assert len(team.prompts("product_manager")) == 1

    assert (await team.resume(tmp_path, fake, changes="Round up instead.")).exit_code == 6
    assert "Round up instead." in team.prompts("product_manager")[1]
    assert not team.prompts("engineer") and not team.prompts("qa")
    assert (await team.resume(tmp_path, fake, approve=True)).status == "passed"


async def test_a_better_model_can_take_over_a_run_that_got_nothing_usable(tmp_path, fake):
    team = Team({"architect/design": lambda r: DESIGN if r.body["model"] == "better" else "Hm."})
    assert (await team.build(tmp_path, fake, max_retries=0)).status == "failed"
    team.replies["architect/design/0/prices.py"] = {
        "interfaces": DESIGN["modules"][0]["interfaces"]
    }
    assert (await team.resume(tmp_path, fake, model="openai/better")).status == "passed"


async def test_two_processes_cannot_share_a_run(tmp_path, fake):
    team = Team()
    await team.build(tmp_path, fake, review=True)
    with Journal.open(tmp_path / ".greensand/journal.jsonl"):
        result = await team.resume(tmp_path, fake, approve=True)
    assert result.exit_code == 2 and "Another greensand process" in result.reason


async def test_resume_needs_a_run(tmp_path):
    result = await resume(tmp_path)
    assert result.exit_code == 2 and "holds no run" in result.reason
    assert not list(tmp_path.iterdir())


async def test_a_replay_says_when_its_outcome_differs(tmp_path, fake):
    await Team().build(tmp_path / "run", fake)
    shutil.copytree(tmp_path / "run", tmp_path / "bent")
    journal = tmp_path / "bent/.greensand/journal.jsonl"
    journal.write_text(journal.read_text().replace("100 - percent", "100 + percent"))
    result = await replay(tmp_path / "bent", tmp_path / "out", sandbox=fake)
    assert (result.status, result.diverged) == ("failed", True)


async def test_a_refused_resume_leaves_the_run_as_it_was(tmp_path, fake, monkeypatch):
    team = Team()
    assert (await team.build(tmp_path, fake, review=True)).status == "review"
    assert (await team.resume(tmp_path, fake, max_cost=5)).status == "invalid"
    assert (await team.resume(tmp_path, fake)).status == "review"

    model = team.server.settings()["model"]
    monkeypatch.setenv("GREENSAND_PRICES", json.dumps({model: {"input": 1, "output": 1}}))
    assert (await team.resume(tmp_path, fake, max_cost=5, approve=True)).status == "passed"


async def test_new_words_in_a_built_spec_do_not_inherit_its_green(tmp_path, fake):
    fake.fails("total([1])", "total([1]) gave 1, not 2")
    team = Team()
    await team.build(tmp_path, fake)
    spec = tmp_path / "docs/spec.md"
    original = spec.read_text()
    spec.write_text(original + "\nAlso subtract.\n")
    refused = await team.resume(tmp_path, fake)
    assert refused.status == "invalid" and "greensand update" in refused.reason
    assert "Also subtract" in spec.read_text()

    spec.write_text(original + "\n    >>> total([1])\n    2\n")
    assert (await team.resume(tmp_path, fake, max_rounds=0)).status == "failed"


async def test_edited_test_data_is_what_gets_checked(tmp_path, sandbox):
    (mine := tmp_path / "mine").mkdir()
    (mine / "want.txt").write_text("4")
    check = "assert total([1, 2]) == int(open('tests/want.txt').read())"
    (mine / "test_mine.py").write_text(f"from prices import total\ndef test_it(): {check}\n")
    team, out = Team(), tmp_path / "out"
    assert (await team.build(out, sandbox, tests=mine, max_rounds=0)).status == "failed"
    (out / "tests/want.txt").write_text("3")
    assert (await team.resume(out, sandbox)).status == "passed"
    assert (out / "tests/want.txt").read_text() == "3"
