"""A check from start to end: tidy, lint, test, measure, rerun, plant faults, install."""

from collections.abc import Mapping

from ..supervisor import screenshots, suites, traffic
from ..supervisor.wire import Json
from . import layout, lint
from .measure import Counters
from .paths import RECEIPT
from .planter import NodePlanter
from .project import NodeCopy, load, packages
from .smoke import smoke
from .suite import ScriptRun, plan


def check(project: NodeCopy, job: Json) -> Json:
    options = job["options"]
    report: Json = {"tidied": lint.tidy(project, options["tidy"])}
    report["warnings"] = load(RECEIPT).get("warnings", [])
    base, plants = plan(options), bool(options["mutants"] or options["aims"])
    linting = lint.Linting(project, options) if options["lint"] else None
    traces = options["coverage"] or plants
    counters = Counters(
        project, options if traces else options | {"source": ()}, with_faults=plants
    )
    traced = {"contexts": plants, "beacons": traces and "browser" in options["services"]}

    def suite(wishes: Json, changed: Mapping[str, bytes] | None = None) -> ScriptRun:
        return ScriptRun(
            project, base | wishes, options["timeout"], options["test_timeout"], changed
        )

    def again(wishes: Json, changed: Mapping[str, bytes] | None = None) -> ScriptRun:
        project.restore()
        return suite(wishes, changed).run()

    def finish_linting() -> None:
        if linting:
            report["lint"], warnings = linting.finish()
            report["warnings"] += warnings

    if options["traffic"]:
        traffic.start()
    first = suite(traced, counters.counted).run(finish_linting)
    if options["traffic"]:
        report["traffic"] = traffic.take(project)
    counters.read(first.marks, list(first.results))
    report["coverage"] = counters.report() if options["coverage"] else None
    if options["screenshots"]:
        report["screenshots"] = screenshots.Collector(project).take()
    code = [path for path in project.files if layout.is_code(path) or path.endswith(".snap")]
    changed = project.changed(code) if options["strict"] and first.is_whole else []

    # Code can tell that it has counters: by its speed, its types or its own text.
    failed = [
        name
        for name, result in first.results.items()
        if result["outcome"] in ("failed", "error")
        and not result.get("exception", "").endswith(" limit")
    ]
    flaky = []
    if counters.counted and failed and not first.incomplete:
        paths = list(dict.fromkeys(map(layout.file_of, failed)))
        part = {} if layout.MANIFEST in paths else {"select": paths}
        plain = again(part)
        if not (names := _mended(failed, plain)):
            first.results |= {name: plain.results[name] for name in failed}
        elif options["strict"]:
            flaky = suites.differences(first, again(traced | part, counters.counted))
        if names and not flaky:
            first = again({}) if part else plain
            said = f"These failed under coverage, and pass without it: {', '.join(names[:5])}."
            report["warnings"] += [said] if _mended(failed, first) else []

    report |= {"tests": list(first.results.values()), "output": first.output, "flaky": flaky}
    report["incomplete"] = suites.changed_itself(changed) or first.incomplete
    report["warnings"] += [
        f"`{text}` is not Vitest, Jest or node:test, so it counts as one test."
        for text in first.unrecorded
    ]
    suites.rerun(
        report, first, options, lambda reverse: again({"reverse": reverse, "asides": False})
    )
    if plants:
        from ..supervisor import mutation, proofs

        planter = NodePlanter(project, counters, base)
        mutation.probe(report, project, planter, first, options)
        proofs.prove(report, project, planter, first, options)
    if options["smoke"] is not None:
        report["smoke"] = smoke(project, options["smoke"], options["timeout"])
    return report | {"packages": packages()}


def _mended(failed: list[str], run: ScriptRun) -> list[str]:
    return [n for n in failed if run.results.get(n, {}).get("outcome") not in ("failed", "error")]
