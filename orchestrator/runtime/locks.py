"""Whether a process is at work on something, and how another asks it to stop.

The request is a file beside the lock, which only the lock's holder reads. A signal could reach a
process that merely got an old id, or end a whole program of which the run is one part.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from filelock import FileLock

POLL_SECONDS = 0.1


class StopRequested(Exception):
    pass


class WorkLock:
    def __init__(self, subject: Path) -> None:
        self._path = Path(f"{subject}.lock")
        self._request = Path(f"{subject}.stop")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Raises TimeoutError if another has it. The short wait outlasts any `is_held`."""
        with FileLock(self._path, timeout=0.5, thread_local=False):
            self.withdraw()
            yield

    def is_held(self) -> bool:
        try:
            if self._path.exists():
                with FileLock(self._path, timeout=0.01, poll_interval=0.005):
                    pass
        except OSError as error:  # Any other means a folder that is gone, or is only for reading.
            return isinstance(error, TimeoutError)
        return False

    def ask_to_stop(self) -> None:
        self._request.touch()

    def withdraw(self) -> None:
        self._request.unlink(missing_ok=True)

    @asynccontextmanager
    async def heeded(self) -> AsyncIterator[None]:
        """For the holder: a request cancels the block, which then raises StopRequested."""

        async def listen() -> None:
            while not self._request.exists():
                await asyncio.sleep(POLL_SECONDS)
            self.withdraw()
            scope.reschedule(0)

        try:
            async with asyncio.timeout(None) as scope:
                listener = asyncio.create_task(listen())
                try:
                    yield
                finally:
                    listener.cancel()
        except TimeoutError:
            if scope.expired():
                raise StopRequested from None
            raise
