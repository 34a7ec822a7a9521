"""`greensand check`: the verdict on any project, with no model."""

import os
from contextlib import nullcontext

from greensand.orchestrator.inputs.settings import Settings, load_settings
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.stages.judging import gates
from greensand.orchestrator.stages.judging.failures import group
from greensand.orchestrator.stages.result import CheckResult
from greensand.roles.languages.base import Language
from greensand.roles.languages.choice import language_of_project
from greensand.sandbox import (
    CheckOptions,
    CheckReport,
    ProjectError,
    Sandbox,
    SandboxError,
)
from greensand.sandbox.project import read_project


async def check(
    path: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    mutants: int = 0,
    sandbox: Sandbox | None = None,
) -> CheckResult:
    """Run a project's tests, lint and coverage in the sandbox, and judge them by the gates.

    An open `sandbox` has containers started ahead, which makes repeated checks quicker.
    """
    try:
        settings = settings or load_settings()
        files = read_project(path)
        options = CheckOptions(
            timeout=settings.check_timeout,
            # A project's own slow tests are fine, unless the user set a limit.
            test_timeout=settings.test_timeout
            if "test_timeout" in settings.model_fields_set
            else None,
            python=settings.sandbox.python
            if "python" in settings.sandbox.model_fields_set
            else None,
            mutants=mutants or (settings.safeguards.mutants if settings.gates.mutation else 0),
            services=settings.services,
            toolchain=settings.base_options.toolchain,
        )
        once = settings.sandbox.model_copy(update={"ahead": 0})
        async with nullcontext(sandbox) if sandbox else Sandbox(once) as opened:
            report = await opened.check(path, options)
    except (InvalidInput, ProjectError) as error:
        return CheckResult(status="invalid", reason=str(error))
    except SandboxError as error:
        return CheckResult(status="sandbox_error", reason=str(error))
    language = language_of_project(settings.language, files)
    is_source = language.syntax.is_code
    source = {
        name: data.decode(errors="replace") for name, data in files.items() if is_source(name)
    }
    return _judge(report, settings, source, language)


def _judge(
    report: CheckReport, settings: Settings, source: dict[str, str], language: Language
) -> CheckResult:
    wanted = settings.gates
    failing = [test for test in report.tests if test.failed]
    found = [
        *gates.install_gate(report.not_installed),
        *([gates.tests_gate(report, [test.id for test in failing])] if wanted.tests else []),
        *gates.lint_gate(report.lint, wanted),
        *gates.coverage_gate(report, wanted.coverage),
        *gates.mutation_gate(report, wanted.mutation),
    ]
    return CheckResult(
        status="passed" if all(gate.passed for gate in found) else "failed",
        reason=" ".join([gates.reason_for(found), *report.advice]),
        gates=tuple(found),
        tests=report.counts,
        coverage=round(report.coverage.percent, 2) if report.coverage else None,
        lint=report.lint,
        mutants=gates.mutant_counts(report),
        failures=tuple(group(failing, source, language)),
        notes=report.warnings,
        report=report,
    )
