"""Where samples run: in this process, unless a scheduler is named."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from greensand.evals.results.records import Row
from greensand.evals.running.grading import find_faults
from greensand.evals.running.jobs import SampleJob, run_job
from greensand.evals.suites.tasks import EvalTask
from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.extras import from_extra
from greensand.orchestrator.runtime.journal import Entry
from greensand.sandbox import Sandbox


class Workers(Protocol):
    @property
    def slots(self) -> int:
        """How many samples to run at once, unless the user says."""

    def faults(self, tasks: Sequence[EvalTask]) -> AsyncIterator[tuple[str, str]]:
        """Each task's id, and its fault or an empty string."""

    async def run(
        self, job: SampleJob, folder: Path, on_event: Callable[[Entry], object]
    ) -> Row: ...


@dataclass
class _Here:
    sandbox: Sandbox
    slots: int = 4

    def faults(self, tasks: Sequence[EvalTask]) -> AsyncIterator[tuple[str, str]]:
        return find_faults(tasks, self.sandbox)

    async def run(self, job: SampleJob, folder: Path, on_event: Callable[[Entry], object]) -> Row:
        return await run_job(job, folder, self.sandbox, on_event)


@asynccontextmanager
async def open_workers(settings: Settings, scheduler: str | None) -> AsyncIterator[Workers]:
    if scheduler is None:
        async with Sandbox(settings.sandbox) as sandbox:
            yield _Here(sandbox)
        return
    with from_extra("distributed", "--scheduler"):
        from greensand.evals.running.cluster import connect
    async with connect(scheduler, settings) as workers:
        yield workers
