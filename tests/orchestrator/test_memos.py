"""A note in mid-run is journaled, reaches the next turn, and survives resume and replay."""

import time

import pytest

from greensand.orchestrator import replay, tell
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.documents.spec import Memo
from greensand.roles.documents.work import Exchange
from tests.support.model_server import Fault
from tests.support.team import BUGGY, DESIGN, GOOD, Team, published
from tests.support.tool_team import ToolTeam, calls, write

NOTE = "Name the variable `cents`, not `c`."
WRITE = calls(write("prices.py", GOOD))


def telling(out, reply):
    """A reply that is still on its way when the run takes the note."""
    tell(out, NOTE)
    while not published(out, Memo):
        time.sleep(0.02)
    return reply


def heard(team, step):
    return [prompt.count(NOTE) for prompt in team.prompts(step)]


async def test_in_text_each_later_call_has_the_note(tmp_path, fake):
    team = Team({"architect/design": lambda _: telling(tmp_path, DESIGN)})
    assert (await team.build(tmp_path, fake)).status == "passed"
    assert [heard(team, step) for step in ("architect", "engineer", "qa")] == [[0], [1], [1]]
    assert NOTE not in (tmp_path / "docs/spec.md").read_text()


@pytest.mark.parametrize("turn", [1, 2], ids=["between turns", "during the closing reply"])
async def test_a_conversation_is_told_once_and_replays_the_same(tmp_path, fake, turn):
    out, again = tmp_path / "out", tmp_path / "again"

    def engineer(number):
        reply = WRITE if number == 1 else "Done."
        return telling(out, reply) if number == turn else reply

    team = ToolTeam({"engineer/write": engineer})
    assert (await team.build(out, fake)).status == "passed"
    assert heard(team, "engineer") == [0] * turn + [1]

    result = await replay(out, again, sandbox=fake)
    assert (result.status, result.diverged) == ("passed", False)
    assert published(again, Memo) == published(out, Memo) == [Memo(text=NOTE)]
    told = [[e for e in published(run, Exchange) if NOTE in e.text] for run in (out, again)]
    assert told[0] and sorted(told[0], key=str) == sorted(told[1], key=str)


async def test_a_later_step_takes_up_a_conversation_that_began_with_a_note(tmp_path, fake):
    turns = {"engineer/write": [calls(write("prices.py", BUGGY))], "engineer/fix": [WRITE]}
    team = ToolTeam(turns, {"architect/design": lambda _: telling(tmp_path, DESIGN)})
    assert (await team.build(tmp_path, fake)).status == "passed"
    assert set(heard(team, "engineer")) == {1}
    assert team.prompts("engineer/fix")[0].startswith(team.prompts("engineer/write")[-1])


async def test_a_note_to_a_stopped_run_follows_the_turns_that_it_had(tmp_path, fake):
    down = ToolTeam({"engineer/write": [WRITE, Fault(401, "No key")]})
    assert (await down.build(tmp_path, fake)).status == "provider_error"
    for text, reason in ((" \r\n", "is empty"), ("x" * 2001, "Cut it to 2,000")):
        with pytest.raises(InvalidInput, match=reason):
            tell(tmp_path, text)
    tell(tmp_path, NOTE)

    team = ToolTeam()
    assert (await team.resume(tmp_path, fake)).status == "passed"
    (request,) = [r for r in team.requests if r.step.startswith("engineer")]
    assert request.prompt.count(NOTE) == 1 and NOTE in request.messages[-1]["content"]
    assert len(published(tmp_path, Memo)) == 1
    with pytest.raises(InvalidInput, match="Ask for a change"):
        tell(tmp_path, NOTE)
