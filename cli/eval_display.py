"""What the `eval` commands show."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from greensand.cli.output import clean, console, say, show, styled
from greensand.evals.results import wording
from greensand.evals.results.comparison import Comparison
from greensand.evals.results.summary import Summary
from greensand.evals.running.progress import Progress

_LISTED = 10


@contextmanager
def progress_bar(*, each_sample: bool = False) -> Iterator[Callable[[Progress], None]]:
    """A bar on a terminal. A log gets the notes, and a line for each sample if asked."""
    told = set()

    def is_news(note: str) -> bool:
        """A search runs many evaluations, and each may have the same to say."""
        known = note in told
        told.add(note)
        return bool(note) and not known

    def log(now: Progress) -> None:
        if is_news(now.note):
            say(now.note, "yellow")
        elif now.row and each_sample:
            ended = f"{now.row.task_id} #{now.row.sample} {now.row.outcome}"
            say(f"[{now.done}/{now.total}] {ended}; {_standing(now)}".rstrip("; "))

    if not sys.stderr.isatty():
        yield log
        return

    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[standing]}", markup=False),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console(stderr=True), transient=True) as bar:
        line = bar.add_task("Starting the sandbox", total=None, standing="")

        def draw(now: Progress) -> None:
            if is_news(now.note):
                bar.console.print(styled(now.note, "yellow"))
            if not now.stage:
                return
            if (bar.tasks[0].description, bar.tasks[0].total) != (now.stage, now.total):
                bar.reset(line, description=now.stage, total=now.total)
            bar.update(line, completed=now.done, standing=_standing(now))

        yield draw


def show_summary(summary: Summary) -> None:
    show(f"{wording.label(summary)}: {summary.tasks} of {summary.suite_tasks} tasks", "bold")
    show_table(wording.figures(summary))
    _list("Faulty tasks", [f"{task}: {fault}" for task, fault in summary.faults.items()])
    _list("No verdict", [f"{row.task_id} #{row.sample}: {row.detail}" for row in summary.errors])
    if summary.exit_code:
        show(summary.reason, "yellow")
    show(f"Results: {Path(summary.out, 'results.jsonl')}")


def show_comparison(comparison: Comparison, page: Path) -> None:
    for name, side in (("First", comparison.first), ("Second", comparison.second)):
        show(f"{name}: {wording.label(side.summary)}", "bold")
        show_table(wording.figures(side.summary))
    show(f"Second less first: {wording.difference(comparison)}", "bold")
    for name, flips in (("Gained", comparison.gained), ("Lost", comparison.lost)):
        show(f"  {name} {len(flips)}: {', '.join(flip.task_id for flip in flips)}".rstrip(": "))
    show(comparison.conclusion)
    for warning in comparison.warnings:
        show(warning, "yellow")
    show(f"Page: {page}")


def _standing(now: Progress) -> str:
    parts = [f"{now.passed} passed"] * bool(now.passed)
    parts += [f"{now.tokens:,} tokens", wording.dollars(now.cost_usd)] * bool(now.tokens)
    return clean(", ".join(parts))


def show_table(figures: Mapping[str, str]) -> None:
    width = max(map(len, figures))
    for label, value in figures.items():
        show(f"  {label:<{width}}  {value}")


def _list(title: str, lines: list[str]) -> None:
    if lines:
        show(f"{title}:", "yellow")
    for line in lines[:_LISTED]:
        show(f"  {' '.join(line.split())}")
    if len(lines) > _LISTED:
        show("  and more: see the results, or --json")
