"""Runs some tests against one changed file, many times over."""

import contextlib
import json
import os
import signal
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from ..supervisor import launch, limits, services
from ..supervisor.planting import Trial, fails
from ..supervisor.process import Child
from ..supervisor.suites import missing
from ..supervisor.wire import Json
from . import capture, starting
from .measure import is_test
from .paths import NEXT_TRIAL
from .project import PythonCopy


class Trials:
    """Forks of one pytest stand in for new ones, wherever they cannot miss the change."""

    def __init__(self, project: PythonCopy, plan: Json, maxfail: int = 1) -> None:
        self._project, self._plan = project, plan | {"as_selected": True, "maxfail": maxfail}
        self._server: Child | None = None
        self._loaded: list[str] = []
        self._control = Trial((), 0)
        self._forks = self._is_idle = False

    def close(self) -> None:
        if self._server:
            self._server.__exit__()
        self._server = None

    def are_sound(self, control: Trial) -> bool:
        """Whether these tests pass with no change. Later trials may run any of them."""
        self._control = control
        for forks in (False,) if self._plan["before"] else (True, False):
            self.close()
            self._forks = forks
            if not fails(self, control):
                return True
        return False

    def failures(self, trial: Trial) -> Generator[Json, None, None]:
        """Each test that does not pass, as it ends. A crash or a hang has no `id`."""
        if not (left := set(trial.tests)):
            return
        with self._running(trial) as child:
            for record in self._records(child, trial.limit):
                match record:
                    case ["result", {"id": str(name)} as result]:
                        left.discard(name)
                        # A case named for the time, or by chance, is gone whatever the change.
                        is_gone = "[" in name and result == missing(name)
                        if result.get("outcome") in ("failed", "error") and not is_gone:
                            yield dict(result)
                if not left:
                    return
        yield {"outcome": "error"}

    def _records(self, child: Child, limit: float) -> Iterator[list[Any]]:
        """Until the process ends, its fork has ended, or the time is up."""
        clock = limits.Clock()
        while child.status is None and not self._is_idle and not clock.exceeds(limit):
            capture.trim()
            yield from self._listen(child, 0.05)
        if child.status is not None:
            yield from child.kill()

    def _listen(self, child: Child, seconds: float) -> list[list[Any]]:
        records = child.listen(seconds)
        for record in records:
            if record[0] == "ready":
                self._loaded, self._is_idle = record[1], True
        return records

    @contextlib.contextmanager
    def _running(self, trial: Trial) -> Iterator[Child]:
        if self._forks and not self._server and not self._has_read(trial.path):
            self._serve()
        server = None if self._has_read(trial.path) else self._server
        if not server:
            self.close()
        self._project.restore()
        if trial.path:
            self._project.write(trial.path, trial.text)
        plan, self._is_idle = self._plan_for(trial), False
        if not server:
            with Child(lambda channel: starting.start(channel, plan)) as child:
                yield child
            return
        services.start()
        Path(NEXT_TRIAL).write_text(json.dumps(plan))
        os.kill(server.pid, signal.SIGUSR1)
        try:
            yield server
        finally:
            self._settle(server)

    def _has_read(self, path: str) -> bool:
        """A conftest may import source, which may read data."""
        if path and not path.endswith(".py"):
            return not all(map(is_test, self._loaded))
        return path in self._loaded

    def _serve(self) -> None:
        self._project.restore()
        plan = self._plan_for(self._control) | {"forks": True}
        self._server, self._is_idle = Child(lambda channel: starting.start(channel, plan)), False
        list(self._records(self._server, self._control.limit))
        self._forks = self._is_idle
        self._settle(self._server)

    def _settle(self, server: Child) -> None:
        """End all that a fork has started, the services too."""
        for _ in range(200):
            if not launch.kill_all_but({server.pid}) and self._is_idle and server.status is None:
                return services.ended()
            self._listen(server, 0.005)
        return self.close()

    def _plan_for(self, trial: Trial) -> Json:
        paths = list(dict.fromkeys(os.path.abspath(t.partition("::")[0]) for t in trial.tests))
        return self._plan | {
            "select": trial.tests,
            "paths": paths,
            "arguments": ["--tb=no", *paths],
        }
