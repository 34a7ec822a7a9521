"""The figures of one evaluation, worked out from its folder."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from greensand.evals.results.records import FORMAT, UNFINISHED, Manifest, Row
from greensand.evals.results.statistics import Statistic, pass_at_k, rate
from greensand.evals.results.store import read_manifest, read_rows
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.message import Record

EvalStatus = Literal["complete", "budget", "provider_error", "sandbox_error", "incomplete"]

_EXIT_CODES = {"complete": 0, "incomplete": 1, "budget": 3, "provider_error": 4, "sandbox_error": 5}
_MAX_ERRORS = 100
_KINDS = ("prompt_tokens", "cached_tokens", "completion_tokens")
_SUMMED = ("tokens", *_KINDS, "calls", "tests_passed", "tests")


class Cost(Record):
    tokens: float
    cost_usd: float | None
    """None where a price is unknown."""
    seconds: float
    cached_share: float | None = None
    """Of the prompt tokens. None, as is the next, where some tokens' kind is unknown."""
    weighted_tokens: float | None = None
    """A cost that needs no price: cache reads count a tenth, and output five times."""


class Summary(Record):
    format: int = FORMAT
    status: EvalStatus
    reason: str
    out: str
    suite: str
    strategy: str
    model: str | None
    suite_tasks: int
    tasks: int
    samples: int
    """All that were planned. One without a verdict counts as not passed."""
    passed: int
    outcomes: dict[str, int]
    pass_at_k: dict[int, Statistic]
    tests_passed: int
    tests: int
    """The hidden tests of all samples that were run, where they are counted one by one."""
    greens: int
    false_greens: int
    false_green_rate: Statistic | None
    """Of the samples that the strategy called passed, the share that the hidden tests failed."""
    calls: int
    spent: Cost
    per_solved: Cost | None
    """All that was spent, on failures too, over the samples that passed."""
    mean_rounds: float
    faults: dict[str, str]
    """Tasks whose reference fails, or which an empty solution passes."""
    errors: tuple[Row, ...]
    """The first samples that have no verdict."""

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.status]


@dataclass
class Tally:
    """Sums over rows. It grows with the tasks, not with the samples."""

    manifest: Manifest
    passed: Counter[str] = field(default_factory=Counter)
    graded: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)
    sums: Counter[str] = field(default_factory=Counter)
    cost: float | None = 0
    seconds: float = 0
    faults: dict[str, str] = field(default_factory=dict)
    errors: list[Row] = field(default_factory=list)

    @classmethod
    def of(cls, folder: Path, tasks: Container[str] | None = None) -> "Tally":
        tally = cls(read_manifest(folder))
        for row in read_rows(folder):
            if tasks is None or row.task_id in tasks:
                tally._add(row)
        return tally

    def _add(self, row: Row) -> None:
        self.outcomes[row.outcome] += 1
        self.sums.update({name: value for name in _SUMMED if (value := getattr(row, name))})
        self.seconds += row.seconds
        if self.cost is not None and (row.tokens or row.cost_usd):
            self.cost = None if row.cost_usd is None else self.cost + row.cost_usd
        if row.outcome == "task_fault":
            self.faults[row.task_id] = row.detail
        elif row.outcome not in UNFINISHED:
            self.graded[row.task_id] += 1
            self.passed[row.task_id] += row.passed
            green = bool(row.green)
            self.sums.update(rounds=row.rounds, greens=green, false=green and not row.passed)
        elif len(self.errors) < _MAX_ERRORS:
            self.errors.append(row)

    @property
    def planned(self) -> dict[str, int]:
        """Samples by task, less the faulty tasks."""
        return {task: n for task, n in self.manifest.tasks.items() if task not in self.faults}

    def spent(self, over: int = 1) -> Cost:
        tokens = self.sums["tokens"]
        prompt, cached, completion = (self.sums[kind] for kind in _KINDS)
        known = prompt and prompt + completion == tokens
        priced = self.cost is not None and (tokens or self.cost)
        return Cost(
            tokens=tokens / over,
            cost_usd=round(self.cost or 0, 10) / over if priced else None,
            seconds=round(self.seconds, 3) / over,
            cached_share=cached / prompt if known else None,
            weighted_tokens=(prompt - cached + cached / 10 + 5 * completion) / over
            if known
            else None,
        )


def summarize(folder: Path | str) -> Summary:
    """The figures of a finished or unfinished evaluation."""
    tally = Tally.of(Path(folder))
    manifest, planned, sums = tally.manifest, tally.planned, tally.sums
    if any(count > manifest.tasks.get(task, 0) for task, count in tally.graded.items()):
        raise InvalidInput(f"{folder} has more results than samples. Remove the repeated lines.")
    passed = sum(tally.passed[task] for task in planned)
    outcomes = tally.outcomes + Counter(
        not_run=sum(manifest.tasks.values()) - tally.outcomes.total()
    )
    fewest = min(planned.values(), default=0)
    greens, false = sums["greens"], sums["false"]
    status, reason = _status(outcomes)
    return Summary(
        status=status,
        reason=reason,
        out=str(folder),
        suite=manifest.suite,
        strategy=manifest.strategy,
        model=manifest.model,
        suite_tasks=manifest.suite_tasks,
        tasks=len(planned),
        samples=sum(planned.values()),
        passed=passed,
        outcomes=dict(outcomes.most_common()),
        pass_at_k={
            k: rate([pass_at_k(n, tally.passed[task], k) for task, n in planned.items()])
            for k in sorted({1, 5, 10, 100, fewest})
            if 0 < k <= fewest
        },
        tests_passed=sums["tests_passed"],
        tests=sums["tests"],
        greens=greens,
        false_greens=false,
        false_green_rate=rate([1] * false + [0] * (greens - false)) if greens else None,
        calls=sums["calls"],
        spent=tally.spent(),
        per_solved=tally.spent(passed) if passed else None,
        mean_rounds=sums["rounds"] / max(1, tally.graded.total()),
        faults=tally.faults | manifest.faults,
        errors=tuple(tally.errors),
    )


def _status(outcomes: Counter[str]) -> tuple[EvalStatus, str]:
    missing = sum(outcomes[name] for name in (*UNFINISHED, "not_run"))
    if not missing:
        return "complete", "Every sample has a verdict."
    start = f"{missing} {'sample has' if missing == 1 else 'samples have'} no verdict"
    again = "run the same command again; finished samples are kept."
    if outcomes["sandbox_error"]:
        return "sandbox_error", f"{start}: the sandbox failed. See `greensand doctor`, then {again}"
    if outcomes["provider_error"]:
        return "provider_error", f"{start}: the provider failed. When it is mended, {again}"
    if outcomes["strategy_error"]:
        return "incomplete", f"{start}: the strategy raised an error. Mend it, then {again}"
    if outcomes["unfunded"]:
        return "budget", f"{start}: the total budget ran out. Raise it, then {again}"
    return "incomplete", f"{start} yet. To go on, {again}"
