"""One fix round: engineers fix or dispute, and the product manager rules."""

from functools import partial

from greensand.orchestrator.stages.fixing import disputes
from greensand.orchestrator.stages.fixing.candidates import best_candidate
from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.judging.suite import Suite
from greensand.orchestrator.stages.remembering.recall import recall_for_round
from greensand.orchestrator.stages.team import Team
from greensand.orchestrator.stages.writing.source import EngineersCopy, announce
from greensand.roles import engineer
from greensand.roles.context import together
from greensand.roles.documents.fixing import Assignment, RoundStarted
from greensand.roles.documents.source import SourceChanged
from greensand.roles.engineer import FixOptions


async def fix_or_dispute(team: Team, checker: Checker, round_: RoundStarted) -> list[str]:
    """Returns the tests that were withdrawn in the round."""
    if checker.settings.safeguards.disputes:
        disputes.lodge_objections(team, Suite(checker.project), round_)
        disputes.lodge_for_silent_engineers(team, Suite(checker.project), round_)
    await disputes.hear(team, round_)
    recall_for_round(team, checker.project, round_)
    await together(_fix(team, checker, round_, assignment) for assignment in round_.assignments)
    return await disputes.hear(team, round_)


async def _fix(team: Team, checker: Checker, round_: RoundStarted, assignment: Assignment) -> None:
    state, role, settings = team.state, engineer.PARTICIPANT, checker.settings
    step = f"engineer/fix/{assignment.task}/round-{round_.round}"
    standing = [
        f for f in assignment.failures if not f.tests or set(f.tests) - state.tests.withdrawn.keys()
    ]
    if team.pool.has(step, SourceChanged) or not standing or state.loop.overtaken == round_.round:
        return
    assignment = assignment.model_copy(update={"failures": tuple(standing)})
    options = FixOptions(
        round_.approach, settings.safeguards.disputes, afresh=round_.approach == "rewrite"
    )
    taken = frozenset(p for a in round_.assignments if a.task != assignment.task for p in a.files)
    copy = EngineersCopy(team, checker, taken)
    tactics = team.tactics(role)
    fix = (
        partial(best_candidate, tactics, checker)
        if round_.approach == "candidates"
        else tactics.fix
    )
    work = await fix(step, assignment, options, copy)
    disputes.lodge(team, Suite(checker.project), role, round_, work.disputes)
    disputes.lodge_objections(team, Suite(checker.project), round_)
    announce(team, step, work, assignment.task, round_.round)
