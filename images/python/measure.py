"""Turns traces into coverage figures. The sources are parsed here, never run."""

import contextlib
import glob
import os
import warnings
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatch
from importlib.util import decode_source
from pathlib import Path, PurePosixPath
from typing import Any

from coverage import Coverage, CoverageData
from coverage.config import read_coverage_config
from coverage.files import GlobMatcher, prep_patterns, set_relative_directory
from coverage.python import PythonFileReporter
from coverage.results import analysis_from_file_reporter

from ..supervisor.paths import PROJECT
from ..supervisor.project import read
from ..supervisor.suites import coverage
from ..supervisor.wire import Json
from . import tracing
from .paths import PACKAGES, TRACES
from .project import PythonCopy

_TEST_FILES = ("test_*.py", "*_test.py", "conftest.py", "tests.py")
_NOT_SOURCE = {
    "setup.py",
    "noxfile.py",
    "docs",
    "doc",
    "examples",
    "benchmarks",
    "build",
    "testing",
}
_SETTINGS = f"""[run]
branch = true
core = ctrace
include = {PROJECT}/*
patch = _exit
sigterm = true
disable_warnings = trace-changed,no-data-collected,already-imported,dynamic-conflict
concurrency = """
_Arcs = set[tuple[int, int]]


def is_test(path: str) -> bool:
    *folders, name = PurePosixPath(path).parts
    return bool({"tests", "test"} & set(folders)) or any(fnmatch(name, p) for p in _TEST_FILES)


def _is_installed(package: str) -> bool:
    return os.path.isdir(f"{PACKAGES}/{package}")


class Measurement:
    def __init__(
        self,
        project: PythonCopy,
        source: Sequence[str] | None,
        lines: dict[str, list[int]] | None,
        *,
        strict: bool,
    ) -> None:
        self.lines = lines
        self._files = project.files
        self._coverage = Coverage(data_file=None, config_file=False)
        self._concurrency: list[str] = []
        omitted = GlobMatcher(prep_patterns(self._configure(strict)))
        if source is None:
            source = [
                path
                for path in project.files
                if not is_test(path)
                and PurePosixPath(path).parts[0] not in _NOT_SOURCE
                and not any(part.startswith(".") for part in PurePosixPath(path).parts)
                and not omitted.match(f"{PROJECT}/{path}")
            ]
        self.sources = [path for path in source if path.endswith(".py") and path in project.files]
        self.measured = [path for path in self.sources if lines is None or path in lines]
        self.tests_by_line: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._parsed: dict[str, PythonFileReporter | None] = {}

    def prepare(self) -> None:
        """From now on, each Python that starts is traced."""
        os.mkdir(TRACES)
        # SQLAlchemy's asyncio runs on greenlets, whose switches lose lines unless they are known.
        libraries = self._concurrency or (["greenlet"] if _is_installed("greenlet") else [])
        Path(tracing.SETTINGS).write_text(_SETTINGS + ",".join(["thread", *libraries]))

    def parse(self) -> None:
        """The slow half of the work, which needs no traces and can run beside the tests."""
        for path in self.measured:
            if path not in self._parsed:
                self._parsed[path] = self._parse(path)

    def excluded(self, path: str) -> set[int]:
        reporter = self._parsed[path]
        return reporter.excluded_lines() if reporter else set()

    def report(self) -> Json:
        self.parse()
        arcs = self._read()
        return coverage({path: self._analyse(path, arcs[path]) for path in self.measured})

    def _configure(self, strict: bool) -> list[str]:
        """Take only the project's exclusions: its coverage plugins must not load in PID 1."""
        config = self._coverage.config
        set_relative_directory()
        if strict:
            config.exclude_list = [rule for rule in config.exclude_list if "pragma" not in rule]
            config.partial_list = ["(?!)"]
            return []
        with contextlib.suppress(Exception):  # Settings that coverage.py rejects are not used.
            own = read_coverage_config(config_file=True, warn=lambda message: None)
            config.exclude_list, config.partial_list = own.exclude_list, own.partial_list
            self._concurrency = list(filter(_is_installed, own.concurrency))
            return [*own.run_omit, *(own.report_omit or [])]
        return []

    def _parse(self, path: str) -> PythonFileReporter | None:
        reporter = PythonFileReporter(f"{PROJECT}/{path}", self._coverage)
        try:
            with warnings.catch_warnings(action="ignore"):
                reporter._source = _decode(self._files[path])
                reporter.exit_counts()
        except Exception:
            return None
        return reporter

    def _read(self) -> dict[str, _Arcs]:
        arcs: dict[str, _Arcs] = defaultdict(set)
        for saved in filter(read, glob.glob(f"{tracing.DATA}.*")):
            with contextlib.suppress(Exception):  # A killed process leaves half a file.
                data = CoverageData(saved)
                data.read()
                by_test = bool(data.measured_contexts() - {""})
                for full in data.measured_files():
                    if (path := full.removeprefix(f"{PROJECT}/")) in self._parsed:
                        arcs[path] |= set(data.arcs(full) or ())
                        for line, tests in _contexts(data, full, by_test).items():
                            self.tests_by_line[path][line].update(tests)
                data.close()
        return arcs

    def _analyse(self, path: str, arcs: _Arcs) -> dict[str, Any]:
        wanted = None if self.lines is None else set(self.lines[path])

        def lines(found: Any) -> list[int]:
            return sorted(line for line in found if wanted is None or line in wanted)

        def branches(found: dict[int, list[int]]) -> list[tuple[int, int]]:
            return [(line, target) for line in lines(found) for target in sorted(found[line])]

        if (reporter := self._parsed[path]) is None:  # It does not parse, so none of it ran.
            written = enumerate(self._files[path].splitlines(), 1)
            missing = lines(number for number, line in written if line.strip())
            return {
                "executed": [],
                "missing": missing,
                "executed_branches": [],
                "missing_branches": [],
            }
        if wanted is not None:  # A change to any line of a statement counts for the statement.
            wanted |= reporter.translate_lines(wanted)
        data: Any = _Traced(arcs)
        analysis = analysis_from_file_reporter(data, 0, reporter, path)
        missed = branches(analysis.missing_branch_arcs())
        # A branch that is excused from running counts as taken, as it does in coverage.py.
        every = {
            line: [to for start, to in analysis.arc_possibilities if start == line]
            for line in analysis.branch_stats()
        }
        taken = [
            arc for arc in branches(every) if arc not in missed and arc[1] not in analysis.excluded
        ]
        return {
            "executed": lines(analysis.executed),
            "missing": lines(analysis.missing),
            "executed_branches": taken,
            "missing_branches": missed,
        }


def _contexts(data: CoverageData, path: str, by_test: bool) -> dict[int, list[str]]:
    if by_test:
        return data.contexts_by_lineno(path)
    return {line: [""] for line in data.lines(path) or ()}


class _Traced:
    """One file's arcs in the shape of CoverageData, without the database."""

    def __init__(self, arcs: _Arcs) -> None:
        self._arcs = arcs

    def has_arcs(self) -> bool:
        return True

    def arcs(self, filename: str) -> _Arcs:
        return self._arcs

    def lines(self, filename: str) -> set[int]:
        return {line for arc in self._arcs for line in arc if line > 0}


def _decode(source: bytes) -> str:
    text = decode_source(source).replace("\f", " ")
    return text if text.endswith("\n") else text + "\n"
