"""How the project stood before the change."""

from greensand.orchestrator.runtime.phrases import count, listed
from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.participants import ORCHESTRATOR, note
from greensand.roles.context import options_for
from greensand.roles.documents.verdicts import Baseline
from greensand.sandbox.errors import ProjectError


async def record_baseline(checker: Checker) -> None:
    """Run the project's own tests before anything is paid for."""
    files, pool, settings = checker.project.start.files, checker.pool, checker.settings
    if not files or checker.state.tests.baseline:
        return
    claimed = checker.state.proofs.claimed  # Its tests need the services of its design.
    options = options_for(
        settings.base_options,
        claimed.claims.design if claimed else checker.state.plan.design,
        source=(),  # Traced as later checks are: that alone can fail a test of speed.
        strict=True,
        guard_equality=settings.safeguards.equality,
        reruns=2 if settings.safeguards.flaky else 0,
    )
    report = await checker.runner.check(files, options)
    for warning in report.warnings:
        note(pool, warning)
    if report.incomplete:
        raise ProjectError(
            f"The project's own tests do not run to their end: {report.incomplete}. "
            "Mend that or raise check_timeout; `greensand check` shows more."
        )
    as_found = checker.project.start.as_found
    failing = [t.id for t in report.tests if t.failed or t.id in report.flaky]
    if failing:
        note(pool, f"{count(len(failing), 'test')} failed {as_found} too: {listed(failing)}.")
    if report.lint:
        note(pool, f"The project had {count(len(report.lint), 'lint finding')} {as_found}.")
    pool.publish(ORCHESTRATOR, "baseline", Baseline(report=report, packages=report.packages))
