"""Runs a piece of the orchestrator's work in view of the user."""

from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.live import Live

from greensand import orchestrator
from greensand.cli import review, signals
from greensand.cli.live_view import LiveView
from greensand.cli.narration import narrate
from greensand.cli.output import console, say
from greensand.orchestrator.reports.story import outcome
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Entry, read_journal
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.result import Result

Work = Callable[[Callable[[Entry], None]], Coroutine[Any, Any, Result]]


def watched(out: Path, work: Work) -> Result:
    """On a terminal, a live view under the milestones. Elsewhere, plain lines."""
    screen = console(stderr=True)
    live = screen.is_interactive and screen.file.isatty()
    view = LiveView(_earlier(out) if live else ())
    heard = False

    def watch(entry: Entry) -> None:
        nonlocal heard
        view.add(entry)
        if line := narrate(entry, every_call=not live):
            heard = True
            screen.print(line, no_wrap=live, overflow="ellipsis")

    with Live(view, console=screen, transient=True) if live else nullcontext():
        result = signals.run(work(watch))
    if heard:
        screen.print()
    return result


def attend(out: Path, work: Work) -> Result:
    """As `watched`, and a person at the terminal is asked when the run waits for one."""
    result = watched(out, work)
    while review.has_question(result) and (answer := review.ask(out, result)):
        after = _resume(out, answer)
        if after.status == "invalid":
            # An edit that cannot be read is mended in the next turn.
            say(f"Error: {after.reason}", "red")
        else:
            result = after
    # A person who left in the middle has answered some.
    return outcome(_earlier(out)) if result.waiting else result


def _resume(out: Path, answer: review.Answer) -> Result:
    return watched(out, lambda watch: orchestrator.resume(out, on_event=watch, **asdict(answer)))


def _earlier(out: Path) -> list[Entry]:
    """What a resumed run has already spent belongs in the view."""
    try:
        return read_journal(Workspace(out).journal)
    except InvalidInput:
        return []
