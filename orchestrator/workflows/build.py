"""`greensand build`. Each stage skips what the journal already holds, so this also resumes a run.

spec -> product manager -> architect -> project manager -+-> engineers -+-> checks -> proofs -> out
         criteria           design        task graph     +-> QA's tests +   |  ^  ^     |
                                                                            v  |  |     v
                                                         engineers fix or dispute  QA adds tests
"""

import asyncio
from collections.abc import Callable

from greensand.orchestrator.runtime.errors import NeedsReview
from greensand.orchestrator.stages import planning
from greensand.orchestrator.stages.delivery.outcome import decisive, result_of
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.fixing.disputes import stop_for_contradictions
from greensand.orchestrator.stages.fixing.fixes import fix_or_dispute
from greensand.orchestrator.stages.fixing.rounds import settle_on_best, start_round
from greensand.orchestrator.stages.judging.baseline import record_baseline
from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.judging.reviews import review, with_reviews
from greensand.orchestrator.stages.participants import ORCHESTRATOR, note
from greensand.orchestrator.stages.project import CHANGES_FILES
from greensand.orchestrator.stages.proving import evidence
from greensand.orchestrator.stages.proving.standards import choose_standard
from greensand.orchestrator.stages.result import Ending, Result
from greensand.orchestrator.stages.team import Team
from greensand.orchestrator.stages.writing.source import write_source
from greensand.roles import engineer
from greensand.roles.context import together
from greensand.roles.documents.fixing import GaveUp, RoundEnded
from greensand.roles.documents.verdicts import Checked
from greensand.roles.documents.work import SourceEdited


class Build:
    def __init__(self, team: Team, checker: Checker) -> None:
        self.standard = choose_standard(team, checker)
        self.team, self.checker, self.project = team, self.standard.checker, checker.project
        self.catch_up: Callable[[], None] = lambda: None
        """In a replay, publishes what the user did at this point of the recorded run."""
        self._loop, self._settings = team.state.loop, checker.settings
        self._tests = self.standard.tests

    async def run(self, workspace: Workspace) -> str:
        self.team.pool.listen(CHANGES_FILES, lambda: self.deliver(workspace))
        await record_baseline(self.checker)
        await planning.write_requirements(self.team)
        await planning.write_design(self.team)
        self._wait_for_review()
        await self.checker.try_environment()
        await planning.write_tasks(self.team)
        self.catch_up()
        self.team.pool.listen((SourceEdited,), self.catch_up)
        tests = asyncio.ensure_future(self._tests.write_first())
        await together([write_source(self.team, self.checker, tests), tests])
        return await self._fix_until_green()

    def _wait_for_review(self) -> None:
        if self._settings.review and not self.team.state.plan.approved:
            raise NeedsReview(
                "The requirements and the design wait for your review. No code is paid for."
            )

    async def _fix_until_green(self) -> str:
        while True:
            self.catch_up()
            await self._finish_round()
            self.catch_up()
            await self.standard.catch_up()
            checked = await self._reviewed(await self.checker.verify())
            if await self.standard.strengthen(checked):
                continue
            checked = self.standard.judged(checked)
            if checked.verdict.green:
                if self.standard.tidy_up():
                    continue
                return ""
            if why_not := start_round(
                self.checker, self.team.tactics(engineer.PARTICIPANT), checked
            ):
                return why_not

    async def _reviewed(self, checked: Checked) -> Checked:
        if checked.verdict.green:
            await review(self.team)
        return with_reviews(self.team, checked)

    async def _finish_round(self) -> None:
        for round_ in self._loop.rounds[self._loop.rounds_ended :]:
            withdrawn = await fix_or_dispute(self.team, self.checker, round_)
            await self._tests.replace_withdrawn(round_.round, withdrawn)
            ended = RoundEnded(round=round_.round)
            self.team.pool.publish(ORCHESTRATOR, f"round-{round_.round}", ended)
        stop_for_contradictions(self._loop)

    async def settle(self, ending: Ending) -> None:
        if not self.is_green():
            await settle_on_best(self.checker, recheck=not ending.cut_short)
        checked = decisive(self.team.state)
        if checked and self._settings.safeguards.proofs and not ending.cut_short:
            await evidence.plant(self.checker, checked.report)  # So that the count is the true one.
        if self.is_green() and ending.why:
            note(self.team.pool, f"The run ended early, with every gate passed. {ending.why}")
        elif not self.is_green() and ending.status == "failed":
            self.team.pool.publish(ORCHESTRATOR, f"end/{len(self._loop.rounds)}", GaveUp())

    def is_green(self) -> bool:
        checked = self.checker.recorded(self.checker.scopes()[-1], self.team.state.source.version)
        passed = checked is not None and self._judged(checked).verdict.green
        return passed and not self._loop.contradictions

    def _judged(self, checked: Checked) -> Checked:
        return self.standard.judged(with_reviews(self.team, checked))

    def deliver(self, workspace: Workspace) -> None:
        workspace.deliver(self.project.start.as_delivered(self.project.with_documents()))

    def result(self, ending: Ending) -> Result:
        checked, proofs = decisive(self.team.state), self._settings.safeguards.proofs
        checked = self._judged(checked) if checked else None
        return result_of(self.team, self.project, checked, ending, by_criterion=proofs)
