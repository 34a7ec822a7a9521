"""Follows a run from outside, by its journal and its lock."""

import asyncio
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import greensand.orchestrator.api  # noqa: F401 (so that every kind of message is known)
from greensand.orchestrator.detached.slots import Launch, LaunchSlot
from greensand.orchestrator.reports.story import latest, outcome
from greensand.orchestrator.runtime.calls import CallReserved, CallSettled, Usage, usage_of
from greensand.orchestrator.runtime.journal import Entry, JournalTail
from greensand.orchestrator.runtime.locks import POLL_SECONDS, WorkLock
from greensand.orchestrator.stages.delivery.landing import project_beside
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.result import Result, Started, Status
from greensand.roles.documents.fixing import RoundStarted
from greensand.roles.documents.verdicts import Checked
from greensand.roles.message import Record
from greensand.sandbox.results import TestCounts

Phase = Literal["running", "waiting", "stopped", "finished"]
_PHASES: dict[Status, Phase] = {"passed": "finished", "failed": "finished", "review": "waiting"}


class RunState(Record):
    folder: Path
    """Where the run is now. A green update in place moves into its project."""
    workflow: str
    phase: Phase
    """`waiting` is for a person: for answers, a review of the plan, or leave for a package."""
    entries: int
    updated: float
    """Seconds since the epoch."""
    elapsed: float
    usage: Usage
    doing: tuple[str, ...] = ()
    """The steps whose calls are in flight."""
    round: int
    tests: TestCounts | None
    """Of the last check."""
    result: Result | None = None
    """None while it runs."""
    refusal: str = ""
    """Why the last launch did nothing."""


class Watch:
    """A run, whoever started it. Each look reads only what was added since the last."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).resolve()
        self._slot = LaunchSlot(self.folder)
        self._tail = JournalTail()
        self._one_thread = threading.Lock()
        self._seen: tuple[object, RunState] | None = None

    @property
    def entries(self) -> list[Entry]:
        """As of the last `state`."""
        return self._tail.entries

    def state(self) -> RunState:
        with self._one_thread:
            # The locks are tried on both sides of the reading: a run may end or begin meanwhile.
            running = self._holder() is not None
            launch = self._slot.read()
            place = self._place(launch)
            self._tail.read(place.journal)
            running = running or self._holder() is not None
            if not (self.entries or launch or running):
                raise place.no_run()
            key = (running, launch, place.root, [entry.time for entry in self.entries[-1:]])
            if not self._seen or self._seen[0] != key:
                self._seen = key, self._fold(place.root, launch, running)
            return self._seen[1]

    async def wait(self, seen: RunState, seconds: float) -> RunState:
        """The state once it differs from `seen`, or when the time is up."""
        deadline = time.monotonic() + seconds
        while (state := await asyncio.to_thread(self.state)) == seen:
            if time.monotonic() >= deadline:
                break
            await asyncio.sleep(POLL_SECONDS)
        return state

    async def stop(self, seconds: float = 30) -> RunState:
        """Stop the run so that it can resume. If that takes longer, the request stands."""
        deadline = time.monotonic() + seconds
        if lock := await asyncio.to_thread(self._holder):
            with suppress(FileNotFoundError):  # It has just ended, and moved.
                lock.ask_to_stop()
            while await asyncio.to_thread(lock.is_held) and time.monotonic() < deadline:
                await asyncio.sleep(POLL_SECONDS)
        return await asyncio.to_thread(self.state)

    def _holder(self) -> WorkLock | None:
        locks = self._slot.lock, WorkLock(Workspace(self.folder).journal)
        return next(filter(WorkLock.is_held, locks), None)

    def _place(self, launch: Launch | None) -> Workspace:
        own, project = Workspace(self.folder), project_beside(self.folder)
        if project and not own.journal.exists() and (self.entries or not launch):
            return Workspace(project)
        return own

    def _fold(self, folder: Path, launch: Launch | None, running: bool) -> RunState:
        entries = self.entries
        updated = entries[-1].time if entries else 0
        if launch and launch.time < updated:
            launch = None  # The journal has taken over.
        elif launch and launch.workflow != "resume":
            entries = []  # They are those of an earlier run.
        started, checked = latest(entries, Started), latest(entries, Checked)
        round_started = latest(entries, RoundStarted)
        state = RunState(
            folder=folder,
            workflow=started.workflow if started else launch.workflow if launch else "",
            phase="running",
            entries=len(entries),
            updated=launch.time if launch else updated,
            elapsed=entries[-1].elapsed if entries else 0,
            usage=usage_of(entries),
            round=round_started.round if round_started else 0,
            tests=checked.report.counts if checked else None,
        )
        if running:
            return state.model_copy(update={"doing": () if launch else _in_flight(entries)})
        refused = Result.model_validate(launch.result) if launch and launch.result else None
        result = refused if refused and not entries else outcome(entries)
        ended = {"phase": _PHASES.get(result.status, "stopped"), "result": result}
        return state.model_copy(update=ended | {"refusal": refused.reason if refused else ""})


def _in_flight(entries: list[Entry]) -> tuple[str, ...]:
    steps: dict[str, None] = {}
    for entry in entries:
        match entry.message:
            case Started():
                steps.clear()
            case CallReserved(step=step):
                steps[step] = None
            case CallSettled(step=step):
                steps.pop(step, None)
    return tuple(steps)
