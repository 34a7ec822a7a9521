"""The manual's commands and code run, against a real engine and a scripted model."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer

from greensand.cli.main import app
from greensand.evals import Solution
from greensand.evals.running.strategies.graph import parse_graph
from greensand.orchestrator.inputs.settings import load_settings
from tests.cli.team import RIGHT, TESTS, WRONG, team
from tests.evals.kit import write_files

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need a download, a model that can write any project, an engine of their own, or minutes.
ONLY_PARSED = ("eval ", "tune ", "research ", "serve", "image build", "clean", "--idea", " even")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text("utf-8"))


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line for line in lines if line.startswith(("greensand ", "git "))]


def pages_with(find):
    return pytest.mark.parametrize("page", list(filter(find, PAGES)), ids=lambda page: page.name)


def script(request):
    """The scripted team, which here is right at once, and can also mend `my-project`."""
    if request.step.endswith("/look"):
        return '{"read": ["doubling.py"]}'
    if request.step.startswith("product_manager") and "SQLite" in request.prompt:
        reply = json.loads(team(request))
        reply["requirements"][0]["quotes"].append("Keep the tasks in SQLite")
        return json.dumps(reply)
    if request.step.startswith("product_manager/revision"):
        return json.dumps({"background": re.findall(r"New §(\d+)", request.prompt)})
    if request.step.startswith("privacy"):
        return '{"objections": []}'
    if request.step.startswith("engineer"):
        return f"doubling.py\n```python\n{RIGHT}```\nDONE"
    return team(request)


@pytest.fixture
def folder(model, monkeypatch):
    """What the manual's examples take for granted."""
    model.script = script
    price = {model.settings()["model"]: {"input": 1, "output": 1}}
    monkeypatch.setenv("GREENSAND_PRICES", json.dumps(price))
    monkeypatch.setattr("sys.path", list(sys.path))
    old_test = "from doubling import double\n\n\ndef test_two():\n    assert double(2) == 4\n"
    files = {"my-project/doubling.py": WRONG, "my-project/tests/test_old.py": old_test}
    write_files(".", files | {"acceptance/test_mine.py": TESTS})
    Path("change.md").write_text(Path("spec.md").read_text())
    Path("examples").symlink_to(ROOT / "examples")


def parse(words):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    command.make_context("greensand", words)


@pages_with(commands)
def test_commands(page, folder, greensand, monkeypatch):
    for number, line in enumerate(commands(page)):
        program, *words = shlex.split(line.replace("$PWD", str(Path.cwd())), comments=True)
        if program == "git":
            subprocess.run([program, *words], check=True)
        elif any(sign in line for sign in ONLY_PARSED):
            parse(words)
        elif words[0] == "replay" and page.name != "README.md":
            parse(words)  # It is the README's line again, and the slowest.
        else:
            if "-o" in words and Path(out := words[words.index("-o") + 1]).exists():
                Path(out).rename(f"earlier-{number}")
            if words[0] == "resume" and ("--changes" in words or not Path("out").exists()):
                if Path("out").exists():
                    Path("out").rename(f"earlier-{number}")
                greensand("build", "spec.md", "-o", "out", *["--review"] * ("--changes" in words))
            if words[0] == "update" and not Path(words[1]).exists():
                greensand("build", "spec.md", "-o", words[1])
            if "--service" in words:  # So that it shares the image of the services' own tests.
                words += ["--service", "browser"]
            if words[0] == "verify":
                Path("my-project/doubling.py").write_text(RIGHT)
            if words[:2] == ["check", "."]:
                monkeypatch.chdir("my-project")
            ran = greensand(*words)
            assert ran.code == (6 if {"resume", "--changes"} <= set(words) else 0), (line, ran)
            assert "ended differently" not in ran.out


@pages_with(lambda page: blocks(page, "python"))
def test_code(page, folder, capsys):
    names = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(code, names)
    if page.name == "evals.md":  # It defines a strategy and prints nothing.
        solution = names["solve"](SimpleNamespace(task=SimpleNamespace(paths=["calc.py"])))
        assert solution == Solution(files={"calc.py": ""}, green=False)
        return
    printed = {"sandbox.md": "1 100.0", "extending.md": "passed Every gate passed."}
    assert printed[page.name] in capsys.readouterr().out


def test_the_role_and_the_strategy_plug_in(folder, greensand, model):
    extending, evals = ROOT / "docs/extending.md", ROOT / "docs/evals.md"
    Path("house.py").write_text(blocks(extending, "python")[-1])
    with Path("greensand.toml").open("a") as settings:
        settings.write("\n" + blocks(extending, "toml")[-1])
    gate = greensand("build", "spec.md", "-o", "out", "--json").json["gates"][-1]
    assert (gate["name"], gate["passed"], model.requests[-1].step) == (
        "privacy",
        True,
        "privacy/review-1/1",
    )

    Path("mine.py").write_text(blocks(evals, "python")[0])
    options = ("--task", "calc", "--strategy", "mine:solve", "-o", "runs", "--json")
    assert greensand("eval", "run", "starter", *options).json["outcomes"] == {"no_solution": 1}


@pages_with(lambda page: blocks(page, "toml"))
def test_settings(page, monkeypatch):
    monkeypatch.delenv("GREENSAND_SANDBOX__AHEAD")
    for text in blocks(page, "toml"):
        if page.name == "graphs.md":
            assert parse_graph(text).formula() == "test(vote(sample(count=4)), prompt)"
            continue
        Path("greensand.toml").write_text(text)
        assert load_settings().model_fields_set == tomllib.loads(text).keys() - {"format"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link
