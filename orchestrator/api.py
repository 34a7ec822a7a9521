"""Starts, resumes and replays runs. Each returns a result for every expected failure."""

import asyncio
import os
import shlex
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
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
from greensand.orchestrator.inputs.start import Examined, Existing, Start
from greensand.orchestrator.inputs.user_files import (
    SpecSource,
    as_spec,
    read_instructions,
    read_tests,
)
from greensand.orchestrator.reports.story import latest
from greensand.orchestrator.runtime.calls import usage_of
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Entry, Journal, read_journal
from greensand.orchestrator.runtime.listeners import guarded
from greensand.orchestrator.runtime.models.profiles import Models
from greensand.orchestrator.runtime.models.replay import NoModel, RecordedGateway
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.runtime.settings import choose_model
from greensand.orchestrator.stages.delivery.edits import take_edits
from greensand.orchestrator.stages.delivery.landing import attempt_beside
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.judging.reviews import load_roles
from greensand.orchestrator.stages.participants import USER, note
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.result import Finished, Result, Started, WorkflowName
from greensand.orchestrator.stages.team import Team
from greensand.orchestrator.workflows.alone import Alone
from greensand.orchestrator.workflows.base import EXPECTED, status_of
from greensand.orchestrator.workflows.branching import branch_point, committed
from greensand.orchestrator.workflows.build import Build
from greensand.orchestrator.workflows.earlier_run import Recording, last_start
from greensand.orchestrator.workflows.estimating import with_estimate
from greensand.orchestrator.workflows.finish import finish
from greensand.orchestrator.workflows.in_place import landed, tidy_away, with_record
from greensand.orchestrator.workflows.update import Update
from greensand.orchestrator.workflows.verify import Verify, VerifyAndFix
from greensand.roles.documents.proofs import Claimed
from greensand.roles.documents.spec import Amendment, Approved, Spec
from greensand.roles.documents.tests import GivenTests
from greensand.roles.languages.base import Language
from greensand.roles.languages.choice import choose_language, language_of_spec, name_of
from greensand.roles.leave import Leave
from greensand.roles.message import Message
from greensand.roles.role import Role
from greensand.roles.spec_sections import only
from greensand.roles.state import State, spec_text_of
from greensand.sandbox.runner import Runner

StrPath = str | os.PathLike[str]
OnEvent = Callable[[Entry], object]
_WORKFLOWS: dict[WorkflowName, type[Build]] = {
    "build": Build,
    "alone": Alone,
    "verify": Verify,
    "verify_and_fix": VerifyAndFix,
    "update": Update,
}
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
    out = Path(out or attempt_beside(folder))
    try:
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
        start=start,
        given=given,
        needs_model=differs(start.record, later, text),
    )


async def begin(
    workflow: WorkflowName,
    spec: SpecSource,
    out: StrPath,
    settings: Settings | None,
    on_event: OnEvent | None,
    *,
    sandbox: Runner | None,
    start: Start | None = None,
    given: Mapping[str, Message] = {},
    needs_model: bool = True,
) -> Result:
    """`given` is what the user hands over beside the spec, by step."""
    workspace = Workspace(Path(out))
    try:
        settings, spec = settings or load_settings(), as_spec(spec)
        _require_outside(workspace, settings.from_project)
        start = start or _read_start(workflow, settings, spec)
        settings = _pinned(settings, start.language, not needs_model)
        tests = await _read_tests(settings, start)
        team = read_instructions(settings.team), load_roles(settings.team, workspace.root)
        _claim(workspace, *[".git"] * settings.git)
        point = branch_point(workflow, workspace.root, settings) if settings.git else None
        opened = _open(workflow, workspace, settings, on_event, sandbox, start)
        async with opened as (journal, runner):
            if point:
                journal.append("orchestrator", "git", point)
            models = _gateway(settings, journal) if settings.model else NoModel(journal)
            run = _assemble(settings, journal, models, runner, start, *team)
            if tests:
                run.team.pool.publish(USER, "tests", tests)
            for step, message in given.items():
                run.team.pool.publish(USER, step, message)
            run.team.pool.publish(USER, "spec", spec)
            for sentence in spec.unread:
                note(run.team.pool, sentence)
            result = await _finish_live(run, workspace, journal, models, settings)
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
        start = _load_start(recording, settings)
        team = read_instructions(settings.team), load_roles(settings.team, workspace.root)
        opened = _open(recording.start.workflow, workspace, settings, on_event, sandbox, None)
        async with opened as (journal, runner):
            models = _gateway(settings, journal)
            run = _assemble(settings, journal, models, runner, start, *team)
            step = f"resume/{len(journal.entries)}"
            if changes.strip() and run.team.state.plan.graph.tasks:
                raise InvalidInput(
                    "The plan is being built. Edit source or tests and resume, "
                    "or let the run finish and use `greensand update`."
                )
            take_edits(run.team.pool, run.project, workspace, step)
            if changes.strip():
                run.team.pool.publish(USER, step, Amendment(text=changes.strip()))
            if approve:
                run.team.pool.publish(USER, step, Approved())
            result = await _finish_live(run, workspace, journal, models, settings)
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
        start = _load_start(recording, settings)
        _claim(workspace)
        opened = _open(recording.start.workflow, workspace, settings, on_event, sandbox, start)
        async with opened as (journal, runner):
            models = RecordedGateway(recording.entries, journal)
            reviewers = recording.reviewers(built_in=settings.team.reviewer)
            again = _assemble(
                settings, journal, models, runner, start, {}, reviewers, recording.entries
            )
            again.catch_up = recording.user(again.team.pool)
            return await finish(
                again,
                workspace,
                journal,
                models,
                settings,
                lambda r: recording.compared(r, models.diverged),
            )
    except _REFUSALS as error:
        return _refused(error, workspace)


async def _finish_live(
    run: Build, workspace: Workspace, journal: Journal, models: Models, settings: Settings
) -> Result:
    """With all that a replay leaves out."""

    def amend(result: Result) -> Result:
        result = landed(run, workspace, with_estimate(result, run.project, settings))
        return (
            committed(result, journal.entries, run.project, workspace) if settings.git else result
        )

    return await finish(run, workspace, journal, models, settings, amend)


def _pinned(settings: Settings, language: Language, model_is_optional: bool) -> Settings:
    """Settings that mean the same on resume, from any folder and with any keys set."""
    language.packages.screen((), allowed=settings.allow_packages)
    prompts = {role: path.absolute() for role, path in settings.team.prompts.items()}
    team = settings.team.model_copy(update={"prompts": prompts})
    with suppress(*[InvalidInput] * model_is_optional):
        settings = settings.model_copy(update={"model": choose_model(settings)})
    return settings.model_copy(update={"team": team, "language": name_of(language)})


def _existing(workflow: WorkflowName) -> type[Existing]:
    kinds: dict[type[Build], type[Existing]] = {
        Verify: Examined,
        VerifyAndFix: Examined,
        Update: Revised,
    }
    return kinds.get(_WORKFLOWS[workflow], Existing)


def _require_outside(workspace: Workspace, project: Path | None) -> None:
    if project and workspace.root.resolve().is_relative_to(project.resolve()):
        raise InvalidInput(
            f"{workspace.root} is inside {project}, which is never written to. "
            "Give -o a folder outside it."
        )


def _read_start(workflow: WorkflowName, settings: Settings, spec: Spec) -> Start:
    if settings.from_project is None:
        return Start(language_of_spec(settings.language, only(spec.text, "prose", "design")))
    return _existing(workflow).read(settings.from_project, settings.language)


async def _read_tests(settings: Settings, start: Start) -> GivenTests | None:
    if not settings.tests:
        return None
    async with start.language.parsing(settings.sandbox):
        return read_tests(settings.tests, start.test_folder, start.language)


def _load_start(recording: Recording, settings: Settings) -> Start:
    language, kind = choose_language(settings.language), _existing(recording.start.workflow)
    start = kind.load(recording.snapshot, language) if settings.from_project else Start(language)
    claimed = latest(recording.entries, Claimed)
    return replace(start, claims=claimed.claims if claimed else None)


def _assemble(
    settings: Settings,
    journal: Journal,
    models: Models,
    runner: Runner,
    start: Start,
    instructions: Mapping[str, str],
    reviewers: Sequence[Role],
    replayed: Sequence[Entry] = (),
) -> Build:
    pool = Pool(journal, lambda: State(start.language))
    leave = Leave(settings.allow_packages, settings.refuse_packages)
    keeps_claims = start.keeps_claims and (settings.safeguards.proofs or bool(start.claims))
    project = Project(pool.state, start, leave, settings.safeguards.examples, keeps_claims)
    team = Team(pool, models, runner, project, settings, instructions, reviewers, replayed)
    workflow = _WORKFLOWS[last_start(journal.entries).workflow]
    return workflow(team, Checker(project, pool, runner, settings))


def _claim(workspace: Workspace, *but: str) -> None:
    """Take an empty folder, or one that holds only a run on which nothing was spent."""
    if workspace.journal.exists() and usage_of(read_journal(workspace.journal)).tokens:
        raise InvalidInput(
            f"{workspace.root} already holds a run. Go on with `greensand resume "
            f"{workspace.root}`, delete it, or give -o a new folder."
        )
    workspace.require_no_other_files(*but)
    if workspace.journal.exists():
        with Journal.open(workspace.journal):
            workspace.journal.unlink()


@asynccontextmanager
async def _open(
    workflow: WorkflowName,
    workspace: Workspace,
    settings: Settings,
    on_event: OnEvent | None,
    sandbox: Runner | None,
    start: Start | None,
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
        if snapshot := start and start.snapshot():
            workspace.store(workspace.snapshot, snapshot)
        journal.listeners += [guarded(on_event)] if on_event else []
        stored = settings.model_dump(mode="json")
        journal.append(
            "orchestrator",
            "start",
            Started(
                run_id=run_id, version=version("greensand"), settings=stored, workflow=workflow
            ),
        )
        yield journal, runner


def _gateway(settings: Settings, journal: Journal) -> Models:
    from greensand.orchestrator.runtime.models.gateway import Gateway

    return Gateway(settings, journal)


def _refused(error: Exception, workspace: Workspace) -> Result:
    if isinstance(error, OSError):
        error = InvalidInput(f"Cannot use {error.filename}: {error.strerror}. Check that path.")
    return Result(status=status_of(error), reason=redact(str(error)), out=str(workspace.root))
