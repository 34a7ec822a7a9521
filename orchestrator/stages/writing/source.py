"""Sets the engineers to work on their tasks."""

import asyncio
from dataclasses import dataclass

from greensand.orchestrator.inputs.start import Files
from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.remembering.recall import recall_for_check
from greensand.orchestrator.stages.team import Team
from greensand.roles import engineer
from greensand.roles.context import together
from greensand.roles.documents.plan import Task
from greensand.roles.documents.source import SourceChanged
from greensand.roles.documents.verdicts import Verdict
from greensand.roles.engineer import Work
from greensand.roles.secret_files import is_secret
from greensand.sandbox.options import CheckOptions


async def write_source(team: Team, checker: Checker, tests: asyncio.Future[None] | None) -> None:
    """`tests` is QA's work beside this."""
    jobs: dict[str, asyncio.Future[None]] = {}

    async def work(task: Task) -> None:
        for other in task.after:
            await asyncio.shield(jobs[other])
        step = f"engineer/write/{task.id}"
        if not team.pool.has(step, SourceChanged):
            copy = EngineersCopy(team, checker, _tests=tests)
            done = await team.tactics(engineer.PARTICIPANT).write(step, task, copy)
            announce(team, step, done, task.id)

    jobs |= {task.id: asyncio.ensure_future(work(task)) for task in team.state.plan.graph.tasks}
    await together(jobs.values())


def announce(team: Team, step: str, work: Work, task: str, round_number: int = 0) -> None:
    """End an engineer's step with the whole text of what it changed."""
    source = team.state.source
    edited = {path: source.files[path] for path in sorted(source.unannounced & source.files.keys())}
    change = SourceChanged(
        files=edited | work.files,
        removed=tuple(sorted(source.unannounced - edited.keys() - work.files.keys())),
        cause="fixed" if round_number else "written",
        task=task,
        round=round_number,
    )
    team.pool.publish(engineer.PARTICIPANT, step, change)


@dataclass
class EngineersCopy:
    _team: Team
    _checker: Checker
    taken: frozenset[str] = frozenset()
    _tests: asyncio.Future[None] | None = None
    """QA's first tests, unseen until the engineer asks, so that no result depends on timing."""

    @property
    def files(self) -> Files:
        project = self._checker.project
        unseen = project.state.tests.files if self._tests else {}
        files = project.record() | project.files(held_back=False)
        theirs = project.start.files
        return {
            path: content
            for path, content in files.items()
            if path not in unseen and not (path in theirs and is_secret(path))
        }

    async def options(self) -> CheckOptions:
        return await self._checker.options(self._checker.state.source.current, quietly=True)

    async def check(self) -> Verdict:
        if self._tests:
            await asyncio.shield(self._tests)
            self._tests = None
        verdict = await self._checker.preview()
        recall_for_check(self._team, self._checker.project, verdict.failures)
        return verdict
