"""Sees a test suite through to one result for each test, however its processes end."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from ..supervisor import limits
from ..supervisor.output import clip
from ..supervisor.process import Child
from ..supervisor.suites import DETAILED_FAILURES, IMPORT_SECONDS, TAMPERED, TIME_RAN_OUT, missing
from ..supervisor.wire import Json
from . import failures, script
from .layout import JOIN, MANIFEST, enclosing, file_of
from .marks import Marks
from .project import NodeCopy
from .steps import RUNNERS

_FAILING = ("failed", "error")


def plan(options: Json) -> Json:
    """What a run is to do. The scripts in js/ read it too."""
    return {
        "select": [name.removeprefix("./") for name in options["select"]],
        "before": options["before"],
        "strict": options["strict"],
        "guard": options["guard_equality"],
        "asides": True,
        "beacons": False,
        "contexts": False,
        "crashes": False,
        "reverse": False,
        "serves": False,
        "stopped": [],
    }


class ScriptRun:
    """A test that hangs or ends its process fails by name, and the script runs again without it."""

    def __init__(
        self,
        project: NodeCopy,
        plan: Json,
        timeout: float,
        test_timeout: float | None,
        changed: Mapping[str, bytes] | None = None,
    ) -> None:
        self.results: dict[str, Json] = {}
        self.incomplete = self.output = ""
        self.seconds = 0.0
        self.unrecorded: list[str] = []
        """Commands that may have run tests, of which there is no record."""
        self._project, self._plan, self._changed = project, plan, changed or {}
        self._timeout, self._test_timeout = timeout, test_timeout
        self._stopped: dict[str, Json] = {}
        self._events = limits.Events()

    def run(self, meanwhile: Callable[[], object] = lambda: None) -> "ScriptRun":
        self._started = time.monotonic()
        while self._attempt(meanwhile):
            meanwhile = lambda: None  # noqa: E731
            self._project.restore()
        self.results |= self._stopped
        self._sift()
        self.seconds = time.monotonic() - self._started
        return self

    @property
    def is_whole(self) -> bool:
        """Whether the script ran to its end, and so left the source as it found it."""
        return self._ended

    def _attempt(self, meanwhile: Callable[[], object]) -> bool:
        """True means that a test was stopped, and the others should run without it."""
        plan = self._plan | {"stopped": list(self._stopped)}
        self.results, self.unrecorded, self.marks = {}, [], Marks()
        self._names: Counter[str] = Counter()
        self._section = self._before_step = 0
        self._ended = self._reported = False
        self._limit = ""
        known = len(self._stopped)
        with self._running(plan) as self._child:
            paused = time.monotonic()
            meanwhile()
            self._watch(self._started + self._timeout + time.monotonic() - paused)
        self.output = failures.plain(str(self._child.output))
        if self._child.tampered:
            self.incomplete = TAMPERED
        return len(self._stopped) > known and not self.incomplete

    def _running(self, plan: Json) -> AbstractContextManager[Child]:
        return Child(lambda channel: script.run(channel, self._project, plan, self._changed))

    def _watch(self, deadline: float) -> None:
        child, known = self._child, len(self._stopped)
        while child.status is None and not self._ended and len(self._stopped) == known:
            self._take(child.listen())
            self.marks.read()
            if child.status is None and not self._ended and self._is_late(deadline):
                late, active = f"{TIME_RAN_OUT} after {self._timeout:g} s", list(self.marks.active)
                self._stop(active, limits.TIME, late)
                self.incomplete = f"{late}, in {active[-1]}." if active else f"{late}."
                return
            for name, clock in self.marks.active.items() if self._test_timeout else ():
                limit = max(self._test_timeout or 0, 0 if JOIN in name else IMPORT_SECONDS)
                if clock.exceeds(limit):
                    self._stop([name], limits.TIME, f"It was stopped after {limit:g} s")
        self._take([] if self._ended else child.kill())
        if not (self._ended or self.incomplete or len(self._stopped) > known):
            self._explain(child.status or 0)

    def _is_late(self, deadline: float) -> bool:
        return time.monotonic() > deadline

    def _take(self, records: list[list[Any]]) -> None:
        for record in records:
            match record:
                case ["results", list(results)]:
                    for result in results:
                        self._keep(result)
                case ["reported"]:
                    self._reported = True
                case ["step", str(kind), str(text), int(status), seconds]:
                    self._section += 1
                    self._end_step(kind, text, status, seconds)
                case ["unprepared", int(status)]:
                    self._section += 1
                    said = f"The `before` command ended with status {status}. {self._printed()}"
                    self.incomplete = said.strip()
                case ["end", *_]:
                    self._ended = True

    def _keep(self, result: Json) -> None:
        name = result["id"]
        if result["outcome"] == "unfinished":
            said = {"exception": "not run", "message": "The run ended before this test."}
            result |= said | {"outcome": "error"}
        else:
            self.marks.read()
            for ended in (name, file_of(name)):
                self.marks.active.pop(ended, None)
        self._names[name] += 1
        if JOIN in name and self._names[name] > 1:
            result["id"] = f"{name} [{self._names[name]}]"
        if error := result.pop("error", None):
            result |= failures.describe(error, self._project.files)
            result["output"] = clip(failures.plain(result.get("output", "")), 4_000)
            if limit := self._events.blame(result["message"]):
                self._limit = limit  # The error may only say that a worker died.
                hit = f"It hit the sandbox's {limit}. {result['exception']}: {result['message']}"
                result |= {"exception": limit, "message": hit}
        self.results.setdefault(result["id"], result)

    def _end_step(self, kind: str, text: str, status: int, seconds: float) -> None:
        own = list(self.results.values())[self._before_step :]
        self.marks.read()
        if kind in RUNNERS and (self.marks.active or not self._reported):
            self._explain(status)
        is_unexplained = own and not any(result["outcome"] in _FAILING for result in own)
        if kind == "other" or (status and (kind in ("build", "aside") or is_unexplained)):
            result: Json = {
                "id": f"{MANIFEST}{JOIN}{text}",
                "outcome": "passed",
                "seconds": seconds,
            }
            if status:
                said = f"`{text}` ended with status {status}. {self._printed()}".strip()
                result |= {"outcome": "failed", "exception": "exit", "message": said}
            elif self._plan["strict"]:  # Its status alone proves nothing.
                result["outcome"] = "skipped"
            self.results[result["id"]] = result
            self.unrecorded += [text] if kind == "other" else []
        self._before_step, self._reported = len(self.results), False

    def _explain(self, status: int) -> None:
        """A process ended before it had reported. A shell adds 128 to a signal's number."""
        cause = self._events.blame("", 128 - status if status > 128 else status)
        cause = cause or self._limit or "exit"
        how = f"was ended by {cause}" if cause != "exit" else "exited"
        message = f"The test process {how}"
        message += f" with status {status}" if cause == "exit" and not self._reported else ""
        if new := [name for name in self.marks.active if name not in self._stopped]:
            self._stop(new, cause, message)
        elif not self._reported:
            self.incomplete = f"{message}, outside any test. {self._printed()}".strip()
        self.marks.active.clear()

    def _stop(self, names: list[str], cause: str, message: str) -> None:
        for name in names:
            outcome, doing = (
                ("failed", "this test ran") if JOIN in name else ("error", "it was imported")
            )
            result = {"id": name, "outcome": outcome, "exception": cause}
            self._stopped[name] = result | {"message": f"{message} while {doing}."}

    def _printed(self) -> str:
        sections = self._child.sections
        return clip(
            failures.plain(str(sections[min(self._section, len(sections) - 1)])), 1_500
        ).strip()

    def _sift(self) -> None:
        """Keep the selected tests, and whatever kept them from running."""
        if wanted := set(self._plan["select"]):
            files = {MANIFEST, *map(file_of, wanted)}
            broken = {
                name
                for name, result in self.results.items()
                if result["outcome"] in _FAILING and (name in files or file_of(name) == MANIFEST)
            }
            found = {name: enclosing(name) for name in self.results}
            self.results = {
                n: r for n, r in self.results.items() if found[n] & wanted or n in broken
            }
            for name in sorted(wanted.difference(*found.values(), {MANIFEST})):
                if file_of(name) not in broken and not self.incomplete:
                    self.results[name] = missing(name)
        failing = [result for result in self.results.values() if result["outcome"] in _FAILING]
        for result in failing[DETAILED_FAILURES:]:
            result |= {"traceback": "", "message": result.get("message", "")[:200], "output": ""}
