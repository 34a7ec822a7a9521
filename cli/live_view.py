"""The live view: who is at work, how the tests stand, and spend against the budget."""

import math
import time
from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from greensand.cli.output import has_unicode, styled
from greensand.orchestrator.reports import wording
from greensand.orchestrator.reports.story import latest
from greensand.orchestrator.runtime.calls import (
    CallActivity,
    CallReserved,
    CallSettled,
    counted_tokens,
    usage_of,
)
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.stages.result import Started
from greensand.roles.documents.verdicts import Checked
from greensand.sandbox.results import TestCounts

_BAR = 24


class LiveView:
    """Drawn from the journal's entries alone, by rich's thread while the run adds to them."""

    def __init__(self, earlier: Iterable[Entry] = ()) -> None:
        self._entries = list(earlier)
        self._heard = time.monotonic()
        self._spinner = Spinner("dots" if has_unicode() else "line", style="cyan")

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)
        self._heard = time.monotonic()

    def __rich__(self) -> RenderableType:
        entries = self._entries.copy()
        started = latest(entries, Started)
        if not started:
            return self._grid([self._spinner, "Starting the sandbox"])
        now = entries[-1].elapsed + time.monotonic() - self._heard
        return Group("", self._roles(entries, started, now), self._meters(entries, started, now))

    def _roles(self, entries: list[Entry], started: Started, now: float) -> Table:
        asking: dict[tuple[str, str], float] = {}
        thinking: dict[str, bool] = {}
        for entry in entries:
            match entry.message:
                case Started():
                    asking.clear()
                case CallReserved(role=role, step=step):
                    asking[role, step], thinking[step] = entry.elapsed, False
                case CallActivity(step=step):
                    thinking[step] = entry.message.thinking
                case CallSettled(role=role, step=step):
                    asking.pop((role, step), None)
        spent = usage_of(e for e in entries if isinstance(e.message, CallSettled)).by_role
        rows: list[list[RenderableType]] = []
        for role in dict.fromkeys(
            [*wording.cast(started.workflow), *spent, *(role for role, _ in asking)]
        ):
            steps = [
                f"{wording.step_name(role, step)} {wording.duration(now - since)}"
                + " (thinking)" * thinking[step]
                for (who, step), since in asking.items()
                if who == role
            ]
            tokens = wording.count(spent[role].tokens, "token") if role in spent else ""
            rows.append(
                [
                    self._spinner if steps else " ",
                    styled(f"{wording.role_name(role):<15}", "bold" if steps else "dim"),
                    styled(", ".join(steps), "cyan") if steps else styled(tokens, "dim"),
                ]
            )
        rows.append([" "] if asking else [self._spinner, "", styled(_pause(entries[-1]), "dim")])
        return self._grid(*rows)

    def _meters(self, entries: list[Entry], started: Started, now: float) -> Table:
        # Calls in flight count at their worst case, as they do against the budget.
        usage = usage_of(entries)
        limits = {k: v for k, v in started.settings.items() if isinstance(v, int | float)}
        rows: list[list[RenderableType]] = []

        def meter(name: str, used: float, text: str, limit: float | None, limit_text: str) -> None:
            bar = ProgressBar(limit, used, _BAR, complete_style="blue") if limit else ""
            rows.append([" ", f"{name:<15}", bar, f"{text} of {limit_text}" if limit else text])

        if checked := latest(entries, Checked):
            counts = checked.report.counts
            rows.append([" ", "Tests", _test_bar(counts), wording.tally(counts)])
        tokens, cost, seconds = (limits.get(f"max_{name}") for name in ("tokens", "cost", "time"))
        counted = counted_tokens(usage, limits.get("cache_read_weight", 1))
        meter("Tokens", counted, f"{counted:,}", tokens, f"{tokens or 0:,}")
        if usage.cost_usd is not None:
            meter("Cost", usage.cost_usd, wording.money(usage.cost_usd), cost, wording.money(cost))
        meter("Time", now, wording.duration(now), seconds, wording.duration(seconds or 0))
        return self._grid(*rows)

    @staticmethod
    def _grid(*rows: list[RenderableType]) -> Table:
        grid = Table.grid(padding=(0, 1))
        for row in rows:
            grid.add_row(*row)
        return grid


def _pause(last: Entry) -> str:
    """What takes the time while no model is being asked."""
    match last.message:
        case Started():
            return "loading the model's client"
        case CallSettled(reply=None):
            return "waiting to try again"
    return "working in the sandbox"


def _test_bar(counts: TestCounts) -> Text:
    """A mark for each test, or for each share of them. A single failure always shows."""
    bad = counts.failed + counts.errors
    total = counts.passed + bad
    marks = min(total, _BAR)
    red = math.ceil(marks * bad / total) if total else 0
    good, failed = "●✗" if has_unicode() else "+x"
    return Text.assemble((good * (marks - red), "green"), (failed * red, "red"))
