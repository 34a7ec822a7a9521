"""When a trace is sent: at each end of a run, if the standard variables ask, or on request."""

import asyncio
import logging
import os
import shlex
import threading
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path

from greensand.orchestrator.reports.story import outcome
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.extras import from_extra
from greensand.orchestrator.runtime.journal import Entry, Journal, read_journal
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.result import Finished

_log = logging.getLogger("greensand.trace")
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_NOT_TAKEN = "The collector did not take the trace. Check it and the OTEL_EXPORTER_OTLP_* variables"
_PROBE_EVERY = 30
_FIRST_ANSWER = 2  # seconds from the first probe, so only the shortest of runs can wait for it
_SENDING = 5


def traceparent() -> str:
    return os.environ.get("TRACEPARENT", "").strip()


def send_trace(out: Path) -> str:
    """Send the whole trace of a recorded run, and return its id."""
    with from_extra("otel", "A trace"):
        from greensand.orchestrator.reports.otlp import OtlpCollector, TraceIds

    entries = read_journal(Workspace(out).journal)
    ids = TraceIds(entries, traceparent())
    with closing(OtlpCollector()) as collector:
        if not collector.send(entries, ids):
            raise InvalidInput(f"{_NOT_TAKEN}.")
    return f"{ids.trace_id:032x}"


@asynccontextmanager
async def traced(journal: Journal) -> AsyncIterator[None]:
    """Sends what the journal gained since its last end, so a killed process's work too."""
    courier = _Courier(journal.entries) if _is_wanted() else None
    try:
        yield
    finally:
        if courier and (why := await asyncio.to_thread(courier.finish)):
            # A green update is about to move into its project.
            folder = shlex.quote(outcome(journal.entries).out or str(journal.path.parents[1]))
            _log.warning("%s To send it later: greensand report %s --otlp", why, folder)


def _is_wanted() -> bool:
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return False
    exporters = os.environ.get("OTEL_TRACES_EXPORTER", "").lower()
    return "otlp" in exporters if exporters else any(map(os.environ.get, _ENDPOINTS))


class _Courier:
    """It tries the collector while the run works, so that the end waits only for a live one."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries, self._since = entries, _after_last_end(entries)
        self._trouble = f"{_NOT_TAKEN}."
        self._ended, self._loaded, self._answered = (threading.Event() for _ in range(3))
        self._is_alive, self._first_probe = False, 0.0
        self._thread = threading.Thread(target=self._work, name="greensand-trace", daemon=True)
        self._thread.start()

    def finish(self) -> str:
        """What went wrong, if anything."""
        self._loaded.wait()
        self._answered.wait(self._first_probe + _FIRST_ANSWER - time.monotonic())
        self._ended.set()
        self._thread.join(_SENDING if self._is_alive else 0)
        return self._trouble

    def _work(self) -> None:
        try:
            with from_extra("otel", "A trace"):
                from greensand.orchestrator.reports.otlp import OtlpCollector, TraceIds

            with closing(OtlpCollector()) as collector:
                self._first_probe = time.monotonic()
                self._loaded.set()
                while True:
                    self._is_alive = collector.takes()
                    self._answered.set()
                    if self._ended.wait(_PROBE_EVERY):
                        break
                # A process that records no end leaves its part to the next.
                if _after_last_end(self._entries) == self._since:
                    self._trouble = ""
                elif self._is_alive:
                    ids = TraceIds(self._entries)
                    if not ids.is_sampled() or collector.send(self._entries, ids, self._since):
                        self._trouble = ""
        except Exception as error:
            self._trouble = f"No trace was sent. {error}"
        finally:
            self._loaded.set()
            self._answered.set()


def _after_last_end(entries: Sequence[Entry]) -> int:
    return max((e.seq + 1 for e in entries if isinstance(e.message, Finished)), default=0)
