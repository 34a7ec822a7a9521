"""What the search for faults needs to know of Node."""

import json
import os
import re
from collections.abc import Generator

from ..supervisor import limits
from ..supervisor.planting import Fault, Trial
from ..supervisor.suites import missing
from ..supervisor.wire import Json
from . import layout
from .measure import Counters
from .paths import CRASHED, SCRIPTS
from .project import NodeCopy
from .suite import ScriptRun

_NUDGE = b"a_wrong_value_for"
# Checks of Vitest, Playwright and supertest that throw a plain Error.
_A_CHECK = re.compile(r"promise resolved|Snapshot |(Error: )?expect\(|expected .*, got ")
_CRASH = re.compile(
    r"expected 500 to|got 500 |Internal Server Error|\b(Type|Reference)Error\b|\bat .*:\d+:\d+"
)


class NodePlanter:
    def __init__(self, project: NodeCopy, counters: Counters, plan: Json) -> None:
        self._project, self._counters, self._plan = project, counters, plan
        self.tests_by_line = {path: counters.tests_by_line[path] for path in counters.measured}

    def faults(self, path: str, source: bytes, *, plausible: bool) -> list[Fault]:
        return self._counters.faults(path, plausible=plausible)

    def is_valid(self, source: bytes) -> bool:
        return True  # js/faults.cjs makes no other.

    def shown(self, line: bytes) -> bytes:
        return line

    def function(self, test: str) -> str:
        return layout.function_of(test)

    def body(self, function: str) -> bytes:
        """From its title to the next test's."""
        source = self._project.files.get(layout.file_of(function), b"")
        rest = source.partition(function.rpartition(layout.JOIN)[2].encode())[2]
        return re.split(rb"\n\s*(?:test|it|describe)[.(]", rest, maxsplit=1)[0]

    def is_a_wrong_answer(self, result: Json) -> bool:
        frames, message = result.get("frames") or [{"path": "tests/"}], result.get("message", "")
        got = (result.get("compared") or [""])[0]
        return (
            result["outcome"] == "failed"
            and (result.get("exception") == "AssertionError" or bool(_A_CHECK.match(message)))
            and layout.is_test(frames[-1]["path"])
            and not _CRASH.search(f"{message}\n{got}")
            and got not in ("undefined", "null")
            and not re.match("expected (undefined|null) ", message)
            and not os.path.exists(CRASHED)
        )

    def trials(self, maxfail: int) -> "ScriptTrials":
        return ScriptTrials(self._project, self._plan | {"asides": False, "crashes": True})


class ScriptTrials:
    def __init__(self, project: NodeCopy, plan: Json) -> None:
        self._project, self._plan = project, plan

    def close(self) -> None:
        pass

    def are_sound(self, control: Trial) -> bool:
        return not any(self.failures(control))

    def failures(self, trial: Trial) -> Generator[Json, None, None]:
        if not trial.tests:
            return
        self._project.restore()
        changed = {trial.path: _runnable(trial.path, trial.text)} if trial.path else {}
        run = _TrialRun(
            self._project, self._plan | {"select": trial.tests}, trial.limit, None, changed
        )
        for name, result in run.run().results.items():
            # A case named for the time, or by chance, is gone whatever the change.
            is_gone = "[" in name and result == missing(name)
            if result["outcome"] in ("failed", "error") and not is_gone:
                yield result
        if run.incomplete:
            yield {"outcome": "error"}


class _TrialRun(ScriptRun):
    """Time spent waiting for a core must not pass for a hang."""

    def _watch(self, deadline: float) -> None:
        self._clock = limits.Clock()
        super()._watch(deadline)

    def _is_late(self, deadline: float) -> bool:
        return self._child.status is None and self._clock.exceeds(self._timeout)


def _runnable(path: str, source: bytes) -> bytes:
    """A type error is not what a fault is for, so the compiler is told to pass over the file."""
    if not layout.is_code(path):
        return source
    with open(f"{SCRIPTS}/nudge.js") as file:
        code = json.dumps(f"{file.read()}\nreturn nudge;").encode()
    source = source.replace(_NUDGE + b"(", b"Function(%s)()(" % code)
    start = source.find(b"\n") + 1 if source.startswith(b"#!") else 0
    return source[:start] + b"// @ts-nocheck\n" + source[start:]
