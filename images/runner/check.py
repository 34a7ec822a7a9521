"""A check from start to end: tidy, lint, test, measure, rerun, mutate, install."""

from . import commands, lint, mutation
from .measure import Measurement, is_test
from .suite import Suite, plan
from .wire import Json
from .workspace import Workspace


def check(workspace: Workspace, options: Json) -> Json:
    report: Json = {"tidied": lint.tidy(workspace, options["tidy"]), "warnings": []}
    strict, limits = options["strict"], (options["timeout"], options["test_timeout"])
    trace = options["coverage"] or options["mutants"] > 0
    measured = Measurement(workspace, options["source"], options["lines"], strict=strict)
    python = [path for path in workspace.files if path.endswith(".py")]
    code = [path for path in python if path in measured.sources or not is_test(path)]
    base = plan(workspace, options["select"], guard=code if options["guard_equality"] else None)

    def read_the_sources() -> None:
        if options["lint"]:
            report["lint"], report["warnings"] = lint.lint(workspace, strict=strict)
        if trace:
            measured.parse()

    first = Suite(base | {"trace": trace, "contexts": options["mutants"] > 0}, *limits)
    first.run(meanwhile=read_the_sources)
    report |= {"tests": list(first.results.values()), "output": first.output}
    report["incomplete"] = first.incomplete
    if strict and (changed := workspace.changed(python)):
        report["incomplete"] = f"The run changed the project's own {', '.join(changed[:5])}."
    if trace:
        coverage = measured.report(first.traces)
        report["coverage"] = coverage if options["coverage"] else None

    flaky: dict[str, None] = {}
    for number in range(0 if report["incomplete"] else options["reruns"]):
        workspace.restore()
        again = Suite(base | {"reverse": number == 0}, *limits, afresh=True).run()
        flaky |= dict.fromkeys(_differences(first, again))
        if again.incomplete:
            report["incomplete"] = f"In a rerun: {again.incomplete}"
            break
    report["flaky"] = list(flaky)

    outcomes = {result["outcome"] for result in first.results.values()}
    green = "passed" in outcomes and not outcomes & {"failed", "error"}
    if options["mutants"] and green and not flaky and not report["incomplete"]:
        report["mutants"], warnings = mutation.probe(workspace, measured, first, options)
        report["warnings"] += warnings
    if options["smoke"] is not None:
        report["smoke"] = commands.smoke(workspace, options["smoke"], options["timeout"])
    return report


def _differences(first: Suite, again: Suite) -> list[str]:
    """A test with a random id cannot be compared, so it counts only if it newly fails."""
    return [
        name
        for name, result in again.results.items()
        if result.get("exception") != "not run"
        and (
            result["outcome"] != first.results[name]["outcome"]
            if name in first.results
            else result["outcome"] in ("failed", "error")
        )
    ]
