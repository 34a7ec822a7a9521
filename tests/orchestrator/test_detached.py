"""Runs as another process sees them. tests/servers drives whole launched runs."""

import asyncio
import shutil
import threading

import pytest

from greensand.orchestrator import Root, Watch, launch
from greensand.orchestrator.runtime import journal as journals
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Journal, JournalTail
from greensand.orchestrator.stages.delivery.landing import move_run
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.result import Finished, Result
from greensand.roles.documents.verdicts import Note
from tests.support.team import DESIGN, Team


@pytest.fixture(autouse=True)
def _own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def record(folder, *messages):
    with Journal.open(Workspace(folder).journal) as journal:
        for message in messages:
            journal.append("orchestrator", "step", message)
    return journal.path


def ended(status):
    return Finished(result=Result(status=status, reason=""))


async def test_a_run_in_any_process_is_seen_stopped_and_resumed(tmp_path, fake):
    asked, released = threading.Event(), threading.Event()
    team = Team({"architect/design": lambda _: (asked.set(), released.wait(60), DESIGN)[-1]})
    building = asyncio.create_task(team.build(tmp_path / "out", fake))
    await asyncio.to_thread(asked.wait, 60)
    watch = Watch(tmp_path / "out")
    state = watch.state()
    assert (state.phase, state.doing, state.result) == ("running", ("architect/design/0",), None)
    assert await watch.wait(state, 0) == state
    with pytest.raises(InvalidInput, match="under way"):
        await launch("resume", out=tmp_path / "out")

    stopping = asyncio.create_task(watch.stop())
    assert (await watch.wait(state, 60)).entries > state.entries
    released.set()
    stopped = await stopping
    assert (stopped.phase, stopped.result) == ("stopped", await building)
    assert stopped.result.next_step.startswith("greensand resume")

    (tmp_path / "out/.greensand/journal.jsonl.stop").touch()  # Left over, and meant for nobody.
    result = await team.resume(tmp_path / "out", fake)
    assert (result.status, len(team.prompts("product_manager"))) == ("passed", 1)
    state = await watch.stop()
    assert (state.phase, state.usage, state.tests) == ("finished", result.usage, result.tests)
    with pytest.raises(InvalidInput, match="already holds a run"):
        await launch("build", spec="Anything at all", out=tmp_path / "out")


async def test_a_refused_launch_says_why_and_leaves_the_folder_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pickle.py").write_text("open('ran-on-the-host', 'w')")
    watch = Watch(await launch("build", spec=["missing.md"], out="out"))
    state = watch.state()
    while state.phase == "running":
        state = await watch.wait(state, 60)
    assert (state.phase, state.workflow, state.result.status) == ("stopped", "build", "invalid")
    assert "missing.md" in state.refusal
    assert Root(tmp_path).runs() == [state]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pickle.py", "state"]
    for workflow, why in (("Settings", "no workflow"), ("resume", "holds no run")):
        with pytest.raises(InvalidInput, match=why):
            await launch(workflow, out="out")


def test_each_line_is_read_once_and_only_when_it_is_whole(tmp_path, monkeypatch):
    path, tail = record(tmp_path, *(Note(text=f"é{n}") for n in range(3))), JournalTail()
    data, decoded, decode = path.read_bytes(), [], journals._decode
    monkeypatch.setattr(journals, "_decode", lambda text: decoded.append(text) or decode(text))
    for size in range(len(data) + 1):
        path.write_bytes(data[:size])
        tail.read(path)
        assert len(tail.entries) == max(0, data[:size].count(b"\n") - 1)
    assert len(decoded) == 3

    path.unlink()
    tail.read(record(tmp_path, *[Note(text="another run")] * 5))
    assert [entry.message.text for entry in tail.entries] == ["another run"] * 5


def test_an_update_is_followed_into_its_project(tmp_path):
    record(tmp_path / "shop", ended("failed"))
    record(tmp_path / "shop.update", Note(text="at work"))
    watch = Watch(tmp_path / "shop.update")
    assert watch.state().phase == "stopped"
    record(tmp_path / "shop.update", ended("passed"))
    move_run(Workspace(tmp_path / "shop.update"), tmp_path / "shop")
    assert (watch.state().folder.name, watch.state().result.status) == ("shop", "passed")


def test_a_root_lists_its_runs_and_lets_no_path_out(tmp_path):
    (tmp_path / "root").mkdir()
    root = Root(tmp_path / "root")
    record(tmp_path / "outside", ended("passed"))
    record(root.path("a/b"), ended("review"))
    record(root.fresh("verify"), ended("budget"))
    record(root.path("damaged")).write_text("nonsense\n")
    root.path("link").symlink_to(tmp_path / "outside")
    root.path("loop").symlink_to("loop")
    root.path("c").mkdir()
    root.path("c/.greensand").symlink_to(tmp_path / "outside/.greensand")

    def listed():
        return [(root.name(run.folder), run.phase) for run in root.runs()]

    assert listed() == [(".greensand/runs/verify-1", "stopped"), ("a/b", "waiting")]
    record(root.path("a/b"), ended("passed"))
    shutil.rmtree(root.path(".greensand"))
    assert listed() == [("a/b", "finished")]
    for name in ("..", "link", "link/new", "new/../../outside", tmp_path, "loop", "a\0", "x" * 300):
        with pytest.raises(InvalidInput):
            root.path(name)
    with pytest.raises(InvalidInput, match="leads outside"):
        root.watch("c")
    assert root.name(tmp_path / "root/a/../new") == "new"
