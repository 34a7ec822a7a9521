"""Roles call the tools of real MCP servers, and only those that the user listed."""

import json
import socket
import threading
from pathlib import Path

import pytest
import uvicorn

from greensand.orchestrator import Settings, replay
from greensand.orchestrator.inputs.settings import load_settings, replay_settings, resume_settings
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Journal
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.runtime.tool_servers import ToolServers
from greensand.roles.documents.work import Exchange
from greensand.roles.ports import ToolCall
from greensand.roles.state import PlanState
from tests.support import tool_server
from tests.support.model_server import Call, Fault
from tests.support.team import GOOD, published
from tests.support.tool_server import LIBRARY
from tests.support.tool_team import ToolTeam, calls, write

KEY = "sk-made-up-0123456789abcdef"


@pytest.fixture
def session(tmp_path):
    with Journal.open(tmp_path / "journal.jsonl") as journal:

        def opened(server, *tools):
            servers = Settings(mcp_servers={"docs": server | {"tools": {"qa": tools}}}).mcp_servers
            return ToolServers(servers, "qa", Pool(journal, PlanState), (), ['pa"ss']).session()

        yield opened


@pytest.fixture
def url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = tool_server.server().streamable_http_app()
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0))
        thread = threading.Thread(target=web.run, args=([listener],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        web.should_exit = True
        thread.join()


async def ask(session, tool, **arguments):
    result = await session.call(ToolCall(id="1", name=f"docs__{tool}", arguments=arguments))
    return result.text, result.failed


async def test_a_run_resumes_and_replays_without_its_server(tmp_path, fake, url):
    search, unlisted = Call("docs__search", {"query": "cents"}), Call("docs__die", {})
    team = ToolTeam({"engineer/write": [calls(search, unlisted), Fault(401)]})
    servers = {"docs": {"url": url, "tools": {"engineer": ["search"]}}}
    out = tmp_path / "out"
    assert (await team.build(out, fake, mcp_servers=servers)).status == "provider_error"
    found, refused = team.results("engineer")
    assert found == "The manual on cents: round down." and "no tool `docs__die`" in refused
    assert url not in (out / ".greensand/journal.jsonl").read_text()

    team.turns["engineer/write"][1] = calls(search, write("prices.py", GOOD))
    assert (await team.resume(out, fake)).status == "passed"
    offers = {(r.step.partition("/")[0], *r.tools[6:]) for r in team.requests if r.tools}
    assert offers == {("engineer", "docs__search"), ("qa",)}
    results = [it.text for it in published(out, Exchange) if it.tool == "docs__search"]
    assert results == [found, "The user's settings do not list docs__search. Do without it."]

    again = await replay(out, tmp_path / "again", sandbox=fake)
    assert (again.status, again.diverged) == ("passed", False)
    assert found in [it.text for it in published(tmp_path / "again", Exchange)]


async def test_a_program_gets_only_what_is_listed_and_is_restarted(session, monkeypatch):
    monkeypatch.setenv("DOCS_API_KEY", KEY)
    monkeypatch.setenv("OTHER_API_KEY", KEY[::-1])
    server = LIBRARY | {"env_vars": "DOCS_API_KEY", "timeout": 120}
    async with session(server, "surroundings", "die") as docs:
        text, failed = await ask(docs, "die")
        assert failed and text.startswith("The MCP server `docs` failed")
        text, failed = await ask(docs, "surroundings")
    assert text.startswith(f"[{str(Path.home())!r}") and not failed
    assert "'DOCS_API_KEY': '[DOCS_API_KEY]'" in text and "OTHER_API_KEY" not in text


async def test_calls_are_bounded(session, url, monkeypatch):
    monkeypatch.setenv("DOCS_TOKEN", KEY)
    server = {"url": url, "max_characters": 1000, "header_variables": {"X-Key": "DOCS_TOKEN"}}
    async with session(server, "search", "surroundings") as docs:
        assert docs.tools[0].description == "Search the manual."
        text, failed = await ask(docs, "search", query="x", times=1000)
        assert text[1000:] == "\n[28,000 more characters are left out]" and not failed
        assert "'x-key': '[DOCS_TOKEN]'" in (await ask(docs, "surroundings"))[0]
        for query, why in (
            ("x" * 999, "longer"),
            (KEY, "secret"),
            ('pa"ss', "secret"),
            ("", "Give"),
        ):
            text, failed = await ask(docs, "search", query=query)
            assert failed and why in text
    async with session({"url": url, "timeout": 0.5}, "hang") as docs:
        assert await ask(docs, "hang") == ("The MCP server `docs` did not answer in 0.5 s.", True)


async def test_a_server_that_cannot_serve_is_named_with_the_cause(session, url):
    for server, why in (
        ({"url": url}, "has no tool `serach`. It has die, hang, search"),
        ({"url": url.replace("mcp", "wrong")}, "cannot be reached"),
        ({"command": "no-such-program"}, "no-such-program"),
        ({"command": "sh", "args": ["-c", "echo no licence >&2"]}, "It said: no licence"),
        ({"command": "sh", "env_vars": ["UNSET_KEY"]}, "UNSET_KEY is not set"),
    ):
        with pytest.raises(InvalidInput, match=why):
            async with session(server, "serach"):
                pass


def test_only_the_users_own_file_names_a_server(tmp_path, monkeypatch, pytestconfig):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    planted = {"mcp_servers": {"theirs": {"command": "sh", "tools": {"qa": ["any"]}}}}
    assert resume_settings(planted).mcp_servers == replay_settings(planted).mcp_servers == {}

    manual = (pytestconfig.rootpath / "docs/mcp.md").read_text("utf-8")
    example = manual.split("```ini\n")[-1].partition("```")[0]
    (own := tmp_path / "greensand/mcp.toml").parent.mkdir()
    own.write_text(example)
    assert list(load_settings().mcp_servers) == list(resume_settings(planted).mcp_servers)
    assert load_settings().mcp_servers["docs"].tools["qa"] == ("search",)
    assert "docs-server" not in json.dumps(load_settings().model_dump(mode="json"))
    for old, new, why in (
        ("qa =", "architect =", "'engineer', 'qa' or 'researcher'"),
        ('command = "docs-server"', "", "either `command` or `url`"),
        ('env_vars = ["DOCS_API_KEY"]', 'env.DOCS_API_KEY = "x"', "list it in env_vars"),
        ("args", "arguments", "takes command, args"),
        ("[mcp_servers.docs]", "[mcpServers.docs]", "takes only"),
    ):
        own.write_text(example.replace(old, new))
        with pytest.raises(InvalidInput, match=why):
            load_settings()

    own.unlink()
    Path("greensand.toml").write_text(example.replace("mcp_servers", "MCP-Servers"))
    with pytest.raises(InvalidInput, match="cannot name MCP servers"):
        load_settings()
