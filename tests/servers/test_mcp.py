"""The official clients drive `greensand mcp`, with a real engine and a scripted model."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult

from greensand import orchestrator
from greensand.orchestrator import Result, Root, Settings
from greensand.orchestrator.inputs.ceilings import for_resume
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.stages.result import Breach, TracedCriterion
from greensand.roles.documents.verdicts import Failure
from greensand.servers.mcp.replies import of_verdict
from greensand.servers.mcp.server import make_server
from tests.evals.kit import write_files
from tests.orchestrator.test_verify import LOOKING
from tests.support.model_server import ModelServer
from tests.support.team import BUGGY, QUICK, REQUIREMENTS, SPEC, TESTS, Team

COMMAND = [sys.executable, "-m", "greensand.cli", "mcp"]
NO_ENGINE = {"engine": "unix:///nowhere/docker.sock"}


@pytest.fixture
def root(tmp_path, monkeypatch):
    """As in an editor, the root is the project."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    write_files(tmp_path / "shop", {"prices.py": BUGGY, "spec.md": SPEC})
    monkeypatch.chdir(tmp_path)
    return tmp_path / "shop"


def reading(call_tool):
    async def call(tool, **arguments):
        result = await call_tool(tool, arguments)
        text = result.content[0].text
        if result.is_error:
            raise InvalidInput(text)
        assert json.loads(text) == result.structured_content
        return result.structured_content

    return call


@asynccontextmanager
async def python_client(root):
    program, *args = *COMMAND, "--root", str(root)
    async with Client(StdioServerParameters(command=program, args=args, env=os.environ)) as client:
        yield reading(client.call_tool)


@asynccontextmanager
async def typescript_client(root):
    """The driver and the SDK are no project's code, so they run here."""
    if not (driver := root.parent / "driver/drive.mjs").exists():
        driver.parent.mkdir()
        shutil.copy(Path(__file__).with_name("drive_mcp.mjs"), driver)
        install = ["npm", "install", "--silent", "--prefer-offline", "--ignore-scripts"]
        package = ["--no-audit", "--prefix", driver.parent, "@modelcontextprotocol/sdk@1.32.3"]
        subprocess.run([*install, *package], check=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    node = await asyncio.create_subprocess_exec("node", driver, *COMMAND, "--root", root, **pipes)

    async def call_tool(name, arguments):
        node.stdin.write(json.dumps({"name": name, "arguments": arguments}).encode() + b"\n")
        return CallToolResult.model_validate_json(await node.stdout.readline())

    try:
        yield reading(call_tool)
    finally:
        node.stdin.close()
        await node.wait()
    assert node.returncode == 0


@asynccontextmanager
async def in_process(root, **settings):
    async with Client(make_server(Root(root), Settings(**settings))) as client:
        yield reading(client.call_tool)


@pytest.fixture
def model(engine, monkeypatch):
    """The user's model. Its product manager answers only once it is `released`."""
    asked, released = threading.Event(), threading.Event()

    def requirements(_):
        asked.set()
        released.wait()
        return REQUIREMENTS

    with ModelServer(Team(LOOKING | {"product_manager/requirements": requirements})) as server:
        settings = server.settings() | {"context_window": "100000", "sandbox__ahead": "0"}
        settings["safeguards"] = json.dumps(QUICK | {"proofs": True})
        for name, value in settings.items():
            monkeypatch.setenv(f"GREENSAND_{name.upper()}", value)
        server.asked, server.released = asked, released
        yield server
        released.set()


async def checks(call, root):
    write_files(root / "tried", {"prices.py": BUGGY, "test_prices.py": TESTS})
    checked = await call("check", project="tried")
    assert (checked["status"], checked["measures"]["tests"]) == ("failed", "3 passed, 2 failed")
    assert checked["failures"][0]["tests"][0] == "test_prices.py::test_r2_tenth"
    shutil.rmtree(root / "tried")


async def ends_with_the_bug_found(call, root):
    while (state := await call("status", wait=50))["phase"] == "running":
        pass
    assert (state["workflow"], state["phase"]) == ("verify", "finished")
    assert list(state["result"])[:3] == ["status", "summary", "failed_criteria"]
    [failed] = state["result"]["failed_criteria"]
    assert failed["id"] == "R2.1" and failed["test"].endswith("test_r2_tenth")
    assert (failed["expected"], failed["got"]) == ("180", "220")
    assert "def test_r2_tenth" in (root / state["files"]["patch"]).read_text()
    assert sorted(path.name for path in root.iterdir()) == [".greensand", "prices.py", "spec.md"]
    return state


async def cancelled(call, run):
    while (state := await call("cancel", run=run))["phase"] == "running":
        pass
    assert state["phase"] == "stopped"
    return state


async def test_the_python_client_and_a_run_that_outlives_its_server(root, model):
    async with python_client(root) as call:
        await checks(call, root)
        run = (await call("verify", spec=["spec.md"]))["run"]
        assert await asyncio.to_thread(model.asked.wait, 600)
        state = await call("status", run=run, wait=0.2)
        assert state["phase"] == "running" and "product_manager" in state["progress"][-1]
        assert (await cancelled(call, run))["result"]["status"] == "interrupted"
        await call("resume", run=run)
    model.released.set()
    async with in_process(root, sandbox=NO_ENGINE) as call:
        assert (await ends_with_the_bug_found(call, root))["run"] == run


@pytest.mark.skipif(not shutil.which("npm"), reason="It needs Node.")
async def test_the_typescript_client(root, model):
    async with typescript_client(root) as call:
        await checks(call, root)
        first = (await call("verify", spec="spec.md"))["run"]
        await cancelled(call, first)
        model.released.set()
        await call("verify", spec="spec.md")
        assert (await ends_with_the_bug_found(call, root))["other_runs"] == {first: "stopped"}


async def test_each_command_gets_a_new_container_with_no_network(root, engine):
    async with in_process(root, check_timeout=100, sandbox={"ahead": 1}) as call:
        script = {
            "try.py": "from prices import total\nprint(total([1, 2]))\nopen('/tmp/left', 'w')"
        }
        line = "python try.py; rm prices.py"
        ran = await call("run", command=line, project=".", files=script, timeout=10**6)
        assert (ran["exit_code"], ran["output"]) == (0, "3") and (root / "prices.py").exists()
        assert ran["notes"][0] == "check_timeout is cut to the server's 100."
        ran = await call("run", command="ls -A . /sys/class/net; test -e /tmp/left")
        assert (ran["exit_code"], ran["output"].split()) == (1, [".:", "/sys/class/net:", "lo"])
        assert "limit" in await call("run", command="sleep 600", timeout=0.1)
        with pytest.raises(InvalidInput, match=r"\.\./out"):
            await call("run", command="true", files={"../out": ""})


async def test_no_path_leaves_the_root_and_mistakes_are_explained(root):
    write_files(root.parent, {"private/spec.md": "Something private."})
    for name in ("link", "old.update"):
        (root / name).symlink_to(root.parent / "private")
    (root / "linking.md").write_text("See [this](link/spec.md).")
    async with in_process(root, sandbox=NO_ENGINE) as call:
        for tool, arguments, why in (
            ("check", {"project": "link"}, "leads outside"),
            ("run", {"project": "..", "command": "ls"}, "leads outside"),
            ("build", {"spec": "link/spec.md", "out": "new"}, "leads outside"),
            ("build", {"spec": "linking.md", "out": "new"}, "outside"),
            ("build", {"spec": "spec.md", "out": "link/new"}, "leads outside"),
            ("verify", {"spec": "spec.md", "project": str(root.parent)}, "leads outside"),
            ("update", {"project": "old"}, "leads outside"),
            ("status", {"run": "link"}, "leads outside"),
            ("build", {"out": "new"}, "either"),
            ("verify", {"spec": "-"}, "does not exist"),
            ("status", {}, "no run yet"),
            ("cancel", {"run": "new"}, "holds no run"),
            ("resume", {"run": "new"}, "holds no run"),
            ("check", {}, "nowhere/docker.sock"),
        ):
            with pytest.raises(InvalidInput, match=why):
                await call(tool, **arguments)
    assert not (root / ".greensand").exists()


async def test_questions_and_an_update_within_the_servers_ceilings(root, fake, monkeypatch):
    """In this process, so that the runs can have the fake sandbox."""
    launched = []

    async def launch(workflow, **arguments):
        launched.append(arguments)
        return Path((await getattr(orchestrator, workflow)(**arguments, sandbox=fake)).out)

    monkeypatch.setattr(orchestrator, "launch", launch)
    question = {"units": ["1"], "question": "Is an empty list an error?", "default": "No."}
    team = Team({"product_manager/requirements": REQUIREMENTS | {"questions": [question]}})
    with ModelServer(team) as model:
        settings = team.settings(model, max_tokens=900_000, sandbox=NO_ENGINE)
        async with in_process(root, **dict(settings)) as call:
            started = await call("build", text=SPEC, out="new", max_tokens=10**9, max_time=600)
            assert started["notes"] == ["max_tokens is cut to the server's 900,000."]
            given = launched[0]["settings"]
            assert (given.max_tokens, given.max_time) == (900_000, 600)
            state = await call("status", run="new")
            assert (state["phase"], state["questions"][0]["default"]) == ("waiting", "No.")
            with pytest.raises(InvalidInput, match="These do: 1"):
                await call("resume", run="new", answers={"7": ""})
            await call("resume", run="new", answers={"1": ""})
            assert (await call("status"))["result"]["status"] == "passed"

            assert (await call("update", project="new"))["run"] == "new"
            state = await call("status", run="new")
            assert (state["workflow"], state["result"]["status"]) == ("update", "passed")


def test_a_stored_run_gets_no_more_than_the_server_has(root):
    server = Settings(max_cost=2, max_time=600)
    budgets, notes = for_resume(server, {"max_time": 9000, "max_rounds": 1}, {"max_tokens": 5})
    assert budgets == {"max_cost": 2, "max_time": 600, "max_tokens": 5} and len(notes) == 1
    assert for_resume(server, {"max_cost": 1, "max_time": 1}, {}) == ({}, [])
    for stored in (
        {"team": {"roles": ["theirs:Role"]}},
        {"api_base": "http://127.0.0.1:9"},
        {"sandbox": {"memory_mb": 99_999}},
    ):
        with pytest.raises(InvalidInput, match="than the server"):
            for_resume(server, stored, {})


def test_a_large_verdict_stays_short():
    long = "\ud800" + "word " * 10_000
    criteria = [
        TracedCriterion(id=f"R{n}.1", text=long, state=state, breach=Breach(words=long, got=long))
        for n, state in enumerate(["proved", "unproved", "failed"] * 100)
    ]
    failures = [Failure(summary=long, detail=long)] * 100
    result = Result(status="failed", reason=long, criteria=criteria, failures=failures, tests={})
    reply = of_verdict(result)
    assert len(reply.model_dump_json()) < 40_000 and reply.failed_criteria[0].id == "R2.1"
    assert reply.left_out == {"failed_criteria": 92, "failures": 92, "unproved_criteria": 92}
