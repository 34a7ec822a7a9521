"""Plants faults one at a time, and runs the tests that reach each."""

import codecs
import contextlib
import hashlib
import time
from itertools import takewhile

from .planting import Fault, Planter, Trial, fails
from .project import ProjectCopy
from .suites import FinishedRun
from .wire import Json


def probe(
    report: Json, project: ProjectCopy, planter: Planter, baseline: FinishedRun, options: Json
) -> None:
    """Adds the mutants to the report, if it is green."""
    outcomes = {result["outcome"] for result in baseline.results.values()}
    green = "passed" in outcomes and not outcomes & {"failed", "error"}
    if options["mutants"] and green and not report["flaky"] and not report["incomplete"]:
        report["mutants"], warnings = _probe(project, planter, baseline, options)
        report["warnings"] += warnings


def _probe(
    project: ProjectCopy, planter: Planter, baseline: FinishedRun, options: Json
) -> tuple[list[Json] | None, list[str]]:
    """The mutants in source order, and warnings."""
    deadline = time.monotonic() + options["timeout"]
    seconds = {name: result.get("seconds", 0) for name, result in baseline.results.items()}
    in_order = [name for name, result in baseline.results.items() if result["outcome"] == "passed"]
    start_up = baseline.seconds - sum(seconds.values())
    sources = {p: project.files[p].removeprefix(codecs.BOM_UTF8) for p in planter.tests_by_line}
    chosen = _choose(sources, planter, options["lines"], options["mutants"])

    def trial(fault: Fault, passed: list[str], every_test: bool) -> Trial:
        by_line = planter.tests_by_line[fault.path]
        reaching = {test for line in fault.statement for test in by_line.get(line, ())}
        every_test = "" in reaching or (every_test and bool(reaching))
        tests = [name for name in passed if name in reaching or every_test]
        return Trial(tests, limit(tests), fault.path, fault.plant(sources[fault.path]))

    def limit(tests: list[str]) -> float:
        allowed: float = 0.2 + 2 * start_up + 4 * sum(seconds[name] for name in tests)
        return min(allowed, float(options["timeout"]))

    # The quickest tests go first. Ones that lean on each other fail that way, which would pass
    # for a kill, so then all run as they did.
    for every_test in (False, True):
        passed = in_order if every_test else sorted(in_order, key=seconds.__getitem__)
        planned = [trial(fault, passed, every_test) for fault in chosen]
        needed = {test for one in planned for test in one.tests}
        control = Trial([name for name in passed if name in needed], 2 * limit(passed))
        with contextlib.closing(planter.trials(maxfail=1)) as trials:
            if trials.are_sound(control):
                # File by file, as a fault that needs a new runner ends the one that forks.
                order = sorted(range(len(planned)), key=lambda index: planned[index].path)
                in_time = takewhile(lambda _: time.monotonic() < deadline, order)
                kills = {index: fails(trials, planned[index]) for index in in_time}
                break
    else:
        return None, ["No mutants ran: the tests do not pass a second time, without any fault."]
    mutants = []
    for index, killed in kills.items():
        path, line = chosen[index].path, chosen[index].line
        before, after = _line(sources[path], line), _line(planned[index].text, line)
        place = {"path": path, "line": line}
        mutants.append(place | {"original": before, "mutated": after, "killed": killed})
    late = [f"Time ran out after {len(kills)} of {len(chosen)} mutants."]
    mutants.sort(key=lambda mutant: (mutant["path"], mutant["line"]))
    return mutants, late if len(kills) < len(chosen) else []


def _choose(
    sources: dict[str, bytes], planter: Planter, only: Json | None, count: int
) -> list[Fault]:
    """An even sample that depends on the text alone, so edits elsewhere barely change it."""
    ranked = []
    for path, source in sources.items():
        lines = source.splitlines()
        for fault in planter.faults(path, source, plausible=False):
            if only is None or fault.line in only[path]:
                change = source[fault.start : fault.end] + fault.text
                rank = hashlib.sha256(
                    path.encode(errors="replace") + lines[fault.line - 1] + change
                )
                ranked.append((rank.digest(), fault.start, fault))
    chosen: list[Fault] = []
    for *_, fault in sorted(ranked, key=lambda entry: entry[:2]):
        if len(chosen) < count and planter.is_valid(fault.plant(sources[fault.path])):
            chosen.append(fault)
    return chosen


def _line(source: bytes, number: int) -> str:
    return source.splitlines()[number - 1].decode()[:300]
