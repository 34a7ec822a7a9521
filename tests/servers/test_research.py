"""Research from the web page and over MCP. The run is made in this process, to save a second."""

import json

import httpx
import pytest

from greensand import orchestrator
from greensand.orchestrator import Root
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.servers.web.app import application
from greensand.servers.web.readiness import Readiness
from greensand.servers.web.site import Site
from tests.servers.test_mcp import in_process
from tests.support.model_server import ModelServer
from tests.support.research_team import QUESTION, SOURCES, ResearchTeam, write_sources

OWN = "http://127.0.0.1:8700"


@pytest.fixture
def root(tmp_path, monkeypatch, fake):
    async def launch(workflow, **arguments):
        await getattr(orchestrator, workflow)(**arguments, sandbox=fake)
        return arguments["out"]

    async def ready(self):
        pass

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(orchestrator, "launch", launch)
    monkeypatch.setattr(Readiness, "require", ready)
    with ModelServer(ResearchTeam()) as server:
        for name, value in (server.settings(tools=True) | {"context_window": 100_000}).items():
            text = value if isinstance(value, str) else json.dumps(value)
            monkeypatch.setenv(f"GREENSAND_{name.upper()}", text)
        yield write_sources(tmp_path / "root/papers").parent


async def test_over_mcp(root):
    async with in_process(root) as call:
        with pytest.raises(InvalidInput, match="leads outside"):
            await call("research", question=QUESTION, sources=["papers", ".."])
        run = (await call("research", question=QUESTION, sources="papers"))["run"]
        state = await call("status", run=run)
    assert state["result"]["summary"].startswith("4 of 4 claims held")
    assert "fell by 18%" in (root / state["files"]["answer"]).read_text()


async def test_from_the_page(root):
    site = Site(Root(root), 8700)
    files = [("spec", (name, text.encode())) for name, text in SOURCES.items()]
    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(application(site)),
        base_url=OWN + site.url(),
        headers={"origin": OWN},
    ) as client:
        assert "Research it" in (await client.get("new/research")).text
        refused = await client.post("new/research/start", data={"idea": QUESTION})
        assert "nothing to read" in refused.json()["error"]
        started = await client.post("new/research/start", data={"idea": QUESTION}, files=files)
        address = OWN + started.json()["go"]
        overview = (await client.get(address)).text
        (root / "research-did-cycle/report.html").write_text("Planted")
        answer = (await client.get(address.replace("overview", "findings"))).text
    assert "Read the answer" in overview and "unanswerable" in overview and "Try it" not in overview
    assert "<mark>cost £2.4 million</mark>" in answer
