"""Runs some tests against one changed file, many times over."""

import contextlib
import json
import os
import signal
from collections.abc import Generator, Iterator, Mapping
from pathlib import Path

from ..supervisor import launch, limits, services
from ..supervisor.planting import Trial, fails
from ..supervisor.process import Child
from ..supervisor.suites import missing
from ..supervisor.wire import Json
from . import layout, runners, script
from .paths import NEXT_TRIAL, SCRIPTS
from .project import NodeCopy
from .suite import ScriptRun

_NUDGE = b"a_wrong_value_for("


class ScriptTrials:
    """One Vitest that stays up stands in for new ones, where the script does nothing else."""

    def __init__(self, project: NodeCopy, plan: Json) -> None:
        self._project, self._plan = project, plan | {"asides": False, "crashes": True}
        self._server: _Server | None = None

    def close(self) -> None:
        if self._server:
            self._server.close()

    def are_sound(self, control: Trial) -> bool:
        plan = self._plan | {"select": control.tests, "serves": True}
        kinds = [step.kind for step, _ in script.chosen(self._project, plan)]
        if kinds == ["vitest"] and not plan["before"]:
            self._server = _Server(self._project, plan, control.limit)
            # The second shows that it survives the clean-up after the first.
            if not (fails(self, control) or fails(self, Trial(control.tests[:1], control.limit))):
                return True
            self.close()
            self._server = None
        return not fails(self, control)

    def failures(self, trial: Trial) -> Generator[Json, None, None]:
        if not trial.tests:
            return
        if self._server and not self._server.start():
            self._server = None
        self._project.restore()
        changed = {trial.path: _runnable(trial.path, trial.text)} if trial.path else {}
        plan = self._plan | {"select": trial.tests}
        run = _TrialRun(self._project, plan, trial.limit, changed, self._server).run()
        for name, result in run.results.items():
            # A case named for the time, or by chance, is gone whatever the change.
            is_gone = "[" in name and result == missing(name)
            if result["outcome"] in ("failed", "error") and not is_gone:
                yield result
        if run.incomplete:
            yield {"outcome": "error"}


class _Server:
    def __init__(self, project: NodeCopy, plan: Json, limit: float) -> None:
        self._project, self._plan, self._limit = project, plan, limit
        self.child: Child | None = None
        self._pid, self._own = 0, set[int]()

    def start(self) -> bool:
        """Unless it runs. False means that it cannot serve this project."""
        if self.child:
            return True
        self._project.restore()
        child = self.child = Child(lambda to: script.run(to, self._project, self._plan, {}))
        clock = limits.Clock()
        while child.status is None and not clock.exceeds(self._limit):
            match child.listen():
                case [*_, ["end", int(pid)]]:
                    self._pid, self._own = pid, launch.session(child.pid)
                    return True
        self.close()
        return False

    def ask(self, select: list[str]) -> None:
        wanted = {"files": runners.files_of(select), "pattern": runners.pattern_of(select)}
        Path(NEXT_TRIAL).write_text(json.dumps(wanted))
        services.start()
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGUSR2)

    def settle(self, child: Child) -> None:
        """End all that the tests have started, the services too."""
        for _ in range(200):
            if not launch.kill_all_but(self._own):
                return services.ended()
            child.listen(0.005)
        return self.close()

    def close(self) -> None:
        if self.child:
            self.child.__exit__()
        self.child = None


class _TrialRun(ScriptRun):
    def __init__(
        self,
        project: NodeCopy,
        plan: Json,
        limit: float,
        changed: Mapping[str, bytes],
        server: _Server | None,
    ) -> None:
        super().__init__(project, plan, limit, None, changed)
        self._server, self._clock = server, limits.Clock()

    @contextlib.contextmanager
    def _running(self, plan: Json) -> Iterator[Child]:
        if not (self._server and (child := self._server.child)):
            with super()._running(plan) as child:
                yield child
            return
        script.leave_files(plan)
        for path, text in self._changed.items():
            self._project.write(path, text)
        self._server.ask(plan["select"])
        yield child
        if self._ended and child.status is None and not self._stopped:
            self._server.settle(child)
        else:
            self._server.close()

    def _is_late(self, deadline: float) -> bool:
        """Time spent waiting for a core must not pass for a hang."""
        return self._clock.exceeds(self._timeout)


def _runnable(path: str, source: bytes) -> bytes:
    """A type error is not what a fault is for, so the compiler is told to pass over the file."""
    if not layout.is_code(path):
        return source
    code = json.dumps(Path(SCRIPTS, "nudge.js").read_text() + "return nudge;").encode()
    source = source.replace(_NUDGE, b"Function(%s)()(" % code)
    start = source.find(b"\n") + 1 if source.startswith(b"#!") else 0
    return source[:start] + b"// @ts-nocheck\n" + source[start:]
