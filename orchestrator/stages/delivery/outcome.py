"""Draws a build's result from its state."""

import math
import shlex
from collections.abc import Sequence

from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.stages.judging import gates
from greensand.orchestrator.stages.judging.suite import Suite
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.proving.ledger import Ledger
from greensand.orchestrator.stages.result import Ending, Result
from greensand.orchestrator.stages.team import Team
from greensand.roles.documents.fixing import Ruling
from greensand.roles.documents.revision import Revision
from greensand.roles.documents.verdicts import Checked, Note
from greensand.roles.state import State
from greensand.sandbox.results import CheckReport


def result_of(
    team: Team, project: Project, checked: Checked | None, ending: Ending, *, by_criterion: bool
) -> Result:
    state, status, why = team.state, ending.status, ending.why
    report = checked.report if checked else CheckReport()
    verdict = checked.verdict if checked else None
    reasons: Sequence[str] = [why]
    if verdict and (status == "passed" or (not verdict.green and status in ("failed", "budget"))):
        reasons = [gates.reason_for(verdict.gates), why][:: 1 if status == "failed" else -1]
    untestable = [r.id for r in state.plan.requirements.requirements if r.kind == "untestable"]
    told = dict.fromkeys(m.text for m in team.pool.messages if isinstance(m, Note))
    notes = [*(f"An example was skipped: {text}" for text in state.plan.spec.skipped), *told]
    notes += (
        [f"No test can show {listed(untestable, 8)}."] if untestable and not by_criterion else []
    )
    aside = [
        Ruling(
            test=f"The example in line {i.line}",
            origin="example",
            decision="withdrawn",
            reason=i.reason,
            quote=i.code,
        )
        for i in state.plan.requirements.illustrations
    ]
    return Result(
        status=status,
        reason=redact(" ".join(filter(None, reasons))),
        gates=verdict.gates if verdict else (),
        tests=report.counts if checked else None,
        coverage=round(report.coverage.percent, 2) if report.coverage else None,
        lint=report.lint,
        mutants=gates.mutant_counts(report),
        failures=verdict.failures if verdict else (),
        notes=tuple(notes),
        # Megabytes of pictures have no place in the JSON. The page finds them in the journal.
        report=report.model_copy(update={"screenshots": {}}) if checked else None,
        requirements=tuple(Suite(project).trace(report)),
        rounds=len(state.loop.rounds),
        assumptions=state.plan.requirements.assumptions,
        uncovered=state.plan.requirements.uncovered,
        rulings=(*aside, *state.loop.rulings),
        criteria=Ledger(project, report).traced if by_criterion else (),
        changes=(state.plan.requirements.revision or Revision()).changes,
        exhausted=ending.exhausted,
        packages=ending.packages,
        questions=state.plan.questions,
    )


def decisive(state: State) -> Checked | None:
    """The widest check of the delivered source, on today's tests if there is one."""
    width = ("visible", "all", "final").index
    ours = [
        checked
        for checked in reversed(state.loop.checks)
        if checked.version == state.source.version
    ]
    return max(ours, key=lambda c: (c.suite == state.suite, width(c.scope)), default=None)


def next_step(result: Result, settings: Settings) -> str:
    status = result.status
    option = " --approve" if status == "review" and not result.waiting else ""
    if result.packages:
        option = "".join(f" --allow-package {shlex.quote(name)}" for name in result.packages)
    elif result.exhausted == "time":
        option = f" --max-time {math.ceil(settings.max_time / 30)}m"
    elif result.exhausted == "cost" and settings.max_cost is not None:
        option = f" --max-cost {max(1, 2 * settings.max_cost):g}"
    elif status == "budget":
        # The flag counts cache reads in full, so the run may already be past the old ceiling.
        option = f" --max-tokens {2 * max(10_000, settings.max_tokens, result.usage.tokens)}"
    elif (
        status == "failed"
        and result.rounds >= settings.max_rounds
        and (result.report or result.parts)
    ):
        option = f" --max-rounds {settings.max_rounds + 4}"
    is_final = status == "passed" or (status, result.workflow) == ("failed", "verify")
    return "" if is_final else f"greensand resume {shlex.quote(result.out)}{option}"
