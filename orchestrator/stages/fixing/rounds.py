"""Bounds the fix loop: when a round starts, with which approach, and from which version."""

from collections.abc import Mapping, Sequence

from greensand.orchestrator.runtime.phrases import count
from greensand.orchestrator.stages.fixing.routing import assign
from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.judging.gaps import gaps_in
from greensand.orchestrator.stages.judging.suite import Suite
from greensand.orchestrator.stages.participants import ORCHESTRATOR
from greensand.roles.documents.fixing import Approach, RoundStarted
from greensand.roles.documents.source import SourceChanged
from greensand.roles.documents.verdicts import Checked, Failure
from greensand.roles.state import LoopState
from greensand.roles.tactics.base import Tactics

_CONTENDERS = 4  # versions checked again before the best is delivered


def start_round(checker: Checker, engineers: Tactics, checked: Checked) -> str:
    """Start the next round, or go back to a better version first. Returns why neither can be."""
    state = checker.state
    number = len(state.loop.rounds) + 1
    failures = checked.verdict.failures or _dead_code(
        checker.project.start.judged(state.source.files), checked
    )
    if not failures:
        return "There is nothing that an engineer could fix."
    if number > checker.settings.max_rounds:
        return f"The limit of {count(checker.settings.max_rounds, 'fix round')} was reached."
    approach = (
        _approach(state.loop, engineers, failures)
        if checker.settings.safeguards.change_approach
        else "edit"
    )
    if approach is None:
        return "Fixes stopped making progress, with every approach."
    # A model that learns gets one round to mend what its fix broke.
    if (approach != "edit" or not engineers.habits.learns) and _go_back(checker, checked, number):
        return ""
    round_ = RoundStarted(
        round=number, approach=approach, assignments=assign(checker.project, failures)
    )
    checker.pool.publish(ORCHESTRATOR, f"round-{number}", round_)
    return ""


def _approach(loop: LoopState, engineers: Tactics, failures: Sequence[Failure]) -> Approach | None:
    """Move on while the failures include all of an earlier round's: a repeat, or a swing back."""
    earlier = [_keys([f for a in r.assignments for f in a.failures]) for r in loop.rounds]
    repeats = sum(keys <= _keys(failures) for keys in earlier)
    last = loop.rounds[-1].approach if loop.rounds else None
    return engineers.approach(repeats, last, resumed=loop.given_up)


def _keys(failures: Sequence[Failure]) -> set[str]:
    return {key for failure in failures for key in failure.tests or [failure.summary]}


def _dead_code(source: Mapping[str, str], checked: Checked) -> tuple[Failure, ...]:
    """QA has had its turns, so what is still not covered may be code that nothing needs."""
    if not any(gate.name == "coverage" and not gate.passed for gate in checked.verdict.gates):
        return ()
    places: dict[str, list[str]] = {}
    for path, line, account in gaps_in(source, checked.report.model_copy(update={"mutants": None})):
        places.setdefault(path, []).append(f"line {line} {account}")
    return tuple(
        Failure(
            summary=f"Coverage is too low: remove what no requirement needs from {path}",
            detail="\n".join(lines[:30]),
            path=path,
        )
        for path, lines in places.items()
    )


def _ranked(checker: Checker) -> list[tuple[tuple[int, int], str]]:
    """Versions by the visible tests of today that they are known to pass, the best first."""
    suite = Suite(checker.project)
    scores = {c.version: suite.score(c.report, held_back=False) for c in checker.state.loop.checks}
    known = [(scores[version], version) for version in checker.state.source.versions]
    known.reverse()  # Of two equals, the later has had more mended.
    return sorted(known, key=lambda pair: pair[0], reverse=True)


def _go_back(checker: Checker, checked: Checked, number: int) -> bool:
    step = f"round-{number}/restore"
    score, version = next(iter(_ranked(checker)), ((0, 0), ""))
    if checker.pool.has(step, SourceChanged) or score <= Suite(checker.project).score(
        checked.report, held_back=False
    ):
        return False
    _restore(checker, step, version)
    return True


def _restore(checker: Checker, step: str, version: str) -> None:
    source = checker.state.source.versions[version]
    change = SourceChanged(
        files=dict(source.files),
        removed=tuple(sorted(source.removed)),
        cause="restored",
        round=len(checker.state.loop.rounds),
    )
    checker.pool.publish(ORCHESTRATOR, step, change)


async def settle_on_best(checker: Checker, *, recheck: bool = True) -> None:
    """Make the version that does best on today's tests the current one."""
    state = checker.state
    if not recheck:  # Time is up, so the checks so far must do.
        if state.source.versions and (version := _ranked(checker)[0][1]) != state.source.version:
            _restore(checker, f"best/{len(state.loop.checks)}/{state.source.version}", version)
        return
    if not state.plan.graph.tasks or not (state.tests.cases or state.loop.checks):
        return
    if not all(
        checker.pool.has(f"engineer/write/{t.id}", SourceChanged) for t in state.plan.graph.tasks
    ):
        return
    best = await checker.check("all")
    suite = Suite(checker.project)

    def merit(checked: Checked) -> tuple[tuple[int, int], int]:
        gates = sum(gate.passed for gate in checked.verdict.gates)
        return suite.score(checked.report, held_back=True), gates

    for _, version in _ranked(checker)[:_CONTENDERS]:
        best = max(best, await checker.check("all", state.source.versions[version]), key=merit)
    if best.version != state.source.version:
        _restore(checker, f"best/{len(state.loop.checks)}/{state.source.version}", best.version)
    if best.verdict.green:
        await checker.verify()
