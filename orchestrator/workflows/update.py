"""`greensand update`: brings a built project in line with its changed spec, and does no more.

record + spec -> product manager -> architect -+-> engineers ----------------+-> checks -> proofs
                 criteria that      what that  +-> stale tests go, QA's new -+   as in a build
                 change             touches
"""

import asyncio
from dataclasses import replace

from greensand.orchestrator.inputs.revised import differs
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.stages import revising
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.judging.baseline import record_baseline
from greensand.orchestrator.stages.judging.leftovers import Leftovers
from greensand.orchestrator.stages.judging.reviews import review, with_objections
from greensand.orchestrator.stages.participants import note
from greensand.orchestrator.stages.project import CHANGES_FILES
from greensand.orchestrator.stages.proving import evidence
from greensand.orchestrator.stages.writing import inherited
from greensand.orchestrator.stages.writing.source import write_source
from greensand.orchestrator.workflows.build import Build
from greensand.roles import qa
from greensand.roles.context import together
from greensand.roles.documents.verdicts import Checked
from greensand.roles.documents.work import SourceEdited


class Update(Build):
    async def run(self, workspace: Workspace) -> str:
        team, project = self.team, self.project
        team.pool.listen(CHANGES_FILES, lambda: self.deliver(workspace))
        is_changed = differs(project.start.record, team.state.plan.spec, team.state.plan.spec_text)
        if is_changed and not team.tactics(qa.PARTICIPANT).habits.learns:
            raise InvalidInput(
                "`update` needs a model with a window over 8k. Name one with --model."
            )
        await record_baseline(self.checker)
        if not is_changed:
            return await self._check_as_it_stands()
        await revising.revise_requirements(team, project)
        await revising.revise_design(team, project)
        revising.name_replaced_edits(team, project)
        self._wait_for_review()
        inherited.adopt_tests(team, project)
        inherited.stop_for_edits_at_odds(project)
        self._judge_leftovers()
        await self.checker.try_environment()
        needs_work = revising.write_task(team, project)
        self.catch_up()
        if needs_work:
            team.pool.listen((SourceEdited,), self.catch_up)
            tests = asyncio.ensure_future(self._tests.write_first(inherited.untested(project)))
            await together([write_source(team, self.checker, tests), tests])
            revising.delete_dropped_files(team, project)
        return await self._fix_until_green()

    async def _check_as_it_stands(self) -> str:
        """With no model, and so with no reviewer."""
        self.team = replace(self.team, reviewers=())
        revising.keep_plan(self.team, self.project)
        inherited.adopt_tests(self.team, self.project)
        revising.name_replaced_edits(self.team, self.project)
        note(self.team.pool, "The spec has not changed, so the project was only checked.")
        checked = await self.checker.check(self.checker.scopes()[-1])
        if self._settings.safeguards.proofs:
            await evidence.plant(self.checker, checked.report)
        return "To have that mended, use `greensand verify --fix`."

    def _judge_leftovers(self) -> None:
        leftovers = Leftovers(self.checker)
        others = [role for role in self.team.reviewers if role.name != leftovers.name]
        self.team = replace(self.team, reviewers=[*others, *[leftovers] * leftovers.has_work])

    async def _reviewed(self, checked: Checked) -> Checked:
        """What is left of a removed feature is for engineers to delete, not for QA to cover."""
        if checked.verdict.green or checked.verdict.failures:
            return await super()._reviewed(checked)
        team = replace(
            self.team, reviewers=[r for r in self.team.reviewers if r.name == Leftovers.name]
        )
        await review(team)
        return with_objections(team, checked)
