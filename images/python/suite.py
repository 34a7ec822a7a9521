"""Sees a test suite through to one result for each test, however its processes end."""

import os
import time
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Any

from ..supervisor import limits
from ..supervisor.output import clip
from ..supervisor.process import STOP, Child, RunnerCrashed
from ..supervisor.suites import DETAILED_FAILURES, IMPORT_SECONDS, TAMPERED, TIME_RAN_OUT, missing
from ..supervisor.wire import Json
from . import capture, failures, starting
from .project import PythonCopy

_REPORT = "That says nothing about the code. Please report it, with this:"
_GRACE_SECONDS = 1.0


def plan(project: PythonCopy, options: Json) -> Json:
    """What a pytest process is to do."""
    modules = {PurePosixPath(path.removeprefix("src/")).parts[0] for path in project.files}
    return {
        "select": [name.removeprefix("./") for name in options["select"] or _unusual(project)],
        "arguments": ["--tb=short"],
        "modules": sorted(name.removesuffix(".py") for name in modules),
        "done": [],
        "maxfail": 0,
        "reverse": False,
        "as_selected": False,
        "before": options["before"],
        "afresh": bool(options["env"]),  # An interpreter reads some variables only as it starts.
        "contexts": False,
        "forks": False,
        "guard": None,
    }


def _unusual(project: PythonCopy) -> list[str]:
    """Files such as tests.py, which unittest finds and pytest does not, if there is no other."""
    names = {path: PurePosixPath(path).name for path in project.files}
    if any(fnmatch(name, "test_*.py") or name.endswith("_test.py") for name in names.values()):
        return []
    return [path for path, name in names.items() if name in ("tests.py", "test.py")]


class SuiteRun:
    """A test that hangs or crashes fails by name, and a new process runs the rest."""

    def __init__(self, plan: Json, timeout: float, test_timeout: float | None) -> None:
        self.results: dict[str, Json] = {}
        self.incomplete = self.output = ""
        self.seconds = 0.0
        self._plan, self._timeout, self._test_timeout = plan, timeout, test_timeout
        self._collected: list[str] | None = None
        self._events = limits.Events()
        self._failures = 0

    def run(self, meanwhile: Callable[[], object] = lambda: None) -> "SuiteRun":
        started = time.monotonic()
        paths = list(dict.fromkeys(name.partition("::")[0] for name in self._plan["select"]))
        self.results = {path: missing(path) for path in paths if not os.path.exists(path)}
        found = [os.path.abspath(path) for path in paths if path not in self.results]
        if found or not paths:
            while self._attempt(found, started + self._timeout, meanwhile):
                meanwhile = lambda: None  # noqa: E731
        else:
            meanwhile()
        self._account_for_the_rest()
        self.seconds = time.monotonic() - started
        return self

    def _attempt(self, paths: list[str], deadline: float, meanwhile: Callable[[], object]) -> bool:
        """Run one process. True means that it ended early and another should go on."""
        plan = self._plan | {
            "done": list(self.results),
            "arguments": [*self._plan["arguments"], *paths],
        }

        self._active: tuple[str, str] | None = None
        self._clock, self._stuck = limits.Clock(), {}  # type: limits.Clock, Json
        self._ended: int | None = None
        self._section = self._unprepared = 0
        self._sections: dict[str, int] = {}
        with Child(lambda channel: starting.start(channel, plan)) as child:
            meanwhile()
            late = self._watch(child, deadline)
            self._take(child.kill())
        self._left = capture.left()
        self.output = clip(self.output + str(child.output), 17_000)
        resume = self._explain_ending(child, late) and time.monotonic() < deadline
        for name, section in self._sections.items():
            if section < len(child.sections):
                result = self.results[name]
                result["output"] = clip(
                    result.get("output", "") + str(child.sections[section]), 4_000
                )
        if child.tampered:
            self.incomplete = TAMPERED
        return resume

    def _watch(self, child: Child, deadline: float) -> str:
        """Listen until the process ends. If time ran out first, say how."""
        late = ""
        while child.status is None and self._ended is None and not late:
            self._take(child.listen())
            capture.trim()
            if time.monotonic() > deadline:
                late = f"{TIME_RAN_OUT} after {self._timeout:g} s"
            elif self._active and (limit := self._test_timeout):
                limit = limit if self._active[0] == "test" else max(limit, IMPORT_SECONDS)
                late = f"It was stopped after {limit:g} s" if self._clock.exceeds(limit) else ""
        if late and child.status is None:
            active, grace = self._active, time.monotonic() + _GRACE_SECONDS
            os.kill(child.pid, STOP)
            while child.status is None and time.monotonic() < grace:
                self._take(child.listen())
            if self._active != active and time.monotonic() < deadline:
                # It finished just in time, and the next one is not to blame.
                self._active = ("resume", "")
        return late

    def _take(self, records: list[list[Any]]) -> None:
        for record in records:
            match record:
                case ["begin", str(kind), str(name)]:
                    self._active, self._clock = (kind, name), limits.Clock()
                    self._section += 1
                case ["idle"]:
                    self._active = None
                case ["collected", list(names)]:
                    self._collected = self._collected or names
                case ["result", {"id": str(), "outcome": str()} as result]:
                    self._keep(result)
                case ["stuck", dict(place)]:
                    self._stuck = place
                case ["unprepared", int(status)]:
                    self._unprepared = status
                case ["crashed", str(account)]:
                    raise RunnerCrashed(f"The sandbox's test runner crashed. {_REPORT}\n{account}")
                case ["end", int(status)]:
                    self._ended = status

    def _keep(self, result: Json) -> None:
        self._active = None
        if result["id"] in self.results:  # A file that fails to import does so in each process.
            return
        self.results[result["id"]] = result
        if result["outcome"] not in ("failed", "error"):
            return
        if limit := self._events.blame(result.get("message", "")):
            message = f"{result.get('exception')}: {result.get('message')}"
            result |= {"exception": limit, "message": f"It hit the sandbox's {limit}. {message}"}
        self._failures += 1
        if self._failures <= DETAILED_FAILURES:
            self._sections[result["id"]] = self._section
        else:
            result |= {"traceback": "", "message": result.get("message", "")[:200], "frames": []}
            result.pop("output", None)

    def _explain_ending(self, child: Child, late: str) -> bool:
        """Fail what was running when the process ended. True means that the rest can run."""
        printed = str(child.sections[-1])
        if self._unprepared:
            ending = f"ended with status {self._unprepared}"
            self.incomplete = f"The `before` command {ending}. {clip(printed, 1_500)}".strip()
            return False
        if late and self._ended is None:
            cause, message = limits.TIME, late
        elif self._ended is None:
            cause = self._events.blame("", child.status) or "exit"
            how = (
                f"exited with status {child.status}" if cause == "exit" else f"was ended by {cause}"
            )
            message = f"The test process {how}"
        elif self._active or self._ended not in (0, 1, 5):
            cause, message = "exit", f"pytest stopped with status {self._ended}"
        else:
            return False
        if self._active is None:
            said = clip((self._left + printed).strip() or str(child.output), 1_500)
            self.incomplete = f"{message}, outside any test. {said}".strip()
            return False
        kind, name = self._active
        if kind == "resume":
            return True
        if name in self.results:
            self.incomplete = f"{message}, again in {name}."
            return False
        outcome, doing = (
            ("failed", "this test ran") if kind == "test" else ("error", "it was imported")
        )
        result = {"id": name, "outcome": outcome, "exception": cause}
        result |= {"message": f"{message} while {doing}.", "output": self._left}
        self._keep(result | {"frames": failures.dumped_frames(printed)} | self._stuck)
        if late.startswith(TIME_RAN_OUT):
            self.incomplete = f"{late}, in {name}."
        return self._collected is None or not self.results.keys() >= set(self._collected)

    def _account_for_the_rest(self) -> None:
        absent = [name for name in self._collected or () if name not in self.results]
        late = self.incomplete.startswith(TIME_RAN_OUT)
        for name in absent:
            self.results[name] = {
                "id": name,
                "outcome": "skipped" if late else "error",
                "exception": "not run",
                "message": "The run ended before this test.",
            }
        if late and self._collected:
            done = len(self._collected) - len(absent) - 1
            self.incomplete += f" {max(done, 0)} of {len(self._collected)} tests had finished."
        if absent and not self.incomplete:
            self.incomplete = f"{len(absent)} of the collected tests never ran."
        elif self._collected is None and not self.results and not self.incomplete:
            self.incomplete = "pytest ended before it collected the tests."
