"""The folder that a server may use, and the runs under it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

from greensand.orchestrator.detached.slots import LaunchSlot, launches
from greensand.orchestrator.detached.watching import RunState, Watch
from greensand.orchestrator.runtime.errors import InvalidInput, StorageError
from greensand.orchestrator.runtime.locks import WorkLock
from greensand.orchestrator.stages.delivery.landing import project_beside
from greensand.orchestrator.stages.delivery.workspace import RUNS, Workspace
from greensand.sandbox.ignoring import CACHES

_DEPTH = 4


class Root:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(os.path.realpath(folder))
        if not os.path.isdir(self.folder):  # noqa: PTH112 (it is False for a name that is too long)
            raise InvalidInput(f"{folder} is not a folder. Give --root one that exists.")
        self._watch = lru_cache(16)(Watch)  # Each holds a whole journal.
        self._at_rest: dict[Path, tuple[object, RunState]] = {}

    def path(self, name: Path | str) -> Path:
        """The real place of a name, which need not exist. It raises if that is outside."""
        try:
            real = Path(os.path.realpath(self.folder / name))
            with suppress(FileNotFoundError):
                real.stat()
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise InvalidInput(f"Cannot use {str(name)!r}: {why}. Check that path.") from None
        if not real.is_relative_to(self.folder):
            raise InvalidInput(
                f"{name} leads outside {self.folder}. Name a path under it, or start the server "
                "with another --root."
            )
        return real

    def name(self, path: Path | str) -> str:
        return self.path(path).relative_to(self.folder).as_posix()

    def fresh(self, prefix: str) -> Path:
        """A new folder for a run. It can serve as `out` even where the root is the project."""
        runs = self.path(RUNS)
        try:
            runs.mkdir(parents=True, exist_ok=True)
            self.path(runs / ".gitignore").write_text("*\n")
            for number in count(1):
                with suppress(FileExistsError):
                    (folder := runs / f"{prefix}-{number}").mkdir()
                    break
        except OSError as error:
            raise StorageError(f"Cannot write {runs}: {error.strerror}. Name a folder.") from None
        return folder

    def watch(self, name: Path | str) -> Watch:
        folder = self.path(name)
        for place in filter(None, (folder, project_beside(folder))):  # An update lands there.
            self.path(Workspace(place).journal)
        return self._watch(folder)

    def runs(self) -> list[RunState]:
        """Newest first. One whose journal cannot be read is left out."""
        launched = (Path(launch.folder) for launch in launches())
        folders = {*_journals(self.folder, _DEPTH), *_journals(self.folder / RUNS, 1), *launched}
        states = {}
        for folder in folders:
            with suppress(InvalidInput):
                state = self._state(folder)
                states[state.folder] = state
        return sorted(states.values(), key=lambda state: -state.updated)

    def _state(self, folder: Path) -> RunState:
        """A run at rest is read once."""
        watch, journal, slot = self.watch(folder), Workspace(folder).journal, LaunchSlot(folder)
        locks = [lock.is_held() for lock in (slot.lock, WorkLock(journal))]
        stamp = (locks, slot.read(), journal.is_file() and journal.stat().st_mtime_ns)
        if any(locks) or self._at_rest.get(folder, (None,))[0] != stamp:
            self._at_rest[folder] = stamp, watch.state()
        return self._at_rest[folder][1]


def _journals(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError):
        if Workspace(folder).journal.is_file():
            yield folder
        for entry in list(os.scandir(folder)) if depth else ():
            if entry.is_dir(follow_symlinks=False) and entry.name not in CACHES:
                yield from _journals(Path(entry), depth - 1)
