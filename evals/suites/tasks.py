"""A task has two halves: the brief that a strategy sees, and the tests that it never does."""

import hashlib
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from greensand.evals.suites.files import TextFiles
from greensand.evals.suites.python.hidden import Pytest, Script
from greensand.evals.suites.typescript.hidden import Vitest
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.languages.choice import LanguageName

Hidden = Script | Pytest | Vitest


@dataclass(frozen=True)
class TaskBrief:
    """All that a strategy is told about a task."""

    id: str
    spec: str
    paths: tuple[str, ...] = ()
    """The files to write, where the suite fixes them."""
    names: tuple[str, ...] = ()
    """What a one-file solution must define."""
    packages: tuple[str, ...] = ()
    """What a solution may import beyond the standard library."""
    language: LanguageName = "python"
    after: str = ""
    """The task whose solution this one goes on from."""
    change: str = ""
    """What `spec` adds to that task's."""


@dataclass(frozen=True)
class EvalTask:
    brief: TaskBrief
    hidden: Hidden = field(repr=False)
    reference: TextFiles | None = field(repr=False)
    packages: tuple[str, ...] = ()
    """All that the tests and the solution need."""
    timeout: float = 60
    """Seconds for a script, or for each test."""
    stub: TextFiles | None = field(default=None, repr=False)
    """The code that the task starts from, where the suite gives some."""

    @property
    def id(self) -> str:
        return self.brief.id

    @property
    def has_tests(self) -> bool:
        return isinstance(self.hidden, Script) or bool(self.hidden.files or self.hidden.select)

    @property
    def empty(self) -> TextFiles:
        """A solution that does nothing, and so must fail."""
        return self.stub or dict.fromkeys(self.brief.paths or self.reference or (), "")


@dataclass(frozen=True)
class TaskSuite:
    name: str
    tasks: tuple[EvalTask, ...]
    hint: str = ""
    """Why a task may be missing."""

    @property
    def timeout(self) -> float:
        return max(task.timeout for task in self.tasks)

    @cached_property
    def digest(self) -> str:
        """Changes with the tasks and their tests, but not with how a spec is worded."""
        total = hashlib.sha256()
        for task in self.tasks:
            total.update(ascii((task.id, task.hidden)).encode())
        return total.hexdigest()[:16]

    @cached_property
    def _by_name(self) -> dict[str, EvalTask]:
        # Samples files spell one id as `Mbpp/2`, `MBPP/2`, `Mbpp_2` or just 2.
        loose = {task.id.rpartition("/")[2].casefold(): task for task in self.tasks}
        loose = loose if len(loose) == len(self.tasks) else {}
        loose |= {task.id.casefold().replace("/", "_"): task for task in self.tasks}
        return loose | {task.id: task for task in self.tasks}

    def find(self, name: str) -> EvalTask:
        known = self._by_name
        if task := known.get(name) or known.get(name.strip().casefold().replace("/", "_")):
            return task
        ids = [task.id for task in self.tasks]
        like = get_close_matches(name, ids, n=1) or ids
        advice = f"Ids look like {like[0]}. {self.hint}".strip()
        raise InvalidInput(f"The suite {self.name} has no task {name!r}. {advice}")

    def with_earlier(self, tasks: Sequence[EvalTask]) -> list[EvalTask]:
        """Each of these, after the tasks that it goes on from."""

        def chain(task: EvalTask) -> list[EvalTask]:
            return [*(chain(self.find(task.brief.after)) if task.brief.after else ()), task]

        return list({each.id: each for task in tasks for each in chain(task)}.values())

    def select(
        self,
        ids: Iterable[str] = (),
        *,
        every: int = 1,
        offset: int = 0,
        subset: int | None = None,
        seed: int = 0,
    ) -> Sequence[EvalTask]:
        """The named tasks or all, then every n-th of those, then a seeded subset."""
        named = {self.find(name).id for name in ids}
        tasks = [task for task in self.tasks if not named or task.id in named][offset::every]
        if not tasks:
            raise InvalidInput(f"--offset {offset} leaves no task. Lower it.")
        if subset is None:
            return tasks
        # A draw for each id, so that a larger subset holds every smaller one of the same seed.
        drawn = sorted(tasks, key=lambda task: random.Random(f"{seed}:{task.id}").random())
        kept = {task.id for task in drawn[:subset]}
        return [task for task in tasks if task.id in kept]
