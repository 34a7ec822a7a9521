"""Puts a run together: its start, folder, journal, sandbox, models and workflow."""

import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from greensand.orchestrator.inputs.revised import Revised
from greensand.orchestrator.inputs.settings import (
    Settings,
)
from greensand.orchestrator.inputs.start import Examined, Existing, Start
from greensand.orchestrator.inputs.user_files import (
    read_tests,
)
from greensand.orchestrator.reports.story import latest
from greensand.orchestrator.runtime.calls import usage_of
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Entry, Journal, read_journal
from greensand.orchestrator.runtime.listeners import guarded
from greensand.orchestrator.runtime.models.profiles import Models
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.runtime.settings import choose_model
from greensand.orchestrator.stages.delivery.workspace import RUNS, Workspace
from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.remembering.learning import learn
from greensand.orchestrator.stages.result import Result, Started, WorkflowName
from greensand.orchestrator.stages.team import Team
from greensand.orchestrator.workflows.alone import Alone
from greensand.orchestrator.workflows.branching import committed
from greensand.orchestrator.workflows.build import Build
from greensand.orchestrator.workflows.earlier_run import Recording, last_start
from greensand.orchestrator.workflows.estimating import with_estimate
from greensand.orchestrator.workflows.finish import finish
from greensand.orchestrator.workflows.in_place import landed
from greensand.orchestrator.workflows.memos import passed_on
from greensand.orchestrator.workflows.update import Update
from greensand.orchestrator.workflows.verify import Verify, VerifyAndFix
from greensand.roles.documents.proofs import Claimed
from greensand.roles.documents.spec import Spec
from greensand.roles.documents.tests import GivenTests
from greensand.roles.languages.base import Language
from greensand.roles.languages.choice import choose_language, language_of_spec, name_of
from greensand.roles.leave import Leave
from greensand.roles.role import Role
from greensand.roles.spec_sections import only
from greensand.roles.state import State
from greensand.sandbox.runner import Runner

OnEvent = Callable[[Entry], object]
_WORKFLOWS: dict[WorkflowName, type[Build]] = {
    "build": Build,
    "alone": Alone,
    "verify": Verify,
    "verify_and_fix": VerifyAndFix,
    "update": Update,
}


async def finish_live(
    run: Build, workspace: Workspace, journal: Journal, models: Models, settings: Settings
) -> Result:
    """With all that a replay leaves out."""

    def amend(result: Result) -> Result:
        result = learn(run.team, run.project, settings, result)
        result = landed(run, workspace, with_estimate(result, run.project, settings))
        return (
            committed(result, journal.entries, run.project, workspace) if settings.git else result
        )

    async with passed_on(workspace, run.team.pool):
        return await finish(run, workspace, journal, models, settings, amend)


def pinned(settings: Settings, language: Language, model_is_optional: bool) -> Settings:
    """Settings that mean the same on resume, from any folder and with any keys set."""
    language.packages.screen((), allowed=settings.allow_packages)
    prompts = {role: path.absolute() for role, path in settings.team.prompts.items()}
    team = settings.team.model_copy(update={"prompts": prompts})
    with suppress(*[InvalidInput] * model_is_optional):
        settings = settings.model_copy(update={"model": choose_model(settings)})
    if settings.memory == "project" and not settings.memory_project:
        settings = settings.model_copy(update={"memory_project": str(Path.cwd())})
    return settings.model_copy(update={"team": team, "language": name_of(language)})


def _existing(workflow: WorkflowName) -> type[Existing]:
    kinds: dict[type[Build], type[Existing]] = {
        Verify: Examined,
        VerifyAndFix: Examined,
        Update: Revised,
    }
    return kinds.get(_WORKFLOWS[workflow], Existing)


def require_outside(workspace: Workspace, project: Path | None) -> None:
    out = workspace.root.resolve()
    if project and out.is_relative_to(project.resolve()) and not out.parent.match(RUNS):
        raise InvalidInput(
            f"{workspace.root} is inside {project}, which is never written to. "
            "Give -o a folder outside it."
        )


def read_start(workflow: WorkflowName, settings: Settings, spec: Spec) -> Start:
    if settings.from_project is None:
        return Start(language_of_spec(settings.language, only(spec.text, "prose", "design")))
    return _existing(workflow).read(settings.from_project, settings.language)


async def given_tests(settings: Settings, start: Start) -> GivenTests | None:
    if not settings.tests:
        return None
    async with start.language.parsing(settings.sandbox):
        return read_tests(settings.tests, start.test_folder, start.language)


def load_start(recording: Recording, settings: Settings) -> Start:
    language, kind = choose_language(settings.language), _existing(recording.start.workflow)
    start = kind.load(recording.snapshot, language) if settings.from_project else Start(language)
    claimed = latest(recording.entries, Claimed)
    return replace(start, claims=claimed.claims if claimed else None)


def assemble(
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


def gateway(settings: Settings, journal: Journal) -> Models:
    from greensand.orchestrator.runtime.models.gateway import Gateway

    return Gateway(settings, journal)
