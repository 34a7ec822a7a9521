"""Gathers evidence for the criteria that lack it, the cheapest kind first."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.participants import note
from greensand.orchestrator.stages.proving.ledger import Ledger
from greensand.orchestrator.stages.proving.shares import shares
from greensand.orchestrator.stages.team import Team
from greensand.roles import inspector, qa
from greensand.roles.context import together
from greensand.roles.documents.plan import Criterion
from greensand.roles.documents.proofs import FaultsPlanted, FaultsWritten, Inspected, ProofsSought
from greensand.roles.ports import NoUsableReply
from greensand.roles.state import digest
from greensand.sandbox.options import Aim
from greensand.sandbox.results import CheckReport

_BATCH = 30  # criteria in one call
_SLOW = 10  # seconds for all tests. Each container that shares the search runs them twice first.
_MOST_JOBS = 4
_REMARKS = {
    "crashed": "your last one gave no answer to compare: a crash, None, or a missing file or key",
    "sweeping": "your last one broke most criteria",
}


async def plant(checker: Checker, report: CheckReport) -> None:
    """Try the mechanical faults, and the written ones, that have not been tried on these tests."""
    while await _plant_some(checker, report):
        pass


async def _plant_some(checker: Checker, report: CheckReport) -> bool:
    """Whether more are left. A long search is journaled in parts, so that a stop keeps them."""
    ledger, state = Ledger(checker.project, report), checker.state
    name_of, version = checker.project.language.test_files.name_of, state.source.version
    proofs = {c.id: proof for c in ledger.criteria if (proof := ledger.proof(c.id))}
    used = {proof.test for proof in proofs.values() if not proof.written}
    aims: list[Aim] = []
    searches: dict[str, str] = {}

    def is_new(id: str, *search: object) -> bool:
        searches[key := digest([version, id, *search])] = id
        return key not in state.proofs.searches

    for id, tests in ledger.tests.items():
        aim = Aim(id=id, tests=tuple(tests))
        if ledger.passes(id) and id not in proofs:
            free = [test for test in tests if test not in used and is_new(id, name_of(test))]
            fault, names = ledger.fault(id), sorted(map(name_of, tests))
            again = fault and (is_new(id, names, fault.model_dump()) or free)
            aim = Aim(
                id=id,
                tests=aim.tests,
                free=tuple(free),
                fault=fault if again else None,
                hint=state.proofs.hints.get(id, ""),
            )
        aims.append(aim)
    if not (sought := sum(bool(aim.free or aim.fault) for aim in aims)):
        return False
    step = f"qa/plant/{state.proofs.steps[FaultsPlanted] + 1}"
    checker.pool.publish(qa.PARTICIPANT, step, ProofsSought(criteria=sought))
    seconds = sum(test.seconds for test in report.tests)
    jobs = min(checker.settings.sandbox.jobs or os.cpu_count() or 1, _MOST_JOBS)
    found = await together(map(checker.plant, shares(aims, jobs if seconds > _SLOW else 1)))
    for warning in (text for it in found for text in (*it.warnings, it.incomplete) if text):
        note(checker.pool, warning)
    untried = {id for it in found for id in it.untried}
    planted = FaultsPlanted(
        version=version,
        searches=tuple(key for key, id in searches.items() if id not in untried),
        plantings=tuple(planting for it in found for planting in it.plantings),
    )
    checker.pool.publish(qa.PARTICIPANT, step, planted)
    return bool(untried)


def lacking_a_fault(ledger: Ledger, team: Team) -> dict[Criterion, str]:
    """Each with what was wrong with the last one. A bad fault is asked for once more."""
    wanted = {}
    for criterion, traced in zip(ledger.criteria, ledger.traced, strict=True):
        id = criterion.id
        if traced.state != "unproved" or not ledger.passes(id) or ledger.proof(id):
            continue
        written, last = team.state.proofs.faults.get(id, []), ledger.planting(id)
        if not written or (written[-1] and not ledger.fault(id)):
            wanted[criterion] = ""
        elif len(written) == 1 and last and last.written and last.outcome in _REMARKS:
            wanted[criterion] = _REMARKS[last.outcome]
    return wanted


async def write_faults(team: Team, wanted: dict[Criterion, str]) -> None:
    role, remarks = inspector.PARTICIPANT, {c.id: text for c, text in wanted.items() if text}
    for batch in _batches(list(wanted)):
        step = f"inspector/faults/{team.state.proofs.steps[FaultsWritten] + 1}"
        written = FaultsWritten(faults=dict.fromkeys(criterion.id for criterion in batch))
        with suppress(NoUsableReply):
            written = await inspector.write_faults(team.context(role), step, batch, remarks)
        team.pool.publish(role, step, written)


async def inspect(team: Team, criteria: Sequence[Criterion]) -> None:
    role = inspector.PARTICIPANT
    for batch in _batches(criteria):
        step = f"inspector/inspect/{team.state.proofs.steps[Inspected] + 1}"
        inspected = Inspected(inspections={})
        try:
            inspected = await inspector.inspect(team.context(role), step, batch)
        except NoUsableReply as error:
            note(team.pool, f"No inspection could be had. {error}")
        team.pool.publish(role, step, inspected)


def _batches(criteria: Sequence[Criterion]) -> Iterator[Sequence[Criterion]]:
    return (criteria[start : start + _BATCH] for start in range(0, len(criteria), _BATCH))
