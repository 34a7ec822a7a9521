"""Shows a person what a run waits for (questions, the plan or packages), and takes their answer."""

import os
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from greensand import orchestrator
from greensand.cli.output import console, say, styled
from greensand.cli.summary import estimated
from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.inputs.text_files import unix_lines
from greensand.orchestrator.reports import wording
from greensand.orchestrator.stages.result import Result
from greensand.sandbox.text import readable

_DOCUMENTS = ("requirements.md", "design.md")


@dataclass(frozen=True)
class Answer:
    """With no field set, the run takes in the person's edits and asks again."""

    approve: bool = False
    changes: str = ""
    allow_packages: tuple[str, ...] | None = None
    refuse_packages: tuple[str, ...] | None = None


def has_question(result: Result) -> bool:
    """A contradiction also waits for a person, but no answer here would settle it."""
    contradiction = any(ruling.decision == "contradiction" for ruling in result.rulings)
    return result.status == "review" and not contradiction


def ask(out: Path, result: Result) -> Answer | None:
    """None if nobody is there, or the person leaves the decision for later."""
    try:
        if result.waiting:
            return _ask_questions(out, result)
        return _ask_leave(result.packages) if result.packages else _ask_approval(out, result)
    except EOFError:
        say("")
        return None


def is_attended() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty() and not os.environ.get("CI")


def asking(settings: Settings, yes: bool) -> Settings:
    """Questions are put to a person at a terminal, unless `--yes` or a setting decides."""
    ask = not yes and (is_attended() if settings.ask is None else settings.ask)
    return settings.model_copy(update={"ask": ask})


def _ask_questions(out: Path, result: Result) -> Answer | None:
    """Each answer is stored as it is given, so Ctrl-C loses none."""
    if not is_attended():
        return None
    say("The spec leaves something open. Answer in your own words, or press Enter for the default.")
    for question in result.waiting:
        say(f"\n{question.id}. {question.text}", "bold")
        say(f"   Default: {question.default}")
        orchestrator.answer(out, {question.id: _input("   Your answer:")})
    say("")
    return Answer()


def _ask_leave(packages: tuple[str, ...]) -> Answer | None:
    if not is_attended():
        return None
    say("The team asks for a package that is not well known, and that the spec does not name.")
    allowed = tuple(p for p in packages if _input(f"Install {p}? [y/N]").lower() in ("y", "yes"))
    refused = tuple(name for name in packages if name not in allowed)
    return Answer(allow_packages=allowed, refuse_packages=refused)


def _ask_approval(out: Path, result: Result) -> Answer | None:
    beside = out / ".greensand/docs"  # An existing project's own docs are left alone.
    paths = [(beside if beside.is_dir() else out / "docs") / name for name in _DOCUMENTS]
    for path in paths:
        _show(path)
    if left := result.estimate:
        title = "Estimate for the work that is left"
        console(stderr=True).print(estimated(left, title, wrap=sys.stderr.isatty()))
    if not is_attended():
        return None
    say(f"Spent so far: {wording.spend(result.usage)}.", "bold")
    while True:
        match _input("[a]pprove, [e]dit the documents, ask for [c]hanges, or [q]uit?").lower():
            case "a" | "approve":
                return Answer(approve=True)
            case "e" | "edit" if _edit(paths):
                return Answer()
            case "c" | "changes" if changes := _input("What should change?"):
                return Answer(changes=changes)
            case "q" | "quit":
                return None


def _input(question: str) -> str:
    console(stderr=True).print(styled(f"{question} ", "bold cyan"), end="")
    return input().strip()


def _show(path: Path) -> None:
    """As plain text: rendered Markdown would hide words that look like tags."""
    say(f"==> {path}", "bold cyan")
    try:
        text = unix_lines(readable(path.read_bytes()))
    except OSError as error:
        text = f"It cannot be read: {error.strerror}."
    shown = styled(re.sub(r"(?ms)^```mermaid$.*?^```$", "(diagram)", text).strip() + "\n")
    shown.highlight_regex(r"(?m)^#+ .*", "bold")
    console(stderr=True).print(shown)


def _edit(paths: list[Path]) -> bool:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        _input(f"Edit {' and '.join(map(str, paths))}, then press Enter.")
        return True
    # Ctrl-C belongs to the editor while it runs.
    ours = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        # Our stdout may be a pipe that awaits the JSON.
        files = [str(path.absolute()) for path in paths]
        subprocess.run([*shlex.split(editor), *files], stdout=sys.__stderr__, check=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        say(f"The editor `{editor}` failed: {error}. Check $VISUAL and $EDITOR.", "red")
        return False
    finally:
        signal.signal(signal.SIGINT, ours)
    return True
