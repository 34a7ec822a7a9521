"""A program of greensand's own that stays in a container, for synchronous code to ask."""

import asyncio
import json
import queue
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from greensand.sandbox.errors import SandboxError
from greensand.sandbox.files import Files
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.settings import SandboxSettings


class _Serving:
    """One container. It has a thread and a loop of its own, as whoever asks blocks theirs."""

    def __init__(self, responder: "Responder", settings: SandboxSettings) -> None:
        self._loop, self._questions = asyncio.new_event_loop(), asyncio.Queue[bytes]()
        self._answers = queue.SimpleQueue[bytes | Exception]()
        self._line, self._errors = bytearray(), bytearray()
        self._task = self._loop.create_task(self._serve(responder, settings))
        self._thread = threading.Thread(target=self._run, name="greensand-responder", daemon=True)
        self._thread.start()

    def ask(self, line: bytes) -> bytes:
        with suppress(RuntimeError):  # The loop has ended, and left its reason as an answer.
            self._loop.call_soon_threadsafe(self._questions.put_nowait, line)
        if isinstance(answer := self._answers.get(), Exception):
            raise answer
        return answer

    def close(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join(10)

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._task)
        except asyncio.CancelledError:
            self._answers.put(SandboxError("The sandbox was closed."))
        except Exception as error:
            self._answers.put(error)
        finally:
            self._loop.close()

    async def _serve(self, responder: "Responder", settings: SandboxSettings) -> None:
        from greensand.sandbox.attached import Console
        from greensand.sandbox.client import Sandbox

        async def printed(data: bytes) -> None:
            self._line += data
            if data.endswith(b"\n"):
                self._answers.put(bytes(self._line))
                self._line.clear()

        async def complained(data: bytes) -> None:
            self._errors += data

        console = Console(self._questions.get, printed, complained)
        async with Sandbox(settings) as sandbox:
            end = await sandbox.attach(
                responder.files, responder.command, console, responder.options
            )
        said = end.limit or self._errors.decode(errors="replace")[-600:].strip()
        raise SandboxError(f"`{' '.join(responder.command)}` ended in the sandbox: {said}")


class Responder:
    """The program answers each line of JSON with one. It starts with the first question."""

    def __init__(self, files: Files, command: Sequence[str], options: CheckOptions) -> None:
        self.files, self.command, self.options = files, command, options
        self._holders: list[SandboxSettings] = []
        self._session: _Serving | None = None
        self._turn = threading.Lock()

    def ask(self, question: object) -> Any:
        line = json.dumps(question).encode() + b"\n"
        with self._turn:
            if self._session:
                with suppress(SandboxError):  # A container that was lost is replaced.
                    return self._ask(line)
            return self._ask(line)

    @contextmanager
    def held(self, settings: SandboxSettings) -> Iterator[None]:
        """It runs on this engine, until the last who holds it lets go."""
        self._holders.append(settings)
        try:
            yield
        finally:
            self._holders.remove(settings)
            if not self._holders:
                self._close()

    def _ask(self, line: bytes) -> Any:
        settings = next(iter(self._holders), SandboxSettings())
        # What a project needs is no need of this program's.
        plain = {"ahead": 0, "env": {}, "extras": (), "system_packages": (), "before": ""}
        self._session = self._session or _Serving(self, settings.model_copy(update=plain))
        try:
            return json.loads(self._session.ask(line))
        except BaseException:  # After an interrupt too: the answers are out of step.
            self._close()
            raise

    def _close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()
