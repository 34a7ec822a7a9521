"""What the tests must show before a run is green, and how what they lack is made up."""

from dataclasses import dataclass

from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.participants import ORCHESTRATOR
from greensand.orchestrator.stages.proving import evidence
from greensand.orchestrator.stages.proving.ledger import Ledger
from greensand.orchestrator.stages.team import Team
from greensand.orchestrator.stages.writing.names import name_for_delivery
from greensand.orchestrator.stages.writing.tests import TestWriting
from greensand.roles import qa
from greensand.roles.documents.proofs import GapsRaised
from greensand.roles.documents.verdicts import Checked, Verdict


@dataclass(frozen=True)
class ByRequirement:
    """Each requirement has a test that failed on stubs. The checks hold that gate themselves."""

    team: Team
    checker: Checker
    tests: TestWriting

    async def catch_up(self) -> None:
        """Finish what an earlier process began."""

    async def strengthen(self, checked: Checked) -> bool:
        """True if the tests have changed, and must be checked again."""
        return await self.tests.for_contracts(checked) or await self.tests.strengthen(checked)

    def judged(self, checked: Checked) -> Checked:
        return checked

    def tidy_up(self) -> bool:
        """True if the tests have changed."""
        return False


class ByCriterion(ByRequirement):
    """Each criterion is proved by a planted fault, or inspected."""

    async def catch_up(self) -> None:
        for number, raised in enumerate(self.team.state.proofs.raised, 1):
            await self.tests.close_gaps(number, raised.gaps)

    async def strengthen(self, checked: Checked) -> bool:
        if checked.verdict.failures or checked.scope == "visible":
            return False
        return await self.prove(checked) or await self.tests.for_gates(checked)

    async def prove(self, checked: Checked, *, renew_only: bool = False) -> bool:
        """`renew_only` asks a model only to renew faults and inspections that are void."""
        state, proofs = self.team.state, self.team.state.proofs
        if not renew_only and await self.tests.for_contracts(checked):
            return True
        while True:
            await evidence.plant(self.checker, checked.report)
            ledger = Ledger(self.checker.project, checked.report)
            wanted = evidence.lacking_a_fault(ledger, self.team)
            wanted = {
                c: why for c, why in wanted.items() if c.id in proofs.faults or not renew_only
            }
            if not wanted:
                break
            await evidence.write_faults(self.team, wanted)
        unproved = [
            c for c, t in zip(ledger.criteria, ledger.traced, strict=True) if t.state == "unproved"
        ]
        known = {gap.key for raised in proofs.raised for gap in raised.gaps}
        gaps = [gap for c in unproved if (gap := ledger.gap(c.id)).key not in known]
        if gaps and not renew_only:
            suite, step = state.suite, f"gaps/{len(proofs.raised) + 1}"
            self.team.pool.publish(ORCHESTRATOR, step, GapsRaised(gaps=tuple(gaps)))
            await self.catch_up()
            if state.suite != suite:
                return True
        left = [c for c in unproved if c.id not in ledger.debts]
        await evidence.inspect(
            self.team, [c for c in left if c.id in proofs.inspections or not renew_only]
        )
        return False

    def judged(self, checked: Checked) -> Checked:
        ledger, old = Ledger(self.checker.project, checked.report), checked.verdict
        if checked.scope == "visible" or not ledger.criteria:
            return checked
        new = ledger.verdict(self.checker.settings.gates.proved)
        gates = (*old.gates[:2], *new.gates, *old.gates[2:])
        verdict = Verdict(gates=gates, failures=(*old.failures, *new.failures))
        return checked.model_copy(update={"verdict": verdict})

    def tidy_up(self) -> bool:
        return name_for_delivery(self.team, self.checker.project)


def choose_standard(team: Team, checker: Checker) -> ByRequirement:
    """A model that cannot aim a test at a fault is held to the older standard."""
    tests = TestWriting(team, checker.project, checker.settings)
    wanted = checker.settings.safeguards.proofs and checker.settings.gates.tests
    if wanted and team.tactics(qa.PARTICIPANT).habits.learns:
        return ByCriterion(team, checker.waiving("requirements"), tests)
    return ByRequirement(team, checker, tests)
