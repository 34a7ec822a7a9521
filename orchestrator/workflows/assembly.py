"""Puts a run together: its subject, folder, journal, sandbox and models."""

import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

from greensand.orchestrator.inputs.settings import (
    Settings,
)
from greensand.orchestrator.reports.tracing import traced, traceparent
from greensand.orchestrator.runtime.calls import usage_of
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Entry, Journal, read_journal
from greensand.orchestrator.runtime.listeners import guarded
from greensand.orchestrator.runtime.models.profiles import Models
from greensand.orchestrator.runtime.settings import choose_model
from greensand.orchestrator.stages.delivery.workspace import RUNS, Workspace
from greensand.orchestrator.stages.result import Result, Started, WorkflowName
from greensand.orchestrator.workflows.earlier_run import Recording
from greensand.orchestrator.workflows.finish import finish
from greensand.orchestrator.workflows.inquiries import SourcesSubject
from greensand.orchestrator.workflows.memos import passed_on
from greensand.orchestrator.workflows.projects import ProjectSubject
from greensand.orchestrator.workflows.subjects import Assembled, Means, Subject
from greensand.roles.languages.choice import choose_language
from greensand.sandbox.runner import Runner

OnEvent = Callable[[Entry], object]


async def finish_live(run: Assembled, workspace: Workspace, means: Means) -> Result:
    """With all that a replay leaves out."""
    async with passed_on(workspace, run.pool):
        return await finish(run.workflow, workspace, means, partial(run.hand_over, workspace))


def pinned(settings: Settings, model_is_optional: bool) -> Settings:
    """Settings that mean the same on resume, from any folder and with any keys set."""
    prompts = {role: path.absolute() for role, path in settings.team.prompts.items()}
    team = settings.team.model_copy(update={"prompts": prompts})
    with suppress(*[InvalidInput] * model_is_optional):
        settings = settings.model_copy(update={"model": choose_model(settings)})
    if settings.memory == "project" and not settings.memory_project:
        settings = settings.model_copy(update={"memory_project": str(Path.cwd())})
    return settings.model_copy(update={"team": team})


def require_outside(workspace: Workspace, project: Path | None) -> None:
    out = workspace.root.resolve()
    if project and out.is_relative_to(project.resolve()) and not out.parent.match(RUNS):
        raise InvalidInput(
            f"{workspace.root} is inside {project}, which is never written to. "
            "Give -o a folder outside it."
        )


def load_subject(recording: Recording, settings: Settings) -> Subject:
    kind = SourcesSubject if recording.start.workflow == "research" else ProjectSubject
    return kind.load(recording, settings)


def require_unspent(workspace: Workspace) -> None:
    if workspace.journal.exists() and usage_of(read_journal(workspace.journal)).tokens:
        raise InvalidInput(
            f"{workspace.root} already holds a run. Go on with `greensand resume "
            f"{workspace.root}`, delete it, or give -o a new folder."
        )


def claim(workspace: Workspace, *but: str) -> None:
    """Take an empty folder, or one that holds only a run on which nothing was spent."""
    require_unspent(workspace)
    workspace.require_no_other_files(*but)
    if workspace.journal.exists():
        with Journal.open(workspace.journal):
            workspace.journal.unlink()


@asynccontextmanager
async def open_run(
    workflow: WorkflowName,
    workspace: Workspace,
    settings: Settings,
    on_event: OnEvent | None,
    sandbox: Runner | None,
    subject: Subject | None,
) -> AsyncIterator[tuple[Journal, Runner]]:
    """The sandbox comes first: without one, nothing is written and no model is called."""
    from greensand.sandbox import Sandbox

    run_id = uuid.uuid4().hex[:12]
    async with AsyncExitStack() as stack:
        runner = sandbox or await stack.enter_async_context(
            Sandbox(settings.sandbox, run_id=run_id)
        )
        await stack.enter_async_context(
            choose_language(settings.language).parsing(settings.sandbox)
        )
        journal = stack.enter_context(Journal.open(workspace.journal))
        workspace.load()
        if snapshot := subject and subject.snapshot():
            workspace.store(workspace.snapshot, snapshot)
        journal.listeners += [guarded(on_event)] if on_event else []
        stored = settings.model_dump(mode="json")
        journal.append(
            "orchestrator",
            "start",
            Started(
                run_id=run_id,
                version=version("greensand"),
                settings=stored,
                workflow=workflow,
                traceparent=traceparent(),
            ),
        )
        async with traced(journal):
            yield journal, runner


def gateway(settings: Settings, journal: Journal) -> Models:
    from greensand.orchestrator.runtime.models.gateway import Gateway

    return Gateway(settings, journal)
