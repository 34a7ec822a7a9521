"""The web page's guard, its refusals, and the ends of a run that need no build to show."""

import re
import socket
from pathlib import Path

import httpx
import pytest

from greensand import orchestrator
from greensand.cli.main import run
from greensand.orchestrator import Root
from greensand.orchestrator.runtime.journal import Journal
from greensand.orchestrator.stages.result import Finished
from greensand.roles.documents.proofs import ProofsSought
from greensand.roles.documents.verdicts import Note
from greensand.servers.web import site as sites
from greensand.servers.web.app import application
from greensand.servers.web.site import Site
from tests.support.recorded_run import record_run

OWN = "http://127.0.0.1:8700"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    record_run(tmp_path / "root/scores")
    record_run(tmp_path / "outside")
    return Site(Root(tmp_path / "root"), 8700)


@pytest.fixture
async def client(site):
    transport, base = httpx.ASGITransport(application(site)), OWN + site.url()
    async with httpx.AsyncClient(transport=transport, base_url=base) as client:
        client.headers["origin"] = OWN
        yield client


@pytest.fixture
def launched(monkeypatch):
    calls = []

    async def launch(workflow, **arguments):
        calls.append({name: value for name, value in arguments.items() if value is not None})

    monkeypatch.setattr(orchestrator, "launch", launch)
    return calls


def end_as(folder, **fields):
    _, result = record_run(folder, passed=False, finished=False)
    with Journal.open(folder / ".greensand/journal.jsonl") as journal:
        journal.append("orchestrator", "end", Finished(result=result.model_copy(update=fields)))


@pytest.mark.parametrize(
    ("method", "path", "headers"),
    [
        ("GET", "/", {}),
        ("GET", "/static/page.js", {}),
        ("GET", "/TOKENx/", {}),
        ("GET", "/%C3%A9/", {}),
        ("GET", "/TOKEN/", {"host": "rebound.test:8700"}),
        ("GET", "/TOKEN/", {"host": "127.0.0.1:8701"}),
        ("GET", "/TOKEN/", {"origin": "http://app.localhost:8700"}),
        ("POST", "/TOKEN/run/stop?at=scores", {}),
        ("POST", "/TOKEN/run/stop?at=scores", {"origin": "null"}),
        ("POST", "/TOKEN/run/stop?at=scores", {"origin": "http://127.0.0.1:8000"}),
    ],
)
async def test_the_guard_refuses_and_gives_no_token_away(site, client, method, path, headers):
    del client.headers["origin"]
    response = await client.request(
        method, OWN + path.replace("TOKEN", site.token), headers=headers
    )
    assert response.status_code == 403 and site.token not in response.text


async def test_the_owner_is_let_in_under_a_policy_and_with_no_cookie(site, client):
    page = await client.get("")
    assert page.status_code == 200 and "set-cookie" not in page.headers
    assert "script-src 'self';" in page.headers["content-security-policy"]
    assert not re.search(r"(src|href)=\"(?!/|#)", page.text)
    assert (await client.post("run/stop?at=scores")).json() == {}
    as_a_preview = await client.get("", headers={"host": "app.localhost:8700"})
    assert as_a_preview.status_code == 502 and site.token not in as_a_preview.text


@pytest.mark.parametrize(
    "path",
    [
        *("run/download?at=../outside", "run/overview?at=link", "run/report?example=.."),
        *("run/overview?at=%00", "run/overview?at=none", "run/overview", "new/none", "none"),
    ],
)
async def test_only_runs_under_the_root_are_shown(site, client, path):
    (site.root.folder / "link").symlink_to(site.root.folder.with_name("outside"))
    response = await client.get(path)
    assert response.status_code == 404 and "Go to your runs" in response.text


async def test_no_secret_is_among_the_files(site, client, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", key := "sk-made-up-0123456789abcdef")
    for name in ("scores/.env", "scores/notes.txt", "../private.txt"):
        (site.root.folder / name).write_text(f"the key is {key}")
    for file in (".env", "../../private.txt"):
        assert "no such file" in (await client.get(f"run/files?at=scores&file={file}")).text
    shown = await client.get("run/files?at=scores&file=notes.txt")
    assert "the key is [SOME_API_KEY]" in shown.text


async def test_a_spent_budget_is_raised_from_the_page(site, client, launched):
    out = site.root.folder / "short"
    end_as(out, status="budget", next_step="greensand resume short --max-cost 2.5")
    assert 'name="max_cost" value="2.5"' in (await client.get("run/overview?at=short")).text
    refused = await client.post("run/resume?at=short", data={"max_cost": "-1"})
    assert "is no ceiling" in refused.json()["error"]
    await client.post("run/resume?at=short", data={"max_cost": "3"})
    assert launched == [{"out": out, "max_cost": "3"}]


async def test_a_package_needs_a_tick(site, client, launched):
    end_as(out := site.root.folder / "asks", status="review", packages=("left-pad", "odd"))
    assert 'name="allow-odd"' in (await client.get("run/overview?at=asks")).text
    await client.post("run/packages?at=asks", data={"allow-odd": "on", "allow-unasked": "on"})
    assert launched == [{"out": out, "allow_packages": ["odd"], "refuse_packages": ["left-pad"]}]


async def test_a_failed_change_is_set_aside_and_not_lost(site, client):
    end_as(site.root.folder / "scores.update")
    assert "Ask for a change" not in (await client.get("run/overview?at=scores")).text
    assert "error" in (await client.post("run/set-aside?at=scores")).json()
    await client.post("run/set-aside?at=scores.update")
    assert "Ask for a change" in (await client.get("run/overview?at=scores")).text
    assert sorted(state.folder.name for state in site.root.runs()) == ["scores", "set-aside-1"]


async def test_activity_is_paged_without_a_gap(site, client):
    with Journal.open(site.root.folder / "scores/.greensand/journal.jsonl") as journal:
        for number in range(100):
            journal.append("orchestrator", "", Note(text=f"Line {number}."))
    first = (await client.get("run/activity?at=scores")).text
    second = (
        await client.get(f"run/activity?at=scores&{re.search(r'before=[0-9]+', first)[0]}")
    ).text
    assert list(map(int, re.findall(r"Line (\d+)\.", first + second))) == [*range(99, -1, -1)]


async def test_an_upload_over_the_limit_is_refused(client):
    files = [("spec", (f"{number}.md", b"x")) for number in range(5001)]
    assert "5,000 files" in (await client.post("new/build/start", files=files)).json()["error"]
    large = await client.post("new/build/start", files={"spec": ("a.md", bytes(53 * 2**20))})
    assert large.status_code == 413


async def test_examples_open_and_stay_as_they_are(site, client, monkeypatch, tmp_path):
    assert "even serve --demo</code>" in (await client.get("run/try?example=even")).text
    assert "as it was recorded" in (await client.post("run/resume?example=todo")).json()["error"]
    monkeypatch.setattr(sites, "_HERE", tmp_path / "site-packages/greensand/servers/web")
    monkeypatch.chdir(Path(__file__).parents[2])
    assert Site(site.root, 8700).examples.folder == site.examples.folder
    monkeypatch.chdir(tmp_path)
    site.examples = Site(site.root, 8700).examples
    assert "in a clone of its repository" in (await client.get("")).text


def test_a_busy_port_and_a_wrong_root_are_explained(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert run(["serve", "--port", port, "--root", str(tmp_path / "new")]) == 2
    assert (tmp_path / "new").is_dir()
    assert "Give --port another" in capsys.readouterr().err
    assert run(["serve", "--root", str(tmp_path / "no/parent")]) == 2
    assert "is not a folder" in capsys.readouterr().err


@pytest.mark.parametrize("passed", [True, False])
async def test_an_app_whose_tests_pass_can_be_tried_during_the_proofs(site, client, passed):
    record_run(folder := site.root.folder / "slow", passed=passed, finished=False)
    with Journal.open(folder / ".greensand/journal.jsonl") as journal:
        journal.append("qa", "qa/plant/1", ProofsSought(criteria=2))
        overview, trying = [await client.get(f"run/{tab}?at=slow") for tab in ("overview", "try")]
    assert "2 to prove" in overview.text
    assert ("The tests have passed" in overview.text) == passed
    assert ("Nothing to try yet" in trying.text) != passed
