"""How the pages put a run's state for someone who does not use a terminal."""

import re
import time
from typing import NamedTuple

from markupsafe import Markup, escape

from greensand.orchestrator import Result, RunState
from greensand.orchestrator.reports.wording import HEADLINES
from greensand.orchestrator.runtime.phrases import count

JOBS = {
    "product_manager": "Turns your words into criteria",
    "architect": "Designs the project",
    "project_manager": "Shares out the work",
    "engineer": "Writes the code",
    "qa": "Writes tests, without seeing the code",
    "inspector": "Plants faults, to try the tests",
    "reviewer": "Reads the code",
    "lead": "Splits the question into parts",
    "researcher": "Searches and reads the sources",
    "analyst": "Computes figures and charts",
    "writer": "Writes the report",
    "checker": "Holds each claim to its evidence",
}
KINDS = {"update": "Change", "verify_and_fix": "Verify and fix"}
CEILINGS = {
    "max_cost": "New ceiling in dollars",
    "max_tokens": "New ceiling in tokens",
    "max_time": "New time limit",
    "max_rounds": "Most fix rounds",
}


class Headline(NamedTuple):
    text: str
    tone: str


def headline(state: RunState) -> Headline:
    if not (result := state.result):
        return Headline("Working" if state.entries else "Starting", "busy")
    if result.status == "review":
        return Headline("Needs your answers" if result.waiting else "Needs your approval", "open")
    tone = {"passed": "good", "failed": "bad", "invalid": "bad"}.get(result.status, "open")
    return Headline("Stopped" if result.status == "interrupted" else HEADLINES[result.status], tone)


def raised(result: Result) -> dict[str, str]:
    """The ceilings with which the run could go on."""
    found = re.findall(r" --max-(cost|tokens|time|rounds) ([\w.]+)$", result.next_step)
    return {f"max_{name}": value for name, value in found}


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "just now"


def prose(text: str) -> Markup:
    """Text, of which only what stands between backticks is marked up."""
    escaped = str(escape(text))  # Into a Markup, `re.sub` would put the tags escaped.
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escaped))
