"""Two evaluations of one suite, compared task by task."""

from pathlib import Path

from greensand.evals.results.records import FORMAT
from greensand.evals.results.statistics import (
    Statistic,
    paired_difference,
    rate,
    shows_difference,
    sign_test,
)
from greensand.evals.results.summary import Cost, Summary, Tally, summarize
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.roles.message import Record


class Side(Record):
    summary: Summary
    """The whole evaluation. The other fields cover the shared tasks alone."""
    pass_rate: Statistic
    per_sample: Cost


class Flip(Record):
    task_id: str
    first: float
    second: float
    """The share of the task's samples that passed."""


class Comparison(Record):
    format: int = FORMAT
    first: Side
    second: Side
    tasks: int
    difference: Statistic
    """The second's pass@1 less the first's."""
    p_value: float
    gained: tuple[Flip, ...]
    lost: tuple[Flip, ...]
    warnings: tuple[str, ...]

    @property
    def conclusion(self) -> str:
        if not shows_difference(self.difference, self.p_value):
            return "These tasks do not show that either is better."
        return f"The {'second' if self.difference.value > 0 else 'first'} is better on these tasks."


def compare(first: Path | str, second: Path | str) -> Comparison:
    """Compare two evaluations' folders on the tasks that both have."""
    folders = Path(first), Path(second)
    a, b = (Tally.of(folder) for folder in folders)
    theirs = b.planned
    shared = [task for task in a.planned if task in theirs]
    if not shared:
        raise InvalidInput(f"{first} and {second} share no task. Compare runs of one suite.")
    scores = [{task: t.passed[task] / t.manifest.tasks[task] for task in shared} for t in (a, b)]
    pairs = [Flip(task_id=task, first=scores[0][task], second=scores[1][task]) for task in shared]
    gained = tuple(pair for pair in pairs if pair.second > pair.first)
    lost = tuple(pair for pair in pairs if pair.second < pair.first)

    warnings = []
    if a.manifest.digest != b.manifest.digest:
        warnings.append("The two were graded with different suites or versions of the tests.")
    for folder, tally in zip(folders, (a, b), strict=True):
        if alone := len(tally.planned) - len(shared):
            warnings.append(f"Tasks left out because only {folder} has them: {alone}.")
        if missing := sum(tally.manifest.tasks[task] - tally.graded[task] for task in shared):
            warnings.append(
                f"Samples of {folder} with no verdict, counted as not passed: {missing}."
            )
    return Comparison(
        first=_side(folders[0], scores[0]),
        second=_side(folders[1], scores[1]),
        tasks=len(shared),
        difference=paired_difference([pair.second - pair.first for pair in pairs]),
        p_value=sign_test(len(gained), len(lost)),
        gained=gained,
        lost=lost,
        warnings=tuple(warnings),
    )


def _side(folder: Path, scores: dict[str, float]) -> Side:
    tally = Tally.of(folder, scores)
    return Side(
        summary=summarize(folder),
        pass_rate=rate(list(scores.values())),
        per_sample=tally.spent(sum(tally.manifest.tasks[task] for task in scores)),
    )
