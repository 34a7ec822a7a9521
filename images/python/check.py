"""A check from start to end: tidy, lint, test, measure, rerun, plant faults, install."""

from ..supervisor import screenshots, suites, traffic
from ..supervisor.wire import Json
from . import lint, venv
from .measure import Measurement, is_test
from .project import PythonCopy
from .suite import SuiteRun, plan

_MOST_RETRIED = 10  # Tracing upsets tests of speed, depth or tracing itself, and those are few.


def check(project: PythonCopy, job: Json) -> Json:
    options = job["options"]
    report: Json = {"tidied": lint.tidy(project, options["tidy"]), "warnings": []}
    strict, limits = options["strict"], (options["timeout"], options["test_timeout"])
    plants = bool(options["mutants"] or options["aims"])
    trace = options["coverage"] or plants
    measured = Measurement(project, options["source"], options["lines"], strict=strict)
    python = [path for path in project.files if path.endswith(".py")]
    code = [path for path in python if path in measured.sources or not is_test(path)]
    base = plan(project, options) | {"guard": code if options["guard_equality"] else None}
    if trace:
        measured.prepare()

    def read_the_sources() -> None:
        if options["lint"]:
            report["lint"], report["warnings"] = lint.lint(project, strict=strict)
        if trace:
            measured.parse()

    if options["traffic"]:
        traffic.start()
    first = SuiteRun(base | {"contexts": plants}, *limits)
    first.run(meanwhile=read_the_sources)
    if options["traffic"]:
        report["traffic"] = traffic.take(project)
    if options["screenshots"]:
        report["screenshots"] = screenshots.Collector(project).take()
    changed = project.changed(python) if strict else []
    report["incomplete"] = suites.changed_itself(changed) or first.incomplete
    if trace:
        coverage = measured.report()
        report["coverage"] = coverage if options["coverage"] else None
    if trace and not strict and (plain := _untraced(project, first, base, limits)):
        names = ", ".join(suites.differences(first, plain)[:5])
        report["warnings"].append(f"These failed under coverage, and pass without it: {names}.")
        first, report["incomplete"] = plain, plain.incomplete
    report |= {"tests": list(first.results.values()), "output": first.output}

    def again(reverse: bool) -> SuiteRun:
        project.restore()
        # A fork shares PID 1's hash seed, so it would hide tests that depend on a set's order.
        return SuiteRun(base | {"reverse": reverse, "afresh": True}, *limits).run()

    suites.rerun(report, first, options, again)
    if plants:
        from ..supervisor import mutation, proofs
        from .planter import PythonPlanter

        planter = PythonPlanter(project, measured, base)
        mutation.probe(report, project, planter, first, options)
        proofs.prove(report, project, planter, first, options)
    if "wheel" in job:
        from .smoke import smoke

        report["smoke"] = smoke(job["wheel"], options["smoke"], options["timeout"])
    return report | {"not_installed": job["installed"]["failure"], "packages": venv.packages()}


def _untraced(
    project: PythonCopy, traced: SuiteRun, base: Json, limits: tuple[float, float | None]
) -> SuiteRun | None:
    """A whole run without coverage, if that passes tests which failed with it."""
    failed = [
        name
        for name, result in traced.results.items()
        if result["outcome"] == "failed" and not result.get("exception", "").endswith(" limit")
    ]
    if traced.incomplete or not 0 < len(failed) <= _MOST_RETRIED:
        return None
    for select in (failed, base["select"]):
        project.restore()
        run = SuiteRun(base | {"select": select}, *limits).run()
        if not any(run.results.get(name, {}).get("outcome") == "passed" for name in failed):
            return None
    return run
