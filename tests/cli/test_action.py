"""The example workflow and the action, with their shell steps run as a runner would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.cli.team import WRONG
from tests.evals.kit import write_files

ROOT = Path(__file__).parents[2]
WORKFLOW = ROOT / "examples" / "workflow.yml"


def run_step(steps, step_id, **variables):
    """Returns the finished process and the step's outputs."""
    script = next(step["run"] for step in steps if step.get("id") == step_id)
    outputs = Path("outputs").absolute()
    outputs.write_text("")
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
        env={**os.environ, "GITHUB_OUTPUT": str(outputs), **variables},
        capture_output=True,
        text=True,
    )
    return done, dict(line.split("=", 1) for line in outputs.read_text().splitlines())


def git(*words):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *who, *words], text=True).strip()


def commit(specs):
    write_files("specs", specs)
    git("add", "-A")
    git("commit", "-qm", "change")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_passes_actionlint_against_the_actions_inputs():
    Path(".git").mkdir()
    Path(".github/workflows").mkdir(parents=True)
    Path("action").mkdir()
    shutil.copy(ROOT / "action.yml", "action")
    for example in ROOT.glob("examples/*.yml"):
        local = example.read_text().replace("YOUR_ORG/greensand@main", "./action")
        Path(".github/workflows", example.name).write_text(local)
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_workflow_lists_each_changed_spec_once(tmp_path_factory):
    git("init", "-q")
    before = ["same.md", "same/a.md", "changed.md", "gone.md", "gone/a.md", "old/a.md"]
    before += ["less/a.md", "less/b.md", "both.md", "both/api.yaml"]
    commit({name: name for name in before})
    git("rm", "-qr", "specs/gone.md", "specs/gone", "specs/less/b.md")
    git("mv", "specs/old", "specs/new")
    after = ["changed.md", "café $(list).md", "notes.txt", "README.md", ".hidden/a.md"]
    after += ["shop/a.md", "shop/deep/b.md", "shop/data.csv", "both/api.yaml"]
    commit(dict.fromkeys(after, "new"))
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["changed"]["steps"]
    done, outputs = run_step(steps, "list", RUNNER_TEMP=str(tmp_path_factory.mktemp("runner")))
    assert [tuple(spec.values()) for spec in json.loads(outputs["specs"])] == [
        ("specs/both.md\nspecs/both/", "projects/both", "both"),
        ("specs/café $(list).md", "projects/café $(list)", "caf-list-"),
        ("specs/changed.md", "projects/changed", "changed"),
        ("specs/less/", "projects/less", "less"),
        ("specs/new/", "projects/new", "new"),
        ("specs/shop/", "projects/shop", "shop"),
    ], done.stderr


def test_the_workflow_skips_a_fork_and_says_why():
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["changed"]["steps"]
    done, outputs = run_step(steps, "list", NO_SECRETS="true", GITHUB_STEP_SUMMARY="summary.md")
    assert (done.returncode, outputs) == (0, {"specs": "[]"})
    assert done.stdout.startswith("::notice::No spec was built")
    assert "from a fork" in Path("summary.md").read_text()


def test_the_action_builds_a_spec_whatever_its_name_then_updates_and_verifies_a_change(model):
    def act(**inputs):
        return run_step(
            yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"],
            "build",
            RUNNER_TEMP=str(Path("temp").absolute()),
            GITHUB_STEP_SUMMARY="summary.md",
            **{f"INPUT_{name.upper()}": value for name, value in inputs.items()},
        )

    Path("spec.md").rename("-a $(spec).md")
    Path("temp").mkdir()
    Path("temp/greensand").symlink_to(sys.prefix)
    Path("more").mkdir()
    Path("more/notes.md").write_text("# Notes\n")
    inputs = {"spec": "-a $(spec).md\nmore/\n", "update": "my out", "git": "true"}
    done, outputs = act(**inputs, max_time="9 minutes", max_cost="")
    assert (done.returncode, outputs["status"]) == (0, "passed"), done.stderr
    assert json.loads(Path(outputs["result"]).read_text())["out"] == outputs["folder"] == "my out"
    assert outputs["branch"] == git("-C", "my out", "branch", "--show-current") != ""
    assert "greensand: Passed" in Path("summary.md").read_text()

    paid = len(model.requests)
    done, outputs = act(**inputs)
    assert (done.returncode, outputs["folder"], len(model.requests)) == (0, "my out", paid)
    assert json.loads(Path(outputs["result"]).read_text())["workflow"] == "update"

    shutil.copytree("my out", "change", ignore=shutil.ignore_patterns(".g*", "tests"))
    Path("change/doubling.py").write_text(WRONG)
    done, outputs = act(spec="change/docs/spec.md", out="verdict", project="change", base="my out")
    assert (done.returncode, outputs["status"], len(model.requests)) == (1, "failed", paid)
    assert "0 of 1 criteri" in Path("summary.md").read_text()
