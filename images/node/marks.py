"""Follows the notes that test processes leave as each test begins and ends."""

import json
from bisect import bisect_right
from pathlib import Path

from ..supervisor.limits import Clock
from .paths import MARKS


class Marks:
    """They tell what was running, and never how it ended. A path alone is a file's import."""

    def __init__(self) -> None:
        Path(MARKS).write_bytes(b"")
        self.active: dict[str, Clock] = {}
        self._sizes = [0]
        self._running: list[tuple[str, ...]] = [()]

    def read(self) -> None:
        try:
            with open(MARKS, "rb") as file:
                file.seek(self._sizes[-1])
                lines = file.read().split(b"\n")[:-1]
        except OSError:  # A test has emptied the temporary folder.
            return
        for line in lines:
            try:
                begins, name = json.loads(line)
                self.active.pop(name, None)
            except (ValueError, TypeError):
                begins = False
            if begins:
                self.active[str(name)] = Clock()
            self._sizes.append(self._sizes[-1] + len(line) + 1)
            self._running.append(tuple(self.active))

    def running_at(self, size: int) -> tuple[str, ...]:
        """What ran while the file had this size."""
        return self._running[bisect_right(self._sizes, size) - 1]
