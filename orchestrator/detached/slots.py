"""Where a launched process keeps what a journal cannot: that it is starting, or why it never did.

It lies outside the run's folder, since a folder that is refused must stay as it was.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from greensand.orchestrator.runtime.locks import WorkLock

_KEPT_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Launch:
    folder: str
    workflow: str
    time: float
    result: dict[str, Any] | None = None
    """One that the journal does not hold."""


class LaunchSlot:
    def __init__(self, folder: Path) -> None:
        self.home = _home()
        name = self.home / hashlib.sha256(os.fsencode(folder)).hexdigest()[:24]
        self.lock = WorkLock(name)
        self.log = name.with_suffix(".log")
        self._file = name.with_suffix(".json")

    def read(self) -> Launch | None:
        return _read(self._file)

    def write(self, launch: Launch) -> None:
        draft = self._file.with_suffix(".tmp")
        draft.write_text(json.dumps(asdict(launch)), "utf-8")
        draft.replace(self._file)

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)


def launches() -> Iterator[Launch]:
    return filter(None, map(_read, _home().glob("*.json")))


def clear_old_slots() -> None:
    for file in _home().iterdir():
        with suppress(OSError):
            is_old = file.stat().st_mtime < time.time() - _KEPT_SECONDS
            if is_old and not WorkLock(file.with_suffix("")).is_held():
                file.unlink()


def _read(file: Path) -> Launch | None:
    with suppress(OSError, ValueError, TypeError):
        return Launch(**json.loads(file.read_bytes()))
    return None


def _home() -> Path:
    usual = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    return Path(usual, "greensand", "launches")
