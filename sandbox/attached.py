"""The client's side of a command whose streams and ports are joined to the user's."""

import asyncio
import contextlib
import itertools
import logging
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from greensand.images.supervisor.streams import Connection, Read, Streams, Write
from greensand.sandbox.engine.container import Container
from greensand.sandbox.errors import ProjectError
from greensand.sandbox.jobs import Jobs, read_reply, require_words
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.project import Project

_log = logging.getLogger(__name__)
_PULSE_SECONDS = 0.25
_PULSES_OF_SILENCE = 240
_LINGER_SECONDS = 2


@dataclass(frozen=True)
class Console:
    """Where a command's streams lead. An OSError from one of these closes that stream."""

    read: Read
    """The next piece of input, or nothing at its end."""
    out: Write
    err: Write
    size: Callable[[], tuple[int, int]] | None = None
    """Rows and columns. With these the command gets a terminal, and all it prints goes to `out`."""
    started: Callable[[], object] = lambda: None
    """Called once the command runs, before any of its streams is used."""


@dataclass
class Door:
    """A socket on the host, and the sandbox's port that it leads to, which may change."""

    listener: socket.socket
    port: int


class Exit(BaseModel):
    exit_code: int
    """As a shell gives it: 128 and the signal's number if one ended the command."""
    limit: str = ""
    """The sandbox's limit that a failed command ran into, if any."""


async def run(
    jobs: Jobs,
    project: Project,
    command: Sequence[str],
    console: Console,
    options: CheckOptions,
    ports: Sequence[int | Door],
) -> Exit:
    """A lost container is not replaced: the command has had input that cannot be given again."""
    require_words(command)
    with _listening(ports) as doors:
        files, environment = await jobs.ready(project, options)
        for warning in (*jobs.engine.warnings, *environment.warnings):
            _log.warning("%s", warning)
        job = {**environment.job, "attach": list(command)}
        async with jobs.pool.lease(environment.image, lasting=True) as container:
            size = console.size and console.size()
            outputs = (await jobs.ask(container, job | {"terminal": size}, files, 0))["started"]
            return read_reply(Exit, await _Attachment(container, console).attend(outputs, doors))


@contextlib.contextmanager
def _listening(ports: Sequence[int | Door]) -> Iterator[list[Door]]:
    """Only on loopback: what runs in a sandbox is not for the rest of the network."""
    with contextlib.ExitStack() as stack:
        doors = [door for door in ports if isinstance(door, Door)]
        for port in dict.fromkeys(port for port in ports if isinstance(port, int)):
            if not 0 < port < 65536:
                raise ProjectError(f"{port} is not a port. Choose one from 1 to 65535.")
            try:
                listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
            except OSError as error:
                reason = str(error.strerror).partition(" (")[0]
                raise ProjectError(
                    f"Cannot listen on port {port}: {reason}. Choose another."
                ) from error
            doors.append(Door(listener, port))
        yield doors


class _Attachment:
    def __init__(self, container: Container, console: Console) -> None:
        self._container, self._console = container, console
        self._sender = ThreadPoolExecutor(1, "greensand-send")  # One, to keep the order.
        self._streams = Streams(self._send)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._connections: set[asyncio.Task[Any]] = set()
        self._numbers = itertools.count()

    async def attend(self, outputs: Sequence[str], doors: Sequence[Door]) -> Mapping[str, Any]:
        """Carry the streams of a command that has started, and return how it ended."""
        console, streams, loop = self._console, self._streams, asyncio.get_running_loop()
        console.started()
        writers = {"out": console.out, "err": console.err}
        printing = [streams.receive_into(name, writers[name]) for name in outputs]
        self._tasks |= {*printing, streams.send_from("in", console.read)}
        self._tasks.add(asyncio.create_task(self._pulse()))
        servers = [
            await asyncio.start_server(partial(self._accept, door), sock=door.listener)
            for door in doors
        ]

        def listen() -> Mapping[str, Any]:
            while "exit_code" not in (message := self._container.receive()):
                loop.call_soon_threadsafe(streams.deliver, message)
            return message

        try:
            ending = await asyncio.to_thread(listen)
            await asyncio.gather(*printing)
            if self._connections:
                await asyncio.wait(self._connections, timeout=_LINGER_SECONDS)
            return ending
        finally:
            self._container.hang_up()
            for server in servers:
                server.close()
            for task in (left := self._tasks | self._connections):
                task.cancel()
            await asyncio.gather(*left, return_exceptions=True)
            self._sender.shutdown(wait=False)

    def _send(self, message: Mapping[str, Any]) -> None:
        self._sender.submit(self._container.send, message, {})

    def _accept(
        self, door: Door, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        async def opened() -> Connection:
            return reader, writer

        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = f"port {next(self._numbers)}"
        self._send({"connect": name, "port": door.port})
        self._connections.add(task := asyncio.create_task(self._streams.splice(name, opened())))
        task.add_done_callback(self._connections.discard)

    async def _pulse(self) -> None:
        """Pass on the terminal's size, and show a quiet container that its client is there."""
        size = None
        for count in itertools.count():
            if self._console.size and size != (size := self._console.size()):
                self._send({"resize": size})
            elif not count % _PULSES_OF_SILENCE:
                self._send({})
            await asyncio.sleep(_PULSE_SECONDS)
