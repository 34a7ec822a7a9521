"""Lessons: the store, and what runs keep in it and take from it."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greensand.cli.main import run
from greensand.orchestrator import answer, replay
from greensand.orchestrator.runtime.errors import StorageError
from greensand.orchestrator.runtime.memory import Memory, usual_path
from greensand.roles.documents.lessons import Learned, Recalled
from greensand.roles.documents.tests import TestsRevealed
from tests.orchestrator.test_questions import ALL, ASKS, asking, planning
from tests.support.gateways import quick_models
from tests.support.team import BUGGY, GOOD, IMPORTS, R1_TESTS, Team, block, published, qa_reply
from tests.support.tool_team import CHECK, ToolTeam, calls, write

__all__ = ["quick_models"]
pytestmark = pytest.mark.usefixtures("quick_models")
FIX = "+    return cents * (100 - percent) // 100"


@pytest.fixture(autouse=True)
def memory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    return Memory(usual_path(), "user")


def erring(fix=GOOD, wrong=BUGGY, **replies):
    return Team({"engineer/write": block(wrong), "engineer/fix": block(fix), **replies})


def recalled(out):
    return [lesson for message in published(out, Recalled) for lesson in message.lessons]


async def test_a_second_build_is_shown_the_fix_and_replays_without_a_store(tmp_path, fake, memory):
    first, second, out = erring(), erring(), tmp_path / "b"
    await first.build(tmp_path / "a", fake, memory="user")
    await second.build(out, fake, memory="user")
    assert FIX not in first.prompts("engineer/fix")[0]
    assert second.prompts("engineer/fix")[0].count(FIX) == 1
    assert [r.step for r in second.requests if FIX in r.prompt] == ["engineer/fix/T1/round-1"]
    await second.resume(out, fake)
    assert [lesson.helped for lesson in memory.everything()] == [1]
    memory.path.unlink()
    again = await replay(out, tmp_path / "again", sandbox=fake)
    assert (again.status, again.diverged, memory.path.exists()) == ("passed", False, False)
    assert recalled(tmp_path / "again") == recalled(out)
    assert FIX in (tmp_path / "again/.greensand/report.html").read_text()


async def test_an_engineer_with_tools_learns_and_recalls_at_its_own_checks(tmp_path, fake, memory):
    turns = [calls(write("prices.py", text), CHECK) for text in (BUGGY, BUGGY, GOOD)]
    for name, seen in (("a", [0, 0, 0]), ("b", [1, 0, 0])):
        team = ToolTeam({"engineer/write": turns})
        assert (await team.build(tmp_path / name, fake, memory="user")).rounds == 0
        assert [text.count(FIX) for text in team.results("engineer")[1::2]] == seen
    assert published(tmp_path / "b", Learned)[0].helped == {memory.everything()[0].id: True}
    assert not (await replay(tmp_path / "b", tmp_path / "c", sandbox=fake)).diverged
    assert recalled(tmp_path / "c") == recalled(tmp_path / "b")


async def test_it_is_off_until_asked_for_and_keeps_to_its_scope(tmp_path, fake, memory):
    await erring().build(tmp_path / "off", fake)
    assert not memory.path.exists()
    await erring().build(tmp_path / "a", fake, memory="project")
    assert [lesson.scope for lesson in memory.everything()] == [f"project:{tmp_path}"]
    scopes = [{"memory": "user"}, {"memory_project": "other"}, {}]
    for number, scope in enumerate(scopes):
        await erring().build(tmp_path / str(number), fake, **{"memory": "project"} | scope)
    assert [len(recalled(tmp_path / str(number))) for number in range(3)] == [0, 0, 1]


async def test_only_a_fix_that_worked_is_kept_and_only_for_its_failure(tmp_path, fake, memory):
    useless = block(BUGGY.replace("bad percent", "no use"))
    team = erring(**{"engineer/fix": [useless, block(GOOD)]})
    await team.build(tmp_path / "a", fake, memory="user")
    [lesson] = memory.everything()
    assert FIX in lesson.text
    assert lesson.cue.startswith("AssertionError: assert # == #\n")
    other = erring(wrong=GOOD.replace("sum(prices)", "max(prices)"))
    assert (await other.build(tmp_path / "b", fake, memory="user")).rounds == 1
    assert recalled(tmp_path / "b") == []


async def test_a_lesson_that_keeps_not_helping_is_dropped(tmp_path, fake, memory):
    await erring().build(tmp_path / "a", fake, memory="user")
    [lesson] = memory.everything()
    for helped in (False, False, True, False, False):
        memory.judge({lesson.id: helped})
    assert [(it.helped, it.misses) for it in memory.everything()] == [(1, 2)]
    stuck = erring(BUGGY.replace("bad percent", "no use"))
    assert (await stuck.build(tmp_path / "b", fake, memory="user", max_rounds=1)).status == "failed"
    assert published(tmp_path / "b", Learned) == [Learned(helped={lesson.id: False})]
    assert memory.everything() == memory.recall("fix", lesson.cue) == []


async def test_no_secret_and_no_held_back_test_is_kept(tmp_path, fake, memory, monkeypatch):
    secrets = ("sk-env-4f9a8b7c6d5e4f3a", "hunter2hunter2", "given-7d1e")
    monkeypatch.setenv("SHOP_API_KEY", secrets[0])
    tests = "".join(
        f"\ndef test_r2_{name}():\n    assert discount(7{n}31, len('zebra quagga')) == 4417\n"
        for n, name in enumerate(("alpha", "bravo", "charlie"))
    )
    message = "zebra gave 'QUAGGA x' and 9183, not 4417"
    fake.fails("7131", message, when="100 + percent")
    fix = GOOD + f'# {secrets[0]} {secrets[2]}\npassword = "{secrets[1]}"\n'
    team = erring(fix, **{"qa/r1_to_r2$": qa_reply(IMPORTS + R1_TESTS + tests)})
    monkeypatch.setenv("GREENSAND_SANDBOX__ENV", f'{{"SHOP_TOKEN": "{secrets[2]}"}}')
    await team.build(tmp_path / "a", fake, memory="user")
    assert published(tmp_path / "a", TestsRevealed)
    stored = memory.path.read_bytes().decode("latin-1")
    assert FIX in stored
    for word in (*secrets, "zebra", "QUAGGA", "alpha", "bravo", "charlie"):
        assert word not in stored
    assert memory.everything()[0].cue.startswith("AssertionError: … gave … and #, not #\n")


async def test_an_earlier_answer_goes_to_the_product_manager(tmp_path, fake, memory):
    team, out = asking(), tmp_path / "a"
    await team.build(out, fake, ask=True, memory="user")
    answer(out, {1: "No, 99 is the most. Key: ab12cd34ef56gh78", 2: ""})
    await team.resume(out, fake)
    [lesson] = memory.everything()
    assert (lesson.cue, lesson.text) == (ALL["question"], "No, 99 is the most. Key: [secret]")

    again = ASKS | {"questions": [ALL | {"question": "Is a discount of 100 percent allowed?"}]}
    mended = ASKS | {"questions": [ALL | {"default": "100 percent is refused."}]}
    team = asking(again, **{"product_manager/requirements/0/recalled": mended})
    result = await team.build(tmp_path / "b", fake, memory="user")
    assert ["99 is the most" in it for it in team.prompts("product_manager")] == [False, True]
    assert [question.answer for question in result.questions] == ["100 percent is refused."]
    assert memory.everything()[0].helped == 1
    memory.path.unlink()
    assert not (await replay(tmp_path / "b", tmp_path / "c", sandbox=fake)).diverged


async def test_a_change_at_review_is_recalled_for_a_like_spec(tmp_path, fake, memory):
    team, out = Team(), tmp_path / "a"
    await team.build(out, fake, review=True, memory="user")
    await team.resume(out, fake, changes="Refuse negative prices.")
    assert memory.everything() == []
    await team.resume(out, fake, approve=True)
    team = Team()
    await team.build(tmp_path / "b", fake, memory="user")
    assert planning(team) == ["product_manager/requirements/0"]
    assert "Refuse negative prices." in team.prompts("product_manager")[0]


async def test_a_damaged_store_costs_a_run_only_a_note(tmp_path, fake, memory):
    memory.path.parent.mkdir(parents=True)
    memory.path.write_text("not a database, but somebody's notes")
    result = await erring().build(tmp_path / "a", fake, memory="user")
    assert result.status == "passed"
    assert sum("move the file away" in note for note in result.notes) == 1
    assert memory.path.read_text() == "not a database, but somebody's notes"


def test_a_newer_format_is_refused(memory):
    memory.keep([("fix", "a cue", "a text")])
    with closing(sqlite3.connect(memory.path)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(StorageError, match="Upgrade greensand"):
        memory.recall("fix", "a cue")


def test_writers_at_once_lose_nothing(memory):
    def work(worker):
        for n in range(5):
            [id] = memory.keep([("fix", f"w{worker}x{n}", "text")])
            memory.judge({id: True})
            assert [it.id for it in memory.recall("fix", f"w{worker}x{n}")] == [id]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert [lesson.helped for lesson in memory.everything()] == [1] * 30
    assert memory.path.stat().st_mode & 0o077 == 0


def test_an_old_lesson_is_found_under_many_that_share_most_words(memory):
    memory.keep(("fix", f"KeyError in load of table{n}", str(n)) for n in range(200))
    assert memory.recall("fix", "KeyError in the load of table3")[0].text == "3"


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.text(st.sampled_from("a é\"'*():^-\0\ud800漢") | st.just("x")), st.sampled_from(["OR", "y"])
)
def test_any_cue_finds_itself(tmp_path_factory, text, word):
    memory = Memory(tmp_path_factory.mktemp("any") / "m", "user")
    assert memory.keep([("fix", f"{text} {word}", text)]) == [
        lesson.id for lesson in memory.recall("fix", f"{text} {word}")
    ]


def test_list_and_forget(memory, capsys):
    assert (run(["memory", "list"]), memory.path.exists()) == (0, False)
    first, _ = memory.keep([("answer", "Which walrus?", "\x1b[2Jnarwhal"), ("fix", "b", "c")])
    Memory(memory.path, "project:shop").keep([("fix", "d", "e")])
    run(["memory", "list", "--scope", "user"])
    listed = capsys.readouterr().out
    assert ("?[2Jnarwhal" in listed, "2 lessons in" in listed) == (True, True)
    for wrong in ([], [first, "nope"], ["--scope", "shop"], [first, "--all"]):
        assert (run(["memory", "forget", *wrong]), len(memory.everything())) == (2, 3)
    for left, words in zip((2, 1, 0), ([first], ["--scope", "user"], ["--all"]), strict=True):
        assert (run(["memory", "forget", *words]), len(memory.everything())) == (0, left)
        assert b"walrus" not in memory.path.read_bytes()
