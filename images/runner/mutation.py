"""Plants faults one at a time, and runs the tests that reach each."""

import codecs
import hashlib
import os
import time

from . import faults, limits, session, suite
from .measure import Measurement
from .process import Child
from .wire import Json
from .workspace import Workspace


def probe(
    workspace: Workspace, measured: Measurement, baseline: suite.Suite, options: Json
) -> tuple[list[Json], list[str]]:
    """The mutants in source order, and warnings."""
    deadline = time.monotonic() + options["timeout"]
    seconds = {name: result.get("seconds", 0) for name, result in baseline.results.items()}
    passed = [name for name, result in baseline.results.items() if result["outcome"] == "passed"]
    start_up = baseline.seconds - sum(seconds.values())
    sources = {p: workspace.files[p].removeprefix(codecs.BOM_UTF8) for p in measured.measured}
    chosen = _choose(sources, measured, options["mutants"])
    mutants: list[Json] = []
    warnings = []
    for fault in chosen:
        if time.monotonic() > deadline:
            warnings.append(f"Time ran out after {len(mutants)} of {len(chosen)} mutants.")
            break
        by_line = measured.tests_by_line[fault.path]
        reaching = {test for line in fault.statement for test in by_line.get(line, ())}
        tests = [name for name in passed if name in reaching or "" in reaching]
        mutated = fault.plant(sources[fault.path])
        killed = False
        if tests:
            workspace.restore()
            workspace.write(fault.path, mutated)
            limit = 0.2 + 2 * start_up + 4 * sum(seconds[name] for name in tests)
            killed = _fails(workspace, tests, min(limit, options["timeout"]), deadline)
        before, after = (_line(text, fault.line) for text in (sources[fault.path], mutated))
        place = {"path": fault.path, "line": fault.line}
        mutants.append(place | {"original": before, "mutated": after, "killed": killed})
    return sorted(mutants, key=lambda mutant: (mutant["path"], mutant["line"])), warnings


def _choose(sources: dict[str, bytes], measured: Measurement, count: int) -> list[faults.Fault]:
    """An even sample that depends on the text alone, so edits elsewhere barely change it."""
    ranked = []
    for path, source in sources.items():
        lines, excluded = source.splitlines(), measured.excluded(path)
        for fault in faults.find(path, source):
            wanted = measured.lines is None or fault.line in measured.lines[path]
            if wanted and fault.line not in excluded:
                change = source[fault.start : fault.end] + fault.text
                rank = hashlib.sha256(
                    path.encode(errors="replace") + lines[fault.line - 1] + change
                )
                ranked.append((rank.digest(), fault.start, fault))
    chosen: list[faults.Fault] = []
    for *_, fault in sorted(ranked, key=lambda entry: entry[:2]):
        if len(chosen) < count and faults.parse(fault.plant(sources[fault.path])):
            chosen.append(fault)
    return chosen


def _fails(workspace: Workspace, tests: list[str], limit: float, deadline: float) -> bool:
    """Anything but a whole, passing run kills the mutant: a failure, a crash or a hang."""
    paths = dict.fromkeys(os.path.abspath(name.partition("::")[0]) for name in tests)
    arguments = ["--tb=no", "--assert=plain", *paths]
    plan = suite.plan(workspace, tests, arguments=arguments, maxfail=1)
    clock, left = limits.Clock(), set(tests)
    with Child(lambda channel: session.run(channel, plan)) as child:
        while left and not clock.exceeds(limit) and time.monotonic() < deadline + limit:
            ended = child.status is not None
            for record in child.kill() if ended else child.listen():
                match record:
                    case ["result", {"outcome": "failed" | "error"}]:
                        return True
                    case ["result", {"id": str(name)}]:
                        left.discard(name)
            if ended:
                break
    return bool(left)


def _line(source: bytes, number: int) -> str:
    return source.splitlines()[number - 1].decode()[:300]
