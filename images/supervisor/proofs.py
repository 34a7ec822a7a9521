"""For each aim, looks for a plausible wrong answer that one of its tests catches."""

import codecs
import contextlib
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .planting import Fault, Planter, Trial, TrialRunner, line_of
from .project import ProjectCopy
from .suites import FinishedRun
from .wire import Json

_TRIES = 24  # faults for one aim
_SWEEPS = 2  # for one aim, in a browser: there each failing test waits out a time limit
_SLICE = 180  # seconds of searching, which is what a stop can lose
_A_STATEMENT = 3
_FEW = 4  # So many aims are never "most": a small project's may all rest on one line.
_VALUES = 6  # of a parametrised test


class _Change(NamedTuple):
    path: str
    text: bytes
    line: int
    shown: str


def prove(
    report: Json, project: ProjectCopy, planter: Planter, baseline: FinishedRun, options: Json
) -> None:
    """Adds what came of each aim to the report. Those that it has no time for are `untried`."""
    if not options["aims"] or report["incomplete"]:
        return
    seconds = min(max(_SLICE, 10 * baseline.seconds), 5 * options["timeout"])
    deadline = time.monotonic() + seconds
    report["plantings"], warn = [], report["warnings"].append
    with contextlib.closing(planter.trials(maxfail=0)) as trials:
        search = _Search(project, planter, baseline, trials, options["aims"])
        sweeps = _SWEEPS if "browser" in options["services"] else _TRIES
        if not trials.are_sound(search.trial(search.passed)):
            warn("No fault was planted: the tests do not pass a second time, without any.")
            return
        # Those with little choice go first, as a test stands for only one aim.
        aims = [aim for aim in options["aims"] if aim["free"] or aim["fault"]]
        aims.sort(key=lambda aim: len(aim["free"]))
        for done, aim in enumerate(aims, 1):
            if attempt := search.attempt(aim, sweeps):
                report["plantings"].append(attempt | {"aim": aim["id"]})
            if time.monotonic() > deadline:
                report["untried"] = [later["id"] for later in aims[done:]]
                return


def _words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"[A-Za-z_]\w+", text))


class _Search:
    def __init__(
        self,
        project: ProjectCopy,
        planter: Planter,
        baseline: FinishedRun,
        trials: TrialRunner,
        aims: Sequence[Json],
    ) -> None:
        self._files = {p: data.removeprefix(codecs.BOM_UTF8) for p, data in project.files.items()}
        self._planter, self._function = planter, planter.function
        self._trials, self._results, self._aims = trials, baseline.results, aims
        self._start_up = baseline.seconds - sum(r.get("seconds", 0) for r in self._results.values())
        self._aims_of: dict[str, list[str]] = defaultdict(list)
        for aim in aims:
            for test in aim["tests"]:
                self._aims_of[test].append(aim["id"])
        self.passed = [
            test
            for test, result in self._results.items()
            if result["outcome"] == "passed" and self._function(test) in self._aims_of
        ]
        self._used: set[str] = set()
        self._sweeping: dict[_Change, bool] = {}
        self._reach: dict[Fault, set[str]] = {}
        self._faults_of: dict[str, list[Fault]] = defaultdict(list)
        for path, by_line in planter.tests_by_line.items():
            for fault in planter.faults(path, self._files[path], plausible=True) if by_line else ():
                self._reach[fault] = {t for line in fault.statement for t in by_line.get(line, ())}
                for test in {self._function(test) for test in self._reach[fault]}:
                    self._faults_of[test].append(fault)

    def trial(self, tests: Sequence[str], change: _Change | None = None) -> Trial:
        seconds = sum(self._results[test].get("seconds", 0) for test in tests)
        return Trial(tests, 1 + 2 * self._start_up + 4 * seconds, *(change[:2] if change else ()))

    def attempt(self, aim: Json, sweeps: int) -> Json | None:
        """A fault that was caught, or else the first that tells something.

        It gives up once it has found `sweeps` more faults that fail most aims.
        """
        free = [test for test in aim["free"] if test not in self._used]
        first = None
        # One was written because the mechanical ones failed on an earlier version.
        if (edit := aim["fault"]) and (written := self._written(edit)):
            first = self._try(written, aim["tests"], set(self.passed)) | {"written": True}
            if first["outcome"] == "caught":
                return first
        changes = sorted(self._mechanical(free), key=lambda it: it[0].shown != aim["hint"])
        enough = sum(self._sweeping.values()) + sweeps
        for change, reach in changes:
            if sum(self._sweeping.values()) == enough:
                break
            tried = self._try(change, free, reach)
            if tried["outcome"] == "caught":
                self._used.add(tried["test"])
                return tried
            first = first or (tried if tried["outcome"] == "unnoticed" else None)
        return first

    def _mechanical(self, tests: Sequence[str]) -> Iterator[tuple[_Change, set[str]]]:
        """What few other aims' tests run is likeliest to be about this one."""
        if not tests:
            return
        own = {fault for test in tests for fault in self._faults_of[test]}
        ranks = {fault: float(self._count(self._reach[fault])) for fault in own}
        # What runs at import, or in a shared server, belongs to no test. Only names can tell.
        said = _words(b" ".join(map(self._planter.body, tests)))
        near = _words(b" ".join(self._line(f.path, f.line) for f in own if ranks[f] <= _FEW))
        for fault in self._faults_of[""]:
            names = _words(fault.about)
            if fault not in own and (shared := 2 * len(names & said) + len(names & near)):
                ranks[fault] = 1 + _FEW / shared
        taken: Counter[tuple[str, range]] = Counter()
        for fault in sorted(ranks, key=lambda f: (ranks[f], f.path, -f.line, f.start, f.text)):
            if taken.total() == _TRIES:
                return
            if taken[fault.path, fault.statement] < _A_STATEMENT and self._planter.is_valid(
                text := fault.plant(self._files[fault.path])
            ):
                taken[fault.path, fault.statement] += 1
                reach = set(self.passed) if "" in self._reach[fault] else self._reach[fault]
                shown = self._planter.shown(line_of(text, fault.line)).decode(errors="replace")
                yield _Change(fault.path, text, fault.line, shown[:300]), reach

    def _written(self, edit: Json) -> _Change | None:
        source = self._files.get(edit["path"], b"").replace(b"\r\n", b"\n")
        before, found, after = source.partition(edit["old"].encode())
        text = before + edit["new"].encode() + after
        return _Change(edit["path"], text, before.count(b"\n") + 1, edit["new"]) if found else None

    def _try(self, change: _Change, functions: Sequence[str], reach: set[str]) -> Json:
        place = {"path": change.path, "line": change.line, "mutated": change.shown}
        place["original"] = self._line(change.path, change.line).decode(errors="replace")[:300]
        tests = [
            test for test in self.passed if test in reach and self._function(test) in functions
        ]
        outcome, test = "sweeping" if self._sweeping.get(change) else "unnoticed", ""
        with contextlib.closing(self._trials.failures(self.trial(tests, change))) as failures:
            for result in failures if outcome == "unnoticed" else ():
                outcome, test = "crashed", self._function(result.get("id", ""))
                if self._planter.is_a_wrong_answer(result):
                    outcome = "caught"
                    break
        if outcome == "caught" and self._fails_most(change, reach):
            outcome = "sweeping"
        return place | {"outcome": outcome, "test": test}

    def _fails_most(self, change: _Change, reach: set[str]) -> bool:
        most = max(_FEW, len(self._aims) // 2)
        if change not in self._sweeping and self._count(reach) > most:
            values: Counter[str] = Counter()
            tests = []
            for test in filter(reach.__contains__, self.passed):
                values[self._function(test)] += 1
                tests += [test] if values[self._function(test)] <= _VALUES else []
            failed: set[str] = set()
            while self._count(failed) <= most < self._count([*failed, *tests]):
                # The fewest that settle it if they pass, and more the more have failed.
                sizes = range(max(1, len(failed)), len(tests))
                enough = (n for n in sizes if self._count([*failed, *tests[n:]]) <= most)
                size = next(enough, len(tests))
                some, tests = tests[:size], tests[size:]
                with contextlib.closing(
                    self._trials.failures(self.trial(some, change))
                ) as failures:
                    for result in failures:
                        failed.update(
                            [result["id"]] if result.get("id") in some else [*some, *tests]
                        )
                        if self._count(failed) > most:
                            break
            self._sweeping[change] = self._count(failed) > most
        return self._sweeping.get(change, False)

    def _count(self, tests: Iterable[str]) -> int:
        """The aims that these tests can stand for."""
        functions = set(map(self._function, tests)) & self._aims_of.keys()
        return min(len(functions), len({aim for f in functions for aim in self._aims_of[f]}))

    def _line(self, path: str, number: int) -> bytes:
        return line_of(self._files[path], number)
