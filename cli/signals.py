"""Turns Ctrl-C and SIGTERM into an orderly stop."""

import signal
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

# `timeout` and `make` pass on a signal that the process group already got. That is one request.
_ECHO_SECONDS = 1


class Interrupted(BaseException):
    """A signal ended the command. Not a KeyboardInterrupt, which typer would swallow."""

    def __init__(self, number: int) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name}.")
        self.exit_code = 128 + number


@contextmanager
def _handling(handler: Callable[[int], None]) -> Iterator[None]:
    before = {
        number: signal.signal(number, lambda number, _frame: handler(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise Interrupted on a signal."""

    def stop(number: int) -> None:
        raise Interrupted(number)

    with _handling(stop):
        yield


def run(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but a signal cancels the work and then raises Interrupted.

    A second signal kills the process. The journal and the containers are made to survive that.
    """
    import asyncio

    received: list[tuple[int, float]] = []
    runner = asyncio.Runner()
    loop = runner.get_loop()
    task = loop.create_task(work)

    def cancel(number: int) -> None:
        received.append((number, time.monotonic()))
        if len(received) == 1 and not loop.is_closed():
            loop.call_soon_threadsafe(task.cancel)
        elif time.monotonic() - received[0][1] > _ECHO_SECONDS:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    with _handling(cancel), runner:
        try:
            return loop.run_until_complete(task)
        except asyncio.CancelledError:
            if not received:
                raise
            raise Interrupted(received[0][0]) from None
