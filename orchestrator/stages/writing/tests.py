"""Decides when QA writes tests: first, in place of lost ones, afresh, and late."""

import math
from collections.abc import Collection, Mapping, Sequence
from posixpath import basename

from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.errors import BudgetExhausted, ProviderError
from greensand.orchestrator.stages.judging.contracts import requirements_for
from greensand.orchestrator.stages.judging.gaps import gaps_by_requirement
from greensand.orchestrator.stages.participants import note
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.team import Team
from greensand.roles import qa
from greensand.roles.admission import Rules, nothing
from greensand.roles.context import together
from greensand.roles.documents.plan import Requirement
from greensand.roles.documents.proofs import Gap
from greensand.roles.documents.tests import Purpose, Rejection, TestsAdmitted, cited, cited_criteria
from greensand.roles.documents.verdicts import Checked
from greensand.roles.state import digest
from greensand.roles.tactics.base import Tactics

_GAPS = 25  # lines shown to QA at a time


class TestWriting:
    def __init__(self, team: Team, project: Project, settings: Settings) -> None:
        self._team, self._pool, self._state = team, team.pool, team.state
        self._project, self._settings = project, settings

    @property
    def _qa(self) -> Tactics:
        return self._team.tactics(qa.PARTICIPANT)

    async def write_first(self, criteria: Collection[str] | None = None) -> None:
        """For these criteria, or for all."""
        if not self._pool.has("qa/stated", TestsAdmitted) and (
            stated := await self._qa.stated_tests(self._rules())
        ):
            self._pool.publish(qa.PARTICIPANT, "qa/stated", stated)
        ids = [r.id for r in self._state.plan.requirements.testable]
        if criteria is not None:
            ids = [id for id in criteria if id.partition(".")[0] in ids]
        await self._order("", "first", ids)
        first = [a for a in self._state.tests.admissions if a.purpose == "first"]
        broken = [
            r for a in first for each in a.rejections if each.broken for r in each.requirements
        ]
        await self._fill("more", "missing", broken if self._qa.habits.learns else ())

    async def replace_withdrawn(self, round_number: int, withdrawn: Collection[str]) -> None:
        """Replace each withdrawn test, but a replacement only if it was the last proof."""
        state = self._state
        replacements = {
            c.id for a in state.tests.admissions if a.purpose == "replacement" for c in a.cases
        }
        ids: set[str] = set()
        for test in set(withdrawn) - replacements:
            named = cited_criteria(self._project.language.test_files.name_of(test))
            for id in state.tests.withdrawn[test].requirements:
                ids |= {criterion for criterion in named if criterion.startswith(f"{id}.")} or {id}
        if withdrawn:
            await self._fill(f"round{round_number}", "replacement", ids)

    async def _fill(self, label: str, purpose: Purpose, ids: Collection[str]) -> None:
        """Tests for these requirements or criteria, and for each requirement that has none."""
        for attempt, extra in ((label, ids), (f"{label}_again", ())):
            proven = {
                r
                for case in self._state.tests.cases.values()
                if case.proves
                for r in case.requirements
            }
            lacking = {
                requirement.id for requirement in self._state.plan.requirements.testable
            } - proven
            await self._order(attempt, purpose, {*lacking, *extra})

    async def strengthen(self, checked: Checked) -> bool:
        """Once the tests pass, ask for the further ones that are due. True if any were added."""
        if checked.verdict.failures or checked.scope == "visible":
            return False
        suite = self._state.suite
        try:
            await self._fresh()
            if self._state.suite == suite:
                await self._late(checked, ("late", "later"))
        except (BudgetExhausted, ProviderError) as error:
            if not checked.verdict.green:
                raise
            note(self._pool, f"An optional round of further tests was left out. {error}")
        return self._state.suite != suite

    async def close_gaps(self, number: int, gaps: Sequence[Gap]) -> None:
        """What QA writes for an unproved criterion is held back."""
        texts = {
            criterion.id: criterion.text for criterion in self._state.plan.requirements.criteria
        }
        lines: dict[str, list[str]] = {}
        for gap in gaps:
            line = f"{gap.criterion} ({texts[gap.criterion]}): {gap.account}"
            lines.setdefault(gap.criterion.partition(".")[0], []).append(line)
        await self._order(f"fresh{number if number > 1 else ''}", "fresh", lines.keys(), lines)

    async def for_contracts(self, checked: Checked) -> bool:
        """Tests for what a contract documents and no test has shown. True if any came."""
        plan, suite, verdict = self._state.plan, self._state.suite, checked.verdict
        requests: dict[str, list[str]] = {}
        for unseen in () if verdict.failures else verdict.unseen:
            id, *_ = *requirements_for(plan, unseen.label), plan.requirements.testable[0].id
            requests.setdefault(id, []).append(f"{id}: {unseen.request}")
        name = f"contract_{digest([unseen.label for unseen in verdict.unseen])[:6]}"
        for label in (name, f"{name}_again") if requests else ():
            if self._state.suite == suite and not self._pool.has(f"qa/{label}", TestsAdmitted):
                await self._order(label, "fresh", requests.keys(), requests)
                self._pool.publish(qa.PARTICIPANT, f"qa/{label}", nothing("fresh"))
        return self._state.suite != suite

    async def for_gates(self, checked: Checked) -> bool:
        """Late tests, only where a gate needs them, and once for each gap. True if any came."""
        suite = self._state.suite
        if not checked.verdict.green:
            await self._late(checked, ("late",))
        return self._state.suite != suite

    async def _fresh(self) -> None:
        """Code that was fixed to pass a revealed test faces new held-back ones, once a run."""
        revealed = self._state.tests.revealed
        ids = {
            r
            for test in revealed
            if test in self._state.tests.cases
            for r in self._state.tests.cases[test].requirements
        }
        fresh = [a for a in self._state.tests.admissions if a.purpose == "fresh"]
        if not any(case.id in revealed for admitted in fresh for case in admitted.cases):
            await self._order("fresh", "fresh", ids)
        elif spent := sorted(
            ids
            - {
                r
                for t in self._state.tests.held_back
                for r in self._state.tests.cases[t].requirements
            }
        ):
            note(
                self._pool,
                f"The engineers have seen every test of {', '.join(spent)}: none is held back.",
            )

    async def _late(self, checked: Checked, labels: Sequence[str]) -> None:
        """One round for all that the tests miss, and one more if a gate still depends on it."""
        needed = not checked.verdict.green
        # With no round left to fix or dispute it, a wrong late test would fail a sound project.
        affordable = len(self._state.loop.rounds) < self._settings.max_rounds
        # A model that cannot aim a test at a line would only cost rounds.
        useful = self._settings.safeguards.late_tests and self._qa.habits.learns
        if not needed and not (useful and affordable):
            return
        suite = self._state.suite
        gaps = gaps_by_requirement(self._project, checked.report)
        for label in labels if needed else labels[:1]:
            if self._state.suite == suite and not self._pool.has(f"qa/{label}", TestsAdmitted):
                await self._order(label, "late", gaps.keys(), gaps)
                self._pool.publish(qa.PARTICIPANT, f"qa/{label}", nothing("late"))

    async def _order(
        self,
        label: str,
        purpose: Purpose,
        ids: Collection[str],
        gaps: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """Ask for tests of these requirements or criteria, in batches that a resumed run finds."""
        testable = self._state.plan.requirements.testable
        batches = max(1, round(len(testable) / self._qa.habits.batch))
        size = math.ceil(len(testable) / batches)
        orders, most = [], _GAPS if purpose == "late" else None
        rest = [r for r in self._state.plan.requirements.requirements if r.kind == "untestable"]
        groups = [testable[start : start + size] for start in range(0, len(testable), size)]
        for batch in groups:
            span = dict.fromkeys([batch[0].id, batch[-1].id])
            batch = (*batch, *rest) if batch is groups[-1] else batch
            wanted = _narrowed(batch, ids)
            name = "_".join(filter(None, ["_to_".join(span), label])).lower()
            if wanted and not self._pool.has(f"qa/{name}", TestsAdmitted):
                places = dict.fromkeys(gap for r in wanted for gap in (gaps or {}).get(r.id, ()))
                orders.append(
                    qa.Order(
                        name, purpose, wanted, self._reasons(wanted, purpose), list(places)[:most]
                    )
                )
        await together(self._write(order) for order in orders)

    def _reasons(self, requirements: Sequence[Requirement], purpose: Purpose) -> list[str]:
        """What became of QA's earlier tests of these requirements."""
        admissions = self._state.tests.admissions if purpose != "late" else ()
        earlier = [rejection for admitted in admissions for rejection in admitted.rejections]
        for ruling in self._state.loop.rulings:
            if ruling.decision == "withdrawn":
                name = self._project.language.test_files.name_of(ruling.test)
                earlier.append(
                    Rejection(
                        text=f"{name} was withdrawn: {ruling.reason}", requirements=cited(name)
                    )
                )
        ids = {requirement.id for requirement in requirements}
        return [each.text for each in earlier if ids & set(each.requirements or ids)][-12:]

    async def _write(self, order: qa.Order) -> None:
        admitted = await self._qa.tests(order, self._rules())
        self._pool.publish(qa.PARTICIPANT, f"qa/{order.name}", admitted)

    def _rules(self) -> Rules:
        settings, start = self._settings, self._project.start
        tests = self._state.tests
        renamed = [path for names in tests.renamings for path in names.paths.values()]
        return Rules(
            red_first=settings.safeguards.red_first,
            hold_back=settings.safeguards.held_back,
            project=start.language.layout.test_setup(start.texts)
            if start.hides_source
            else start.files,
            folder=start.test_folder,
            prefix=start.test_prefix,
            taken=frozenset(map(basename, [*start.files, *tests.given, *renamed])),
        )


def _narrowed(requirements: Sequence[Requirement], ids: Collection[str]) -> list[Requirement]:
    return [
        r if r.id in ids else r.with_criteria(texts)
        for r in requirements
        if (texts := {c.id: c.text for c in r.numbered if r.id in ids or c.id in ids})
    ]
