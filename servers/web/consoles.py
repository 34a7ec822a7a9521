"""A shell on a copy of a project, as `greensand run` gives it, and the port that it listens on."""

import asyncio
import codecs
import re
import secrets
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from greensand.orchestrator.inputs.settings import replay_settings
from greensand.orchestrator.reports.progress import RunProgress
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.stages.result import Started
from greensand.orchestrator.workflows.base import EXPECTED
from greensand.roles.context import options_for
from greensand.roles.documents.source import SourceChanged
from greensand.roles.documents.work import SourceEdited
from greensand.sandbox import Sandbox
from greensand.sandbox.attached import Console, Door

_MOST = 3
_UNWATCHED_SECONDS = 1800
_PROMPT_SECONDS = 3
_KEPT = 40_000  # characters
# Beside the shell, a loop reports the ports that are listened on. At first they are the services'.
_SHELL = r"""
ports() {
  cat /proc/net/tcp /proc/net/tcp6 2>/dev/null |
    while read -r _ here _ state _; do [ "$state" = 0A ] && printf '%s ' "${here#*:}"; done
}
report() { seen=$1; printf '\033]ports;%s\007' "$1"; }
report "$(ports)"
while sleep 0.3; do now=$(ports); [ "$now" = "$seen" ] || report "$now"; done &
TERM=dumb NO_COLOR=1 PS1='$ ' exec bash --norc --noediting -i
"""
_PORTS = re.compile(r"\x1b\]ports;((?:[0-9A-F]{4} )*)\x07")
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()]?[0-Z])|\x07")


class Transcript:
    """What a terminal printed, as plain text."""

    def __init__(self) -> None:
        self.ports: list[int] = []
        """Those that the person's commands listen on."""
        self._services: set[int] | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._raw = ""

    def add(self, data: bytes) -> None:
        raw = self._raw + self._decoder.decode(data)
        for report in _PORTS.findall(raw):
            ports = {int(port, 16) for port in report.split()}
            self._services = ports if self._services is None else self._services
            self.ports = sorted(ports - self._services)
        self._raw = _PORTS.sub("", raw)[-_KEPT:]

    @property
    def text(self) -> str:
        lines = _ESCAPE.sub("", self._raw).split("\n")
        return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


class ProjectConsole:
    def __init__(self, folder: Path, version: object, progress: RunProgress) -> None:
        self.version, self.watched = version, time.monotonic()
        self.host = f"{secrets.token_hex(12)}.localhost"
        """The preview's: an origin of its own, with no cookie of any other."""
        self.transcript, self.ending = Transcript(), ""
        self.door = Door(socket.create_server(("127.0.0.1", 0)), 0)
        self.port: int = self.door.listener.getsockname()[1]
        self._typed: asyncio.Queue[bytes] = asyncio.Queue()
        self._has_started, self._is_at_prompt = asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(self._run(folder, progress))

    @property
    def is_serving(self) -> bool:
        return bool(self.transcript.ports) and not self.ending

    def type(self, text: str) -> None:
        self._typed.put_nowait(text.encode(errors="replace"))

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        self.door.listener.close()

    async def _run(self, folder: Path, progress: RunProgress) -> None:
        idle = asyncio.create_task(self._end_when_unwatched())
        ending = "The sandbox was closed."
        try:
            settings = replay_settings(progress.settings)
            options = options_for(settings.base_options, progress.plan.design)
            # The person brings the browser.
            services = tuple(name for name in options.services if name != "browser")
            async with Sandbox(settings.sandbox.model_copy(update={"ahead": 0})) as sandbox:
                ended = await sandbox.attach(
                    folder,
                    ["sh", "-c", _SHELL],
                    Console(self._read, self._write, self._write, lambda: (24, 100)),
                    options.model_copy(update={"services": services}),
                    [self.door],
                )
            ending = f"It ran into the sandbox's {ended.limit}." if ended.limit else ending
        except EXPECTED as error:
            ending = str(error)
        finally:
            self.ending = ending
            idle.cancel()

    async def _end_when_unwatched(self) -> None:
        while time.monotonic() - self.watched < _UNWATCHED_SECONDS:
            await asyncio.sleep(60)
        self._task.cancel()

    async def _read(self) -> bytes:
        await self._has_started.wait()
        if not self._typed.empty():  # Typed ahead, it would show amid the last command's output.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_at_prompt.wait(), _PROMPT_SECONDS)
        typed = await self._typed.get()
        self._is_at_prompt.clear()
        return typed

    async def _write(self, data: bytes) -> None:
        self.transcript.add(data)
        self.door.port = next(iter(self.transcript.ports), 0)
        if data.endswith(b"$ "):
            self._is_at_prompt.set()
        if not self._has_started.is_set() and self.transcript.text:
            self._has_started.set()
        await asyncio.sleep(0.01)  # A program that prints without end must not stall the pages.


class Consoles:
    def __init__(self) -> None:
        self._open: dict[Path, ProjectConsole] = {}

    def of(self, folder: Path, entries: Sequence[Entry]) -> ProjectConsole | None:
        """Not one whose copy of the project is from before the run's last change to it."""
        console = self._open.get(folder)
        if not console or console.version != _version(entries):
            return None
        console.watched = time.monotonic()
        return console

    def at(self, host: str) -> ProjectConsole | None:
        return next((console for console in self._open.values() if console.host == host), None)

    async def open(
        self, folder: Path, entries: Sequence[Entry], progress: RunProgress
    ) -> ProjectConsole:
        if (console := self.of(folder, entries)) and not console.ending:
            return console
        stale = self._open.pop(folder, None)
        console = self._open[folder] = ProjectConsole(folder, _version(entries), progress)
        if stale:
            await stale.close()
        if len(self._open) > _MOST:
            await self.close(min(self._open, key=lambda folder: self._open[folder].watched))
        return console

    async def close(self, folder: Path) -> None:
        if console := self._open.pop(folder, None):
            await console.close()

    async def close_all(self) -> None:
        await asyncio.gather(*map(self.close, list(self._open)))


def _version(entries: Sequence[Entry]) -> object:
    kinds = (Started, SourceChanged, SourceEdited)
    return next((e.time for e in reversed(entries) if isinstance(e.message, kinds)), None)
