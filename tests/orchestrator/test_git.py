"""`--git`, against the real git."""

import os
import subprocess
from pathlib import Path

import pytest

from greensand.orchestrator import Settings, answer, estimate, replay, update
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.stages.delivery.repository import Repository
from greensand.sandbox.files import File, Link
from tests.evals.kit import write_files
from tests.support.changes import BUILD, HALF, TO_HALF
from tests.support.model_server import ModelServer
from tests.support.team import BUGGY, GOOD, REQUIREMENTS, Team, block

BRANCH = "greensand/build-prices"


@pytest.fixture(autouse=True)
def _no_settings_of_the_developers(monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def git(folder, *words):
    return subprocess.check_output(["git", "-C", folder, *words], text=True).strip()


def repository(folder, files, **config):
    write_files(folder, files)
    git(folder, "init", "-qb", "main")
    for key, value in {"user_name": "Ada", "user_email": "ada@example.com", **config}.items():
        git(folder, "config", key.replace("_", "."), value)
    git(folder, "add", "-A")
    git(folder, "commit", "--no-gpg-sign", "-qm", "First")
    return folder


async def test_a_build_outside_any_repository_makes_one(tmp_path, fake):
    title = {"title": "Prices\n\n[skip ci] closes #1", "assumptions": ["Ask @ada, see <b>GH-2"]}
    team, out = Team({"product_manager/requirements": REQUIREMENTS | title}), tmp_path / "out"
    made = (await team.build(out, fake, git=True)).git
    assert made.branch == git(out, "branch", "--show-current") == f"{BRANCH}-skip-ci-closes-1"
    assert git(out, "log", "--format=%an: %s").split("\n") == [
        "greensand: Build Prices skip ci closes 1",
        "greensand: Start",
    ]
    assert "Passed: Every gate passed.\n\nTests: 6 passed" in git(out, "log", "-1", "--format=%b")
    assert git(out, "show", "HEAD:prices.py") == GOOD.strip()
    assert git(out, "status", "--porcelain", "--ignored") == "!! .greensand/"
    text = Path(made.pull_request).read_text()
    assert "| ` Ask @ada, see <b>GH-2 ` |" in text
    assert str(tmp_path) not in text

    assert (await team.resume(out, fake)).git == made
    assert len(git(out, "branch").split("\n")) == 2
    again = await replay(out, tmp_path / "again", sandbox=fake)
    assert (again.status, again.git, (tmp_path / "again/.git").exists()) == ("passed", None, False)


async def test_only_green_is_committed_and_resume_does_it(tmp_path, fake):
    top = repository(tmp_path / "top", {"README": "mine"})
    git(top, "branch", BRANCH)
    git(top, "update-ref", f"refs/remotes/origin/{BRANCH}-2", "HEAD")
    team, out = Team({"engineer/write": block(BUGGY), "engineer/fix": block(GOOD)}), top / "a b"
    failed = await team.build(out, fake, git=True, max_rounds=0)
    assert (failed.status, failed.git, git(top, "branch", "--show-current")) == (
        "failed",
        None,
        "main",
    )

    (top / "README").write_text("staged meanwhile")
    git(top, "add", "README")
    (top / ".git/index.lock").touch()
    locked = await team.resume(out, fake, max_rounds=2)
    assert (locked.status, "index.lock" in locked.reason) == ("failed", True)
    assert (await team.resume(out, fake, git=False)).status == "passed"
    (top / ".git/index.lock").unlink()
    assert (await team.resume(out, fake, git=True)).git.branch == f"{BRANCH}-3"
    assert git(top, "log", "--format=%an %s") == "Ada Build Prices\nAda First"
    assert git(top, "status", "--porcelain") == "M  README"
    assert git(top, "show", "HEAD:a b/prices.py") == GOOD.strip()


@pytest.mark.parametrize("kind", ["empty repository", "ignored folder"])
async def test_the_folder_is_its_own_repository(tmp_path, fake, kind):
    top = repository(tmp_path / "top", {".gitignore": "out/\n" * (kind == "ignored folder")})
    if kind == "empty repository":
        git(top, "init", "-q", "out")
    assert (await Team().build(top / "out", fake, git=True)).git.branch == BRANCH
    assert git(top / "out", "rev-parse", "--show-toplevel") == str(top / "out")
    assert git(top, "branch") == "* main"


async def test_a_change_is_committed_where_it_began_and_touches_no_file(tmp_path, fake):
    files = {"shop/old.py": "X = 1\n", "shop/.gitignore": "*.log\n", "other.txt": "1"}
    top = repository(tmp_path / "top", files)
    began, out = git(top, "rev-parse", "HEAD"), tmp_path / "out"
    steps = {"architect/design/0/look": {"read": []}, "engineer/write": block(GOOD) + "DONE"}
    team = Team(steps | {"qa/change_r1_to_r2$": Team().replies["qa/r1_to_r2$"]})
    await team.build(out, fake, git=True, from_project=top / "shop", review=True)
    (top / "other.txt").write_text("2")
    git(top, "commit", "-qam", "Moved on")
    made = (await team.resume(out, fake, approve=True)).git
    assert git(top, "rev-parse", f"{made.branch}^") == began
    changed = git(top, "diff", "--name-only", began, made.branch).split("\n")
    assert [path for path in changed if "/tests/" not in path] == ["shop/prices.py"]
    assert git(top, "status", "--porcelain", "--branch") == "## main"
    assert not (top / "shop/prices.py").exists()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("new.txt", "has changes: new.txt"),
        ("README", "has changes: README"),
        ("no git", "not on PATH"),
        ("no repository", "git tracks nothing"),
    ],
)
async def test_it_refuses_before_anything_is_spent(tmp_path, fake, monkeypatch, fault, words):
    top, team, more = repository(tmp_path / "top", {"README": "mine"}), Team(), {}
    if fault == "no git":
        monkeypatch.setenv("PATH", str(tmp_path))
    elif fault == "no repository":
        write_files(tmp_path / "loose", {"a.py": "X = 1\n"})
        more = {"from_project": tmp_path / "loose"}
    else:
        (top / fault).write_text("changed")
    result = await team.build(top / "out", fake, git=True, **more)
    assert (result.status, words in result.reason, team.requests) == ("invalid", True, [])
    assert not (top / "out").exists()


def test_no_program_that_the_tree_supplies_is_run(tmp_path):
    top = repository(tmp_path / "top", {"a.txt": "a", ".gitattributes": "*.txt filter=x=y\n"})
    ran, script = tmp_path / "ran", f'#!/bin/sh\necho "$0" >>{tmp_path}/ran\ncat\n'
    hooks = ("pre-commit", "post-commit", "reference-transaction", "post-index-change")
    settings = '[core]\nhooksPath=bin\nfsmonitor=bin/monitor\n[filter "x=y"]\nclean=bin/filter\n'
    settings += "required\n[commit]\ngpgSign\n[gpg]\nprogram=bin/gpg\n"
    files = {f"bin/{name}": script for name in (*hooks, "monitor", "filter", "gpg")}
    files |= {"shared.cfg": settings, "p/HEAD": "ref: refs/heads/x\n", "p/config": settings}
    files |= {"p/objects/a": "", "p/refs/a": ""}
    write_files(top, files)
    for program in (top / "bin").iterdir():
        program.chmod(0o755)
    git(top, "config", "include.path", "../shared.cfg")
    os.utime(top / "a.txt", (1, 1))  # So that status reads it.

    ours = Repository.around(top / "p")
    assert (ours.top, sorted(ours.uncommitted())) == (top, sorted(files))
    changes = {path: File(text.encode(), path[:4] == "bin/") for path, text in files.items()}
    ours.commit(changes, ours.head(), "x", "Message", switch=True)
    assert ours.uncommitted() == []
    with pytest.raises(InvalidInput, match="needs git's filter `x=y`"):
        ours.commit({"secret.txt": File(b"plain")}, ours.head(), "x", "Message", switch=False)
    assert not ran.exists()

    subprocess.run(["git", "-C", top, "commit", "-a", "--allow-empty", "-m", "x"], input=b"")
    assert {"monitor", "filter", "pre-commit"} <= {
        Path(line).name for line in ran.read_text().split()
    }


def test_links_modes_deletions_odd_names_and_line_ends(tmp_path):
    top = repository(tmp_path / "top", {"gone": "1", "sub/.keep": ""}, core_autocrlf="input")
    git(top, "branch", "greensand")
    odd = '-a "b"\n\té'
    changes = {
        "gone": None,
        "link": File(Link(b"run")),
        "run": File(b"a\r\n", True),
        odd: File(b""),
    }
    ours = Repository(top)
    assert ours.commit(changes, ours.head(), "x", "M", switch=False)[0] == "greensand-x"
    tree = git(top, "ls-tree", "-rz", "--format=%(objectmode) %(objectsize)", "greensand-x")
    assert tree.split("\0")[:-1] == ["100644 0", "120000 3", "100755 2", "100644 0"]
    assert git(top, "cat-file", "-t", f"greensand-x:{odd}") == "blob"
    assert ours.commit({}, ours.head(), "y", "M", switch=False) is None
    git(top / "sub", "init", "-q")
    with pytest.raises(InvalidInput, match="sub is a repository of its own"):
        ours.commit({"sub/a": File(b"")}, ours.head(), "y", "M", switch=False)


async def shop_in(top, fake):
    """With the build's journal, as `git add -A` leaves it."""
    await Team(BUILD).build(top / "shop", fake)
    (top / "shop/prices.py").write_text(f"# By hand.\n{GOOD}")
    return repository(top, {"other.txt": "1"}) / "shop"


async def updated(team, shop, fake, out=None, **settings):
    with ModelServer(team) as server:
        chosen = team.settings(server, git=True, **settings)
        return await update(shop, HALF, chosen, out=out, sandbox=fake)


async def test_an_update_is_estimated_asks_and_ends_on_its_branch(tmp_path, fake):
    shop = await shop_in(tmp_path / "top", fake)
    size = estimate(HALF, Settings(tactics="text"), workflow="update", project=shop).tokens
    assert size.likely < estimate(HALF, Settings(tactics="text")).tokens.likely
    assert estimate(None, Settings(), workflow="update", project=shop).tokens.high == 0

    asks = {"questions": [{"units": [4], "question": "And 50?", "default": "50 is allowed."}]}
    team = Team(
        {"product_manager/revision": TO_HALF["product_manager/revision"] | asks}, base=TO_HALF
    )
    out = (await updated(team, shop, fake, review=True, ask=True)).out
    assert answer(out, {1: ""}).estimate is None
    assert size.low / 2 < (await team.resume(out, fake)).estimate.tokens.low < size.high
    made = (await team.resume(out, fake, approve=True)).git
    assert git(shop, "status", "--porcelain", "--branch") == "## greensand/update-prices"
    assert git(shop, "show", "HEAD:./prices.py") == f"# By hand.\n{GOOD.strip()}".replace(
        "<= 100", "<= 50"
    )
    assert "| And 50? | 50 is allowed. (default) |" in git(shop, "show", "HEAD:./docs/spec.md")
    assert git(shop, "ls-files", ".greensand") == ""
    text = Path(made.pull_request).read_text()
    assert "| R2.1 | changed | refuses over 50 |\n| R2.3 | added | 50 is allowed. |" in text

    again = await updated(Team(base={}), shop, fake)
    assert (again.status, git(shop, "rev-parse", "HEAD")) == ("passed", made.commit)
    assert git(shop, "status", "--porcelain") == ""


async def test_an_update_that_is_written_elsewhere_only_adds_its_branch(tmp_path, fake):
    shop = await shop_in(tmp_path / "top", fake)
    made = (await updated(Team(base=TO_HALF), shop, fake, out=tmp_path / "out")).git
    assert "<= 50" in git(shop, "show", f"{made.branch}:./prices.py")
    assert git(shop, "status", "--porcelain", "--branch") == "## main"
