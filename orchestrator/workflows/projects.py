"""Puts together the runs that work on a software project."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from greensand.orchestrator.inputs.revised import Revised
from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.inputs.start import Examined, Existing, Start
from greensand.orchestrator.inputs.user_files import read_tests
from greensand.orchestrator.reports.story import latest
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.stages.delivery.edits import take_edits
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.participants import USER
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.remembering.learning import learn
from greensand.orchestrator.stages.remembering.recall import recall_as_recorded
from greensand.orchestrator.stages.result import Result, WorkflowName
from greensand.orchestrator.stages.team import Team
from greensand.orchestrator.workflows.alone import Alone
from greensand.orchestrator.workflows.branching import committed
from greensand.orchestrator.workflows.build import Build
from greensand.orchestrator.workflows.earlier_run import Recording, last_start
from greensand.orchestrator.workflows.estimating import with_estimate
from greensand.orchestrator.workflows.in_place import landed
from greensand.orchestrator.workflows.subjects import Means
from greensand.orchestrator.workflows.update import Update
from greensand.orchestrator.workflows.verify import Verify, VerifyAndFix
from greensand.roles.documents.proofs import Claimed
from greensand.roles.documents.spec import Amendment, Spec
from greensand.roles.languages.choice import choose_language, language_of_spec, name_of
from greensand.roles.leave import Leave
from greensand.roles.message import Message
from greensand.roles.spec_sections import only
from greensand.roles.state import State

_WORKFLOWS: dict[WorkflowName, tuple[type[Build], type[Existing]]] = {
    "build": (Build, Existing),
    "alone": (Alone, Existing),
    "verify": (Verify, Examined),
    "verify_and_fix": (VerifyAndFix, Examined),
    "update": (Update, Revised),
}


@dataclass(frozen=True)
class ProjectRun:
    workflow: Build
    _settings: Settings

    @property
    def pool(self) -> Pool[State]:
        return self.workflow.team.pool

    def take_up(self, workspace: Workspace, step: str, changes: str) -> None:
        if changes and self.pool.state.plan.graph.tasks:
            raise InvalidInput(
                "The plan is being built. Edit source or tests and resume, "
                "or let the run finish and use `greensand update`."
            )
        take_edits(self.pool, self.workflow.project, workspace, step)
        if changes:
            self.pool.publish(USER, step, Amendment(text=changes))

    def follow(self, recording: Recording) -> None:
        self.workflow.catch_up = recording.user(self.pool)

    def hand_over(self, workspace: Workspace, result: Result) -> Result:
        run, settings = self.workflow, self._settings
        result = learn(run.team, run.project, settings, result)
        result = landed(run, workspace, with_estimate(result, run.project, settings))
        return (
            committed(result, self.pool.entries, run.project, workspace) if settings.git else result
        )


@dataclass(frozen=True)
class ProjectSubject:
    start: Start

    @classmethod
    def read(cls, workflow: WorkflowName, settings: Settings, spec: Spec) -> Self:
        if settings.from_project is None:
            words = only(spec.text, "prose", "design")
            return cls(Start(language_of_spec(settings.language, words)))
        return cls(_WORKFLOWS[workflow][1].read(settings.from_project, settings.language))

    @classmethod
    def load(cls, recording: Recording, settings: Settings) -> Self:
        language, (_, kind) = (
            choose_language(settings.language),
            _WORKFLOWS[recording.start.workflow],
        )
        start = (
            kind.load(recording.snapshot, language) if settings.from_project else Start(language)
        )
        claimed = latest(recording.entries, Claimed)
        return cls(replace(start, claims=claimed.claims if claimed else None))

    def pinned(self, settings: Settings) -> Settings:
        self.start.language.packages.screen((), allowed=settings.allow_packages)
        return settings.model_copy(update={"language": name_of(self.start.language)})

    async def given(self, settings: Settings) -> Mapping[str, Message]:
        if not settings.tests:
            return {}
        start = self.start
        async with start.language.parsing(settings.sandbox):
            return {"tests": read_tests(settings.tests, start.test_folder, start.language)}

    def snapshot(self) -> bytes:
        return self.start.snapshot()

    def assemble(self, means: Means) -> ProjectRun:
        start, settings, runner = self.start, means.settings, means.runner
        pool = Pool(means.journal, lambda: State(start.language))
        leave = Leave(settings.allow_packages, settings.refuse_packages)
        keeps_claims = start.keeps_claims and (settings.safeguards.proofs or bool(start.claims))
        project = Project(pool.state, start, leave, settings.safeguards.examples, keeps_claims)
        roles = means.instructions, means.reviewers, means.replayed
        team = Team(pool, means.models, runner, project, settings, *roles)
        recall_as_recorded(team)
        workflow, _ = _WORKFLOWS[last_start(pool.entries).workflow]
        return ProjectRun(workflow(team, Checker(project, pool, runner, settings)), settings)
