"""What the search for faults needs to know of Python."""

import ast
import codecs
import os
import re

from ..supervisor.planting import Fault
from ..supervisor.wire import Json
from . import faults
from .measure import Measurement, is_test
from .paths import CRASHED
from .project import PythonCopy
from .trials import Trials

_CRASH = re.compile(r"assert 500 ==|Traceback \(most recent|Internal Server Error")
_NONE = re.compile(r"assert None\b|where None = ")
_NO_MATCH = re.compile(r"None = <(function|built-in method) (fullmatch|match|search) ")


class PythonPlanter:
    def __init__(self, project: PythonCopy, measured: Measurement, plan: Json) -> None:
        self._project, self._measured, self._plan = project, measured, plan
        self._bodies: dict[str, dict[str, bytes]] = {}
        self.tests_by_line = {path: measured.tests_by_line[path] for path in measured.measured}

    def faults(self, path: str, source: bytes, *, plausible: bool) -> list[Fault]:
        if plausible:
            return faults.find_plausible(path, source)
        excluded = self._measured.excluded(path)
        return [fault for fault in faults.find(path, source) if fault.line not in excluded]

    def is_valid(self, source: bytes) -> bool:
        return faults.compiles(source)

    def shown(self, line: bytes) -> bytes:
        return faults.shown(line)

    def function(self, test: str) -> str:
        return test.partition("[")[0]

    def body(self, function: str) -> bytes:
        path, _, name = function.partition("::")
        if path not in self._bodies:
            lines = self._project.files.get(path, b"").removeprefix(codecs.BOM_UTF8).splitlines()
            self._bodies[path] = {
                node.name: b" ".join(lines[node.lineno - 1 : node.end_lineno])
                for node in ast.walk(faults.parse(b"\n".join(lines)) or ast.Pass())
                if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            }
        return self._bodies[path].get(name.rpartition("::")[2], b"")

    def is_a_wrong_answer(self, result: Json) -> bool:
        frames, message = result.get("frames") or [{"path": "tests/"}], result.get("message", "")
        return (
            result["outcome"] == "failed"
            and result.get("exception") in ("AssertionError", "Failed")
            and is_test(frames[-1]["path"])
            and not _CRASH.search(message)
            and not (_NONE.search(message) and not _NO_MATCH.search(message))
            and not os.path.exists(CRASHED)
        )

    def trials(self, maxfail: int) -> Trials:
        return Trials(self._project, self._plan, maxfail)
