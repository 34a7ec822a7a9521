"""Starts, resumes and replays runs. Each returns a result for every expected failure."""

import asyncio
import os
import shlex
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from greensand.orchestrator.inputs.claims import read_claims
from greensand.orchestrator.inputs.later_spec import SpecKind, later_spec
from greensand.orchestrator.inputs.revised import Revised, differs
from greensand.orchestrator.inputs.settings import (
    Settings,
    load_settings,
    replay_settings,
    resume_settings,
)
from greensand.orchestrator.inputs.start import Examined
from greensand.orchestrator.inputs.user_files import (
    SpecSource,
    as_spec,
    read_instructions,
)
from greensand.orchestrator.reports.story import latest
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.models.replay import NoModel, RecordedGateway
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.stages.delivery.landing import attempt_beside, project_beside
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.judging.reviews import load_roles
from greensand.orchestrator.stages.participants import USER, note
from greensand.orchestrator.stages.result import Finished, Result, WorkflowName
from greensand.orchestrator.workflows import assembly
from greensand.orchestrator.workflows.assembly import OnEvent
from greensand.orchestrator.workflows.base import EXPECTED, status_of
from greensand.orchestrator.workflows.branching import branch_point
from greensand.orchestrator.workflows.earlier_run import Recording
from greensand.orchestrator.workflows.finish import finish
from greensand.orchestrator.workflows.in_place import tidy_away, with_record
from greensand.orchestrator.workflows.inquiries import SourcesSubject, as_question
from greensand.orchestrator.workflows.projects import ProjectSubject
from greensand.orchestrator.workflows.subjects import Means, Subject
from greensand.roles.documents.spec import Approved
from greensand.roles.message import Message
from greensand.roles.state import spec_text_of
from greensand.sandbox.runner import Runner

StrPath = str | os.PathLike[str]
_REFUSALS: tuple[type[Exception], ...] = (*EXPECTED, OSError)


async def build(
    spec: SpecSource,
    out: StrPath,
    settings: Settings | None = None,
    on_event: OnEvent | None = None,
    *,
    sandbox: Runner | None = None,
) -> Result:
    """Build a project in `out` from a spec's text or paths. `on_event` gets each journal entry."""
    return await begin("build", spec, out, settings, on_event, sandbox=sandbox)


async def verify(
    spec: SpecSource,
    project: StrPath,
    out: StrPath,
    settings: Settings | None = None,
    on_event: OnEvent | None = None,
    *,
    fix: bool = False,
    base: StrPath | None = None,
    sandbox: Runner | None = None,
) -> Result:
    """Judge a project by a spec. `base` is a copy of it to take the record and its tests from."""
    try:
        settings = (settings or load_settings()).model_copy(update={"from_project": Path(project)})
        spec, trusted = as_spec(spec), Path(base or project)
        claimed = read_claims(Examined.read(trusted, settings.language), trusted, spec)
    except _REFUSALS as error:
        return _refused(error, Workspace(Path(out)))
    workflow: WorkflowName = "verify_and_fix" if fix else "verify"
    given = {"record": claimed} if claimed else {}
    return await begin(
        workflow,
        spec,
        out,
        settings,
        on_event,
        sandbox=sandbox,
        given=given,
        needs_model=fix or not claimed,
    )


async def update(
    project: StrPath,
    spec: SpecSource | None = None,
    settings: Settings | None = None,
    on_event: OnEvent | None = None,
    *,
    kind: SpecKind = "auto",
    out: StrPath | None = None,
    sandbox: Runner | None = None,
) -> Result:
    """Bring a project in line with its changed spec, which by default is its own copy.

    The project changes only on green. With `out` it never does, and the result goes there.
    """
    folder = Path(project)
    lands, out = not out, Path(out or attempt_beside(folder))
    try:
        if project_beside(out) and not lands:
            raise InvalidInput(f"{out} is named as an update in place is. Give -o another name.")
        settings = (settings or load_settings()).model_copy(update={"from_project": folder})
        start, claimed = with_record(Revised.read(folder, settings.language), folder)
        later, answers = later_spec(start, None if spec is None else as_spec(spec), kind)
        text = spec_text_of(later.text, answers.text if answers else "")
    except _REFUSALS as error:
        return _refused(error, Workspace(out))
    given: dict[str, Message] = {"record": claimed, **({"settled": answers} if answers else {})}
    return await begin(
        "update",
        later,
        out,
        settings,
        on_event,
        sandbox=sandbox,
        subject=ProjectSubject(start),
        given=given,
        needs_model=differs(start.record, later, text),
    )


async def research(
    question: str,
    sources: StrPath | Sequence[StrPath],
    out: StrPath,
    settings: Settings | None = None,
    on_event: OnEvent | None = None,
    *,
    sandbox: Runner | None = None,
) -> Result:
    """Answer a question from files and folders, in a report whose claims are checked."""
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    try:
        settings, spec = settings or load_settings(), as_question(question)
        subject = await SourcesSubject.read([Path(path) for path in paths], settings)
        settings = subject.pinned(settings)
    except _REFUSALS as error:
        return _refused(error, Workspace(Path(out)))
    return await begin("research", spec, out, settings, on_event, sandbox=sandbox, subject=subject)


async def begin(
    workflow: WorkflowName,
    spec: SpecSource,
    out: StrPath,
    settings: Settings | None,
    on_event: OnEvent | None,
    *,
    sandbox: Runner | None,
    subject: Subject | None = None,
    given: Mapping[str, Message] = {},
    needs_model: bool = True,
) -> Result:
    """`given` is what the user hands over beside the spec, by step."""
    workspace = Workspace(Path(out))
    try:
        settings, spec = settings or load_settings(), as_spec(spec)
        assembly.require_outside(workspace, settings.from_project)
        subject = subject or ProjectSubject.read(workflow, settings, spec)
        settings = assembly.pinned(subject.pinned(settings), not needs_model)
        given = {**await subject.given(settings), **given, "spec": spec}
        team = read_instructions(settings.team), load_roles(settings.team, workspace.root)
        assembly.claim(workspace, *[".git"] * settings.git)
        point = branch_point(workflow, workspace.root, settings) if settings.git else None
        opened = assembly.open_run(workflow, workspace, settings, on_event, sandbox, subject)
        async with opened as (journal, runner):
            if point:
                journal.append("orchestrator", "git", point)
            models = assembly.gateway(settings, journal) if settings.model else NoModel(journal)
            means = Means(settings, journal, models, runner, *team)
            run = subject.assemble(means)
            for step, message in given.items():
                run.pool.publish(USER, step, message)
            for sentence in spec.unread:
                note(run.pool, sentence)
            result = await assembly.finish_live(run, workspace, means)
        return tidy_away(workspace, result)
    except _REFUSALS as error:
        return _refused(error, workspace)


def build_sync(
    spec: SpecSource,
    out: StrPath,
    settings: Settings | None = None,
    on_event: OnEvent | None = None,
) -> Result:
    """`build` for synchronous code. It also works under a running event loop, as in a notebook."""
    job = build(spec, out, settings, on_event)
    if not _loop_is_running():
        return asyncio.run(job)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, job).result()


def _loop_is_running() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


async def resume(
    out: StrPath,
    *,
    approve: bool = False,
    changes: str = "",
    on_event: OnEvent | None = None,
    sandbox: Runner | None = None,
    **overrides: Any,
) -> Result:
    """Go on with a run. `overrides` are settings, and its budgets are new totals."""
    workspace = Workspace(Path(out))
    try:
        from greensand.orchestrator.runtime.models.gateway import endpoints_of

        recording = Recording.of(workspace)
        ended = latest(recording.entries, Finished)
        if changes.strip() and ended and ended.result.status == "passed":
            command = shlex.join(["greensand", "update", str(out), "--changes", changes.strip()])
            raise InvalidInput(f"This run is finished. To change its project: {command}")
        settings = resume_settings(recording.start.settings, **overrides)
        endpoints_of(settings)  # Settings that cannot work must not become the run's.
        subject = assembly.load_subject(recording, settings)
        team = read_instructions(settings.team), load_roles(settings.team, workspace.root)
        opened = assembly.open_run(
            recording.start.workflow, workspace, settings, on_event, sandbox, None
        )
        async with opened as (journal, runner):
            means = Means(settings, journal, assembly.gateway(settings, journal), runner, *team)
            run, step = subject.assemble(means), f"resume/{len(journal.entries)}"
            run.take_up(workspace, step, changes.strip())
            if approve:
                run.pool.publish(USER, step, Approved())
            result = await assembly.finish_live(run, workspace, means)
        return tidy_away(workspace, result)
    except _REFUSALS as error:
        return _refused(error, workspace)


async def replay(
    run: StrPath, out: StrPath, on_event: OnEvent | None = None, *, sandbox: Runner | None = None
) -> Result:
    """Rebuild a run from its recorded replies, with real checks and no model."""
    workspace = Workspace(Path(out))
    try:
        recording = Recording.of(Workspace(Path(run)))
        settings = replay_settings(recording.start.settings)
        subject = assembly.load_subject(recording, settings)
        assembly.claim(workspace)
        opened = assembly.open_run(
            recording.start.workflow, workspace, settings, on_event, sandbox, subject
        )
        async with opened as (journal, runner):
            models = RecordedGateway(recording.entries, journal)
            reviewers = recording.reviewers(built_in=settings.team.reviewer)
            means = Means(settings, journal, models, runner, {}, reviewers, recording.entries)
            again = subject.assemble(means)
            again.follow(recording)
            return await finish(
                again.workflow, workspace, means, lambda r: recording.compared(r, models.diverged)
            )
    except _REFUSALS as error:
        return _refused(error, workspace)


def _refused(error: Exception, workspace: Workspace) -> Result:
    if isinstance(error, OSError):
        error = InvalidInput(f"Cannot use {error.filename}: {error.strerror}. Check that path.")
    return Result(status=status_of(error), reason=redact(str(error)), out=str(workspace.root))
