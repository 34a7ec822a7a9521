"""The command line itself, and the commands that need no engine."""

import io
import os
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from greensand.cli.main import app
from tests.support.recorded_run import record_run

ROOT = Path(__file__).parents[2]
RESULT_FIELDS = {"format", "status", "reason", "gates", "tests", "coverage", "lint", "mutants"}


@pytest.fixture(autouse=True)
def _spec():
    Path("spec.md").write_text("Double it.\n\n>>> double(2)\n4\n")


def commands(command=None, path=()):
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        return {path: command}
    found = (commands(inner, (*path, name)) for name, inner in command.commands.items())
    return {words: leaf for group in found for words, leaf in group.items()}


def test_help_imports_nothing_slow():
    code = "import sys, greensand.cli.main as m; m.run(['build', '-h']); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Examples:" in ran.stdout
    modules = set(ran.stdout.splitlines()[-1].split())
    assert "typer" in modules
    assert not {"pydantic", "litellm", "docker", "asyncio", "rich.console"} & modules


def test_version(greensand):
    assert greensand("--version").out == f"greensand {version('greensand')}\n"


def test_no_arguments_shows_the_help(greensand):
    assert "Commands:" in greensand().out


def test_the_shell_completes_commands(greensand, monkeypatch, capsys):
    monkeypatch.setenv("_GREENSAND_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "greensand re")
    monkeypatch.setenv("COMP_CWORD", "1")
    with pytest.raises(SystemExit):
        greensand()
    assert capsys.readouterr().out.split() == ["research", "resume", "replay", "report"]


def test_every_command_takes_json_unless_its_output_is_another_programs():
    without = [p for p, c in commands().items() if ["--json"] not in [o.opts for o in c.params]]
    assert without == [("run",), ("mcp",), ("serve",)]


def test_the_examples_in_the_help_and_the_manual_are_valid_command_lines():
    known = commands()
    texts = [command.help for command in known.values()]
    texts += [(ROOT / "docs" / page).read_text() for page in ("commands.md", "ci.md")]
    lines = re.findall(r"(?m)^\s*greensand ([a-z].*)", "\n".join(texts).replace("\\\n", ""))
    assert len(lines) > 15
    for line in lines:
        words = shlex.split(re.split(r" [|>#]", line)[0])
        path = next(path for path in known if tuple(words[: len(path)]) == path)
        known[path].make_context(line, words[len(path) :])


def test_the_manual_names_every_option():
    manual = (ROOT / "docs" / "commands.md").read_text()
    ours = [command for path, command in commands().items() if path[0] not in ("eval", "tune")]
    names = {name for c in ours for option in c.params for name in option.opts if name[0] == "-"}
    assert [name for name in names if name not in manual] == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("build -o out", "either SPEC or --idea"),
        ("build spec.md --idea x -o out", "either SPEC or --idea"),
        ("build spec.md", "--out"),
        ("build spec.md -o out --max-token 5", "--max-tokens"),
        ("build spec.md -o out --max-cost much", "--max-cost"),
        ("build spec.md -o out --max-time soon", "20m"),
        ("build spec.md -o out --max-rounds -1", "--max-rounds"),
        ("build spec.md -o out --junit spec.md/junit.xml", "Cannot write"),
        ("build missing.md -o out", "missing.md does not exist"),
        ("build --idea '' -o out", "empty"),
        ("check . --min-coverage 120", "--min-coverage"),
        ("check . --timeout abc", "--timeout"),
        ("check . --mutants -1", "--mutants"),
        ("resume", "DIR"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_and_a_whole_json_object(greensand, line, cause):
    ran = greensand(*shlex.split(line), "--json")
    assert (ran.code, ran.json["status"]) == (2, "invalid")
    assert ran.json.keys() >= RESULT_FIELDS
    assert ("usage" in ran.json) == (not line.startswith("check"))
    assert cause in ran.json["reason"]
    assert cause in ran.err
    assert "Traceback" not in ran.err
    assert not Path("out").exists()


@pytest.mark.parametrize("line", ["bild", "image", "spec missing.md", "report .", "build x -o out"])
def test_without_json_an_error_leaves_stdout_empty(greensand, line):
    ran = greensand(*line.split())
    assert (ran.code, ran.out) == (2, "")
    assert ran.err.startswith("Error: ")


def test_a_misspelt_setting_still_turns_the_ci_files_red(greensand, monkeypatch):
    Path("greensand.toml").write_text("max_tokns = 5")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    assert greensand("build", "spec.md", "-o", "out", "--junit", "ci/junit.xml").code == 2
    assert 'errors="1"' in Path("ci/junit.xml").read_text()
    assert "max_tokens" in Path("summary.md").read_text()


def test_spec_shows_the_text_and_its_examples(greensand, monkeypatch):
    assert "line 3: double(2)  gives  4" in greensand("spec", "spec.md").out
    saved = "Café.\r\n\r\n>>> f()\r\n1\r\n".encode("utf-16")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved)))
    read = greensand("spec", "-", "--json").json
    assert (read["text"], len(read["examples"])) == ("Café.\n\n>>> f()\n1\n", 1)


def test_report_prints_where_the_page_is(greensand):
    assert "out holds no run" in greensand("report", "out").err
    record_run(Path("out"), passed=False)
    ran = greensand("report", "out", "--json")
    assert ran.code == 0
    assert "Failed" in Path(ran.json["report"]).read_text()


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("spec spec.md >&{gone}", 0, ""),
        ("spec spec.md --json >&{gone}", 0, ""),
        ("--help >&{gone}", 0, ""),
        ("spec spec.md >&- 2>&-", 0, ""),
        ("spec missing.md 2>&{gone}", 2, ""),
        ("spec spec.md --json >/dev/full", 2, "Error: Cannot write to stdout: No space left"),
    ],
)
def test_a_stream_that_cannot_be_written_is_no_verdict(line, code, said):
    reader, gone = os.pipe()
    os.close(reader)
    command = f"{shlex.quote(sys.executable)} -m greensand.cli {line.format(gone=gone)}"
    ran = subprocess.run(["bash", "-c", command], pass_fds=[gone], capture_output=True, text=True)
    os.close(gone)
    assert (ran.returncode, ran.stderr[: len(said) or None]) == (code, said)


def test_a_report_that_cannot_be_written_exits_2(greensand):
    record_run(Path("out"))
    Path("out/.greensand/junit.xml").mkdir()
    ran = greensand("report", "out")
    assert (ran.code, ran.err[:19]) == (2, "Error: Cannot write")


def test_every_command_takes_verbose():
    assert all(["-v", "--verbose"] in [o.opts for o in c.params] for c in commands().values())
