"""The pytest plugin that reports each test on the private channel.

It runs under the project's own pytest, so it keeps to what pytest 6 and its pluggy have.
"""

from __future__ import annotations

import contextlib
import io
import time
import traceback
from collections import Counter
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.reports import CollectReport

from ..supervisor.output import clip
from ..supervisor.process import Channel
from ..supervisor.suites import missing
from ..supervisor.wire import Json
from . import failures, observing, tracing

_Wrapper = Generator[None, Any, None]
_clock = time.perf_counter  # Bound now: tests freeze time.


class Recorder:
    __name__ = "greensand"  # What pytest registers it as.

    def __init__(self, channel: Channel, plan: Json) -> None:
        self.terminal = io.StringIO()
        self.follow(channel, plan)
        self._ids: dict[Any, str] = {}
        self._result: Json = {}
        self._compared: list[str] = []
        self._errors: dict[str, BaseException] = {}
        self._broken: list[str] = []

    def follow(self, channel: Channel, plan: Json) -> None:
        self._channel, self._plan, self._done = channel, plan, set(plan["done"])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> _Wrapper:
        # pytest-cov starts here, and its tracer would displace ours.
        vars(early_config.known_args_namespace).update(no_cov=True, cov_source=[])
        if (error := _raised((yield))) and not isinstance(error, pytest.UsageError):
            cause = error.__cause__ or error
            result = failures.describe(cause)
            path = result["frames"][0]["path"] if result["frames"] else "conftest.py"
            text = clip("".join(traceback.format_exception(cause, limit=-4)), 6_000)
            self._channel.send(
                "result", {"id": path, "outcome": "error", "traceback": text} | result
            )

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if failures.is_the_runners(excinfo.value):
            self._channel.send(
                "crashed", "".join(traceback.format_exception(excinfo.value, limit=-4))
            )

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> _Wrapper:
        # Whatever the project asks for, every test runs, and in this process.
        vars(config.option).update(maxfail=self._plan["maxfail"], usepdb=False, stepwise=False)
        if hasattr(config.option, "numprocesses"):
            vars(config.option).update(numprocesses=0, dist="no", tx=[], looponfail=False)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        reporter: Any = session.config.pluginmanager.get_plugin("terminalreporter")
        if reporter:  # Keeps pytest's progress out of what the tests print.
            reporter._tw._file = self.terminal

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> _Wrapper:
        if isinstance(collector, pytest.Session | pytest.Class):
            yield
            return
        if collector.nodeid in self._done:  # Its import ended an earlier process.
            collector.collect = list
        self._begin("import", collector.nodeid)
        outcome = yield
        if isinstance(error := _raised(outcome), SystemExit | KeyboardInterrupt):
            self._errors[collector.nodeid] = error  # pytest would give up on all files.
            text = "".join(traceback.format_exception(error, limit=-3))
            outcome.force_result(CollectReport(collector.nodeid, "failed", text, []))
        self._channel.send("idle")

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            error = call.excinfo.value
            wrapped = isinstance(error, pytest.Collector.CollectError) or hasattr(error, "cause")
            self._errors[node.nodeid] = (wrapped and error.__cause__) or error

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.passed:
            return
        result: Json = {"id": report.nodeid or ".", "outcome": "skipped"}
        if report.failed:
            result |= {"outcome": "error", "traceback": clip(report.longreprtext, 6_000)}
            if error := self._errors.pop(report.nodeid, None):
                result |= failures.describe(error)
            result["output"] = _printed(report)
        self._broken.append(report.nodeid)
        self._channel.send("result", result)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> _Wrapper:
        if _raised((yield)):
            return
        seen: Counter[str] = Counter()
        for item in items:
            seen[item.nodeid] += 1
            repeat = seen[item.nodeid]
            self._ids[item] = item.nodeid if repeat == 1 else f"{item.nodeid}#{repeat}"
        if self._plan["select"]:
            items[:] = self._selected(items)
        if self._plan["as_selected"]:
            place = {name: index for index, name in enumerate(self._plan["select"])}
            items.sort(key=lambda item: place.get(self._ids[item], 0))
        if self._plan["reverse"]:
            items.reverse()
        self._channel.send("collected", [self._ids[item] for item in items])
        items[:] = [item for item in items if self._ids[item] not in self._done]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> _Wrapper:
        name = self._ids.get(item, item.nodeid)
        self._result, self._compared = {"id": name}, []
        self._begin("test", name)
        started = _clock()
        with self._context(name):
            outcome = yield
        if _raised(outcome):
            return
        self._result["seconds"] = round(_clock() - started, 6)
        self._result.setdefault("outcome", "error")  # No report said that its body ran.
        self._channel.send("result", self._result)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> _Wrapper:
        shared = fixturedef.scope != "function"  # Later tests depend on it too.
        with self._context("") if shared else contextlib.nullcontext():
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[Any]) -> _Wrapper:
        outcome = yield
        if call.excinfo and not _raised(outcome) and outcome.get_result().failed:
            self._errors.setdefault("", call.excinfo.value)

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        # pytest's own account cuts each side to 30 characters.
        self._compared = []
        with contextlib.suppress(Exception):
            if op in ("==", "is"):
                self._compared = [clip(repr(left), 1_000), clip(repr(right), 1_000)]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        error = self._errors.pop("", None)
        if self._result.get("outcome") in ("failed", "error"):
            return  # The first failure stands, be it a subtest's.
        expected = hasattr(report, "wasxfail")
        if report.failed:
            text = clip(report.longreprtext, 6_000)
            outcome = "failed" if report.when == "call" else "error"
            self._result |= {"outcome": outcome, "traceback": text, "message": clip(text, 500)}
            self._result |= failures.describe(error) if error else {}
            self._result |= {"output": _printed(report), "compared": self._compared}
        elif report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
            outcome = "xfailed" if expected else "skipped"
            self._result |= {"outcome": outcome, "message": clip(reason, 500)}
        elif report.when == "call":
            self._result |= {"outcome": "xpassed" if expected else "passed", "message": ""}

    def _begin(self, kind: str, name: str) -> None:
        self._channel.mark()
        self._channel.send("begin", kind, name)
        observing.log("test", name)

    @contextlib.contextmanager
    def _context(self, name: str) -> Generator[None, None, None]:
        if not self._plan["contexts"]:
            yield
            return
        before = tracing.switch(name if name.isprintable() else "")
        try:
            yield
        finally:
            tracing.switch(before)

    def _selected(self, items: list[pytest.Item]) -> list[pytest.Item]:
        """Select here, as pytest runs nothing if one id is in a file that fails to import."""
        wanted = set(self._plan["select"])
        whole = any("::" not in name for name in wanted)
        parts = {name.partition("::")[0] for name in wanted if "::" in name} - wanted
        chosen, unused = [], {name for name in wanted if "::" in name}
        for item in items:
            names = _enclosing(self._ids[item])
            if names & wanted or (whole and item.nodeid.partition("::")[0] not in parts):
                chosen.append(item)
                unused -= names
        for name in sorted(unused):
            if not _enclosing(name) & {*self._broken, *self._done}:
                self._channel.send("result", missing(name))
        return chosen


def _raised(outcome: Any) -> BaseException | None:
    return outcome.excinfo[1] if outcome.excinfo else None


def _printed(report: pytest.TestReport | pytest.CollectReport) -> str:
    return clip(report.capstdout + report.capstderr, 4_000)


def _enclosing(name: str) -> set[str]:
    """An id, and those of its function, class and file."""
    parts = name.partition("[")[0].split("::")
    return {name, *("::".join(parts[:end]) for end in range(1, len(parts) + 1))}
