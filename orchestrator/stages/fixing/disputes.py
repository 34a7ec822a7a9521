"""Brings disputed tests before the product manager."""

from collections.abc import Iterable
from contextlib import suppress

from greensand.orchestrator.runtime.errors import NeedsReview
from greensand.orchestrator.stages.judging.suite import Suite
from greensand.orchestrator.stages.participants import ORCHESTRATOR
from greensand.orchestrator.stages.team import Team
from greensand.roles import engineer, product_manager
from greensand.roles.context import together
from greensand.roles.documents.fixing import Dispute, RoundStarted, Ruling
from greensand.roles.documents.verdicts import Failure
from greensand.roles.markdown import clip
from greensand.roles.participant import Participant
from greensand.roles.ports import NoUsableReply
from greensand.roles.state import LoopState
from greensand.sandbox.results import CheckReport

_HEARINGS = 2  # for one test


def lodge(
    team: Team, suite: Suite, sender: Participant, round_: RoundStarted, disputes: Iterable[Dispute]
) -> None:
    for dispute in disputes:
        test = dispute.test
        failure = next(f for f in _failures(round_) if test in f.tests)
        if sum(
            ruling.test == test for ruling in team.state.loop.rulings
        ) < _HEARINGS and suite.is_one_test(test):
            evidence = {
                "origin": suite.origin(test),
                "inherited": suite.is_inherited(test),
                "test_source": suite.source_of(test),
                "support": suite.support_of(test),
                "failure": f"{failure.summary}\n{failure.detail}".strip(),
            }
            team.pool.publish(sender, _step(round_, test), dispute.model_copy(update=evidence))


def lodge_objections(team: Team, suite: Suite, round_: RoundStarted) -> None:
    """What engineers said of a test on the way is heard in the first round in which it fails."""
    failing = {test for failure in _failures(round_) for test in failure.tests}
    disputes = [
        Dispute(test=test, origin=suite.origin(test), reason=reason)
        for test, reason in team.state.loop.objections.items()
        if test in failing and suite.origin(test) != "engineer"
    ]
    lodge(team, suite, engineer.PARTICIPANT, round_, disputes)


def lodge_for_silent_engineers(team: Team, suite: Suite, round_: RoundStarted) -> None:
    """Dispute a test of QA's that outlasts the fixes, unless witnesses will speak of it."""
    failures = _failures(round_)
    outranked = any(failure.origin in ("user", "example") for failure in failures)
    if outranked or _has_witnesses(team, round_):
        return
    for failure in (f for f in failures if f.origin == "qa" and len(f.tests) == 1):
        (test,) = failure.tests
        earlier = [r for r in team.state.loop.rounds if r.round < round_.round]
        heard = [r.round for r in earlier if team.pool.has(_step(r, test), Dispute)]
        since = [r for r in earlier if r.round >= max(heard, default=0)]
        survived = sum(any(test in f.tests for f in _failures(r)) for r in since)
        if reason := team.tactics(engineer.PARTICIPANT).objection(survived, heard=bool(heard)):
            lodge(
                team, suite, ORCHESTRATOR, round_, [Dispute(test=test, origin="qa", reason=reason)]
            )


async def hear(team: Team, round_: RoundStarted) -> list[str]:
    """Get a ruling on each dispute of this round. Returns the tests that were withdrawn in it."""
    latest = {dispute.test: dispute for dispute in team.state.loop.disputes}
    cases = [d for test, d in latest.items() if team.pool.has(_step(round_, test), Dispute)]
    await together(_rule(team, round_, dispute) for dispute in cases)
    return [dispute.test for dispute in cases if dispute.test in team.state.tests.withdrawn]


async def _rule(team: Team, round_: RoundStarted, dispute: Dispute) -> None:
    step = _step(round_, dispute.test)
    if team.pool.has(step, Ruling):
        return
    role = product_manager.PARTICIPANT
    ruling = Ruling(
        test=dispute.test, origin=dispute.origin, decision="upheld", reason="No usable ruling came."
    )
    with suppress(NoUsableReply):
        ruling = await team.tactics(role).rule(
            step, dispute, witnessed=_has_witnesses(team, round_)
        )
    if any(earlier.amendment for earlier in team.state.loop.rulings):
        ruling = ruling.model_copy(update={"amendment": ""})
    team.pool.publish(role, step, ruling)


def stop_for_contradictions(loop: LoopState) -> None:
    if loop.contradictions:
        ruling = loop.contradictions[0]
        test = next(d.test_source for d in reversed(loop.disputes) if d.test == ruling.test)
        raise NeedsReview(
            f'The spec says "{ruling.quote}", which was ruled to contradict {ruling.test}:\n'
            f"{test}\n{ruling.reason}\nCorrect the run's copy of the spec or of your test and "
            "resume, or resume with --approve to let the test stand."
        )


def _has_witnesses(team: Team, round_: RoundStarted) -> bool:
    return round_.approach == "candidates" and bool(
        team.tactics(engineer.PARTICIPANT).habits.witnesses
    )


def _failures(round_: RoundStarted) -> list[Failure]:
    return [failure for assignment in round_.assignments for failure in assignment.failures]


def _step(round_: RoundStarted, test: str) -> str:
    return f"product_manager/ruling/round-{round_.round}/{test}"


async def rule_on_failures(team: Team, suite: Suite, report: CheckReport) -> bool:
    """Get a ruling on each failing test of QA's that has had none. True if one was withdrawn."""
    heard, withdrawn = {r.test for r in team.state.loop.rulings}, len(team.state.tests.withdrawn)
    round_, cases = RoundStarted(round=0, approach="edit", assignments=()), {}
    for result in reversed(suite.failing(report, held_back=False)):
        test = suite.function_of(result)
        if test not in heard and suite.origin(test) == "qa" and suite.is_one_test(test):
            cases[test] = Dispute(
                test=test,
                origin="qa",
                reason="It fails on code that others wrote, and will be reported as their fault.",
                test_source=suite.source_of(test),
                support=suite.support_of(test),
                failure=clip(
                    f"{result.id}\n{result.exception}: {result.message}\n{result.output}", 2500
                ),
            )
    for test in sorted(cases):
        team.pool.publish(ORCHESTRATOR, _step(round_, test), cases[test])
    await together(_rule(team, round_, cases[test]) for test in sorted(cases))
    return len(team.state.tests.withdrawn) > withdrawn
