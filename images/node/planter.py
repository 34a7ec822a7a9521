"""What the search for faults needs to know of Node."""

import os
import re

from ..supervisor.planting import Fault
from ..supervisor.wire import Json
from . import layout
from .measure import Counters
from .paths import CRASHED
from .project import NodeCopy
from .trials import ScriptTrials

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

    def trials(self, maxfail: int) -> ScriptTrials:
        return ScriptTrials(self._project, self._plan)
