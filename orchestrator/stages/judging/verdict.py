"""Judges one check of a build: which gates hold, and what must be fixed."""

import shlex
from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial

from greensand.orchestrator.inputs.settings import Gates
from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.stages.judging import gates
from greensand.orchestrator.stages.judging.contracts import contract_verdict
from greensand.orchestrator.stages.judging.failures import group
from greensand.orchestrator.stages.judging.suite import Suite
from greensand.orchestrator.stages.project import Project
from greensand.roles.documents.verdicts import Failure, Gate, Verdict
from greensand.roles.markdown import clip
from greensand.sandbox.results import CheckReport, LintFinding

BUILD_COVERAGE = 80


def judge(
    project: Project,
    source: Mapping[str, str],
    report: CheckReport,
    wanted: Gates,
    *,
    whole: bool,
    waived: Collection[str] = (),
    excused: Collection[str] = (),
) -> Verdict:
    """`whole` means that the held-back tests ran too, so every gate can be judged."""
    parts = [_lint(project, source, report, wanted)]
    if wanted.tests:
        parts.insert(0, _tests(project, source, report, whole))
    if whole:
        parts += [_requirements(project, report)] if wanted.tests else []
        parts += [_interfaces(project, source, report), *_strength(report, wanted)]
    if wanted.tests:
        parts.append(contract_verdict(project, report.traffic, excused, whole=whole))
    parts.append(_smoke(report))
    parts = [part for part in parts if not any(gate.name in waived for gate in part.gates)]
    return Verdict(
        gates=tuple(gate for part in parts for gate in part.gates),
        failures=tuple(failure for part in parts for failure in part.failures),
        unseen=tuple(it for part in parts for it in part.unseen),
    )


def _tests(
    project: Project, source: Mapping[str, str], report: CheckReport, whole: bool
) -> Verdict:
    suite = Suite(project)
    failing = suite.failing(report, held_back=whole)
    gate = gates.tests_gate(
        report, list(dict.fromkeys(project.language.test_files.function_id(t.id) for t in failing))
    )
    texts = {
        **project.start.texts,
        **project.qa_files(held_back=whole),
        **project.state.tests.given,
        **source,
    }
    failures = group(failing, texts, project.language, partial(suite.about, held_back=whole))
    if report.incomplete and not failures:
        failures = [Failure(summary=gate.detail, detail=clip(report.output, 1200))]
    return Verdict(gates=(gate,), failures=tuple(failures))


def new_lint(project: Project, report: CheckReport) -> list[LintFinding]:
    """Findings that were not there before the change. Lines move, so they are not compared."""
    before = project.state.tests.baseline.report.lint if project.state.tests.baseline else ()
    old = Counter((finding.path, finding.code) for finding in before)
    changed = (project.start.changed_lines(project.state.source.files) if before else None) or {}
    new = []
    for finding in sorted(report.lint, key=lambda f: f.line in changed.get(f.path, ())):
        old[finding.path, finding.code] -= 1
        if old[finding.path, finding.code] < 0:
            new.append(finding)
    return new


def _lint(
    project: Project, source: Mapping[str, str], report: CheckReport, wanted: Gates
) -> Verdict:
    ours = [finding for finding in new_lint(project, report) if finding.path in (*source, ".")]
    failures = [
        Failure(
            summary=f"{f.path}:{f.line}: {f.code} {f.message}",
            detail="".join(source[f.path].split("\n")[f.line - 1 : f.line]).strip()[:200],
            path=f.path,
        )
        for f in gates.gated_lint(ours, wanted)[:10]
        if f.path in source  # "." means that the linter itself failed, which no engineer can mend.
    ]
    gate = gates.lint_gate(ours, wanted, " in the source")
    return Verdict(gates=tuple(gate), failures=tuple(failures))


def _requirements(project: Project, report: CheckReport) -> Verdict:
    traced = [r for r in Suite(project).trace(report) if r.status != "untestable"]
    open_ = [r.id for r in traced if r.status != "met"]
    detail = f"{len(traced) - len(open_)} of {len(traced)} shown by passing tests"
    detail += f"; not {listed(open_, 8)}" if open_ else ""
    return Verdict(gates=(Gate(name="requirements", passed=not open_, detail=detail),))


def _interfaces(project: Project, source: Mapping[str, str], report: CheckReport) -> Verdict:
    design, existing = project.state.plan.design, project.start.texts
    unbuilt = project.language.interfaces.unbuilt
    known = set(unbuilt(design, existing, None))
    stubs = [
        (path, name)
        for path, name in unbuilt(design, {**existing, **source}, report.coverage)
        if (path, name) not in known or name.rpartition(".")[2] not in existing[path]
    ]
    problems = [(path, f"{name} in {path} is missing or still a stub") for path, name in stubs]
    is_changed = project.state.source.current.removed or not source.items() <= existing.items()
    if not (is_changed or project.start.may_stay):
        problems.append((next(iter(design.paths), ""), "the source has not been changed"))
    detail = listed([problem for _, problem in problems]) or "all that was designed is built"
    return Verdict(
        gates=(Gate(name="design", passed=not problems, detail=detail),),
        failures=tuple(Failure(summary=problem, path=path) for path, problem in problems),
    )


def _strength(report: CheckReport, wanted: Gates) -> list[Verdict]:
    """QA answers for these two. Engineers get coverage only once QA's turns are used."""
    least = BUILD_COVERAGE if wanted.coverage is None else wanted.coverage
    found = [*gates.coverage_gate(report, least), *gates.mutation_gate(report, wanted.mutation)]
    return [Verdict(gates=(gate,)) for gate in found]


def _smoke(report: CheckReport) -> Verdict:
    if report.smoke is None:
        return Verdict(gates=())
    smoke = report.smoke
    ending = smoke.limit or f"exit code {smoke.exit_code}"
    passed = smoke.exit_code == 0
    command = shlex.join(smoke.command)[:200]
    detail = f"it installs, and runs `{command}`" if passed else f"`{command}`: {ending}"
    failure = Failure(summary=f"Once installed, {detail}", detail=clip(smoke.output, 1500))
    gate = Gate(name="install", passed=passed, detail=detail)
    return Verdict(gates=(gate,), failures=() if passed else (failure,))
