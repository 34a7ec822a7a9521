"""What an evaluation stores: `run.json`, and a line of `results.jsonl` for each sample."""

from importlib.metadata import version
from typing import Any, Literal, NamedTuple

from pydantic import Field

from greensand.evals.suites.tasks import TaskSuite
from greensand.roles.message import Record

FORMAT = 1

SampleOutcome = Literal[
    "passed",
    "failed",
    "timeout",
    "no_solution",
    "ungraded",
    "task_fault",
    "unfunded",
    "provider_error",
    "sandbox_error",
    "strategy_error",
]

UNFINISHED: tuple[SampleOutcome, ...] = (
    "sandbox_error",
    "provider_error",
    "strategy_error",
    "unfunded",
)
"""These say nothing about the sample, and the same command takes them up again."""


class Grade(NamedTuple):
    outcome: SampleOutcome
    detail: str = ""
    tests_passed: int = 0
    tests: int = 0


class Row(Record):
    format: int = FORMAT
    task_id: str
    sample: int
    passed: bool = False
    outcome: SampleOutcome
    detail: str = ""
    green: bool | None = None
    """Whether the strategy said that its work passed. None if it makes no such claim."""
    stopped: str = ""
    """Why the strategy gave up, where it did."""
    tokens: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    """The parts of `tokens`, as far as greensand made the calls. Cached ones are prompt tokens."""
    calls: int = 0
    cost_usd: float | None = None
    seconds: float = 0
    """The strategy's working time, without the hidden tests."""
    rounds: int = 0
    tests_passed: int = 0
    tests: int = 0
    """The hidden tests, where they are counted one by one."""

    @classmethod
    def of(cls, task_id: str, sample: int, grade: Grade, **fields: Any) -> "Row":
        passed = grade.outcome == "passed"
        return cls(task_id=task_id, sample=sample, passed=passed, **grade._asdict(), **fields)

    @property
    def final(self) -> bool:
        """Whether a later command leaves it alone. A faulty task may have been mended."""
        return self.outcome not in (*UNFINISHED, "task_fault")

    @property
    def key(self) -> tuple[str, int]:
        return self.task_id, self.sample


class Manifest(Record):
    format: int = FORMAT
    version: str = ""
    suite: str
    suite_tasks: int
    digest: str
    strategy: str
    model: str | None = None
    terms: dict[str, Any] = Field(default_factory=dict)
    """Settings that shape the results, and so cannot change between two commands."""
    tasks: dict[str, int]
    """The number of samples planned for each task."""
    faults: dict[str, str] = Field(default_factory=dict)
    """Faulty tasks that still count, as they do in published scores."""

    @classmethod
    def of(cls, suite: TaskSuite, **fields: Any) -> "Manifest":
        return cls(
            version=version("greensand"),
            suite=suite.name,
            suite_tasks=len(suite.tasks),
            digest=suite.digest,
            **fields,
        )
