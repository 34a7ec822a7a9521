"""The `eval` commands."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from greensand.cli import options, signals
from greensand.cli.output import JsonOption, clean, print_json, show

if TYPE_CHECKING:
    from collections.abc import Sequence

    from greensand.evals.results.summary import Summary
    from greensand.evals.suites.tasks import EvalTask, TaskSuite

app = typer.Typer(rich_markup_mode=None, help="Measure strategies and samples on benchmarks.")

SuiteName = Annotated[
    str,
    Argument(
        metavar="SUITE",
        help="humaneval, humaneval-plus, mbpp, mbpp-full, mbpp-plus, exercism, deveval, "
        "slopcodebench, nl2repo, starter, or a folder of your own tasks.",
    ),
]
Data = Annotated[
    Path | None,
    Option(metavar="PATH", help="The suite's file or clone. Files download without it."),
]
ResultsFolder = Annotated[
    Path, Option("-o", "--out", metavar="DIR", help="A new folder, or one to go on with.")
]
Ids = Annotated[
    list[str] | None,
    Option("--task", metavar="ID", help="Only these tasks. Repeat it or use commas."),
]
Every = Annotated[int, Option(metavar="N", min=1, help="Only every N-th task.")]
Offset = Annotated[int, Option(metavar="N", min=0, help="Skip the first N tasks.")]
Subset = Annotated[int | None, Option(metavar="N", min=1, help="Only N tasks, drawn by --seed.")]
Seed = Annotated[int, Option(metavar="N", help="The seed of --subset.")]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="For a hidden test. The suite has a default.")
]
Containers = Annotated[
    int | None, Option("--jobs", "--workers", metavar="N", min=1, help="Containers at once.")
]
Samples = Annotated[int, Option(metavar="N", min=1, help="Samples for each task.")]
SampleTokens = Annotated[str | None, Option(metavar="N", help="Tokens for one sample.")]
SampleCost = Annotated[float | None, Option(metavar="USD", help="Dollars for one sample.")]
SampleTime = Annotated[str | None, Option(metavar="TIME", help="Time for one sample.")]
TotalTokens = Annotated[str | None, Option(metavar="N", help="Tokens for the whole.")]
TotalCost = Annotated[float | None, Option(metavar="USD", help="Dollars for the whole.")]
SamplesAtOnce = Annotated[
    int | None,
    Option("--jobs", "--workers", metavar="N", min=1, help="Samples at once: 4, or the cluster's."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]


@app.command()
def run(
    suite: SuiteName,
    out: ResultsFolder,
    strategy: Annotated[
        str,
        Option(
            metavar="NAME",
            help="solo, loop, aot, agent, team, reference, GRAPH.toml or module:function.",
        ),
    ],
    data: Data = None,
    model: options.Model = None,
    api_base: options.ApiBase = None,
    settings_file: options.SettingsFile = None,
    without: Annotated[
        list[str] | None, Option(metavar="SAFEGUARD", help="Switch off one of the team's, or all.")
    ] = None,
    samples: Samples = 1,
    temperature: Annotated[
        float | None, Option(metavar="T", help="For solo and loop: 0, or 0.8 with several samples.")
    ] = None,
    ids: Ids = None,
    every: Every = 1,
    offset: Offset = 0,
    subset: Subset = None,
    seed: Seed = 0,
    max_tokens: SampleTokens = None,
    max_cost: SampleCost = None,
    max_time: SampleTime = None,
    max_rounds: options.MaxRounds = None,
    max_retries: options.MaxRetries = None,
    total_tokens: TotalTokens = None,
    total_cost: TotalCost = None,
    timeout: Timeout = None,
    jobs: SamplesAtOnce = None,
    scheduler: Scheduler = None,
    as_json: JsonOption = False,
) -> None:
    """Solve a suite's tasks with a strategy, and grade the solutions on hidden tests.

    Repeat the command to go on after a stop or an error.

    \b
    Example:
      greensand eval run humaneval --strategy team --every 4 --max-cost 0.5 -o runs/team
    """
    from greensand.cli.eval_display import progress_bar
    from greensand.evals.running.harness import evaluate
    from greensand.evals.running.plan import make_plan, switched_off
    from greensand.orchestrator.inputs.settings import load_settings

    plan = make_plan(
        strategy=strategy,
        samples=samples,
        temperature=temperature,
        total_tokens=total_tokens,
        total_cost=total_cost,
        jobs=jobs,
        scheduler=scheduler,
    )
    settings = load_settings(
        settings_file,
        model=model,
        api_base=api_base,
        max_tokens=max_tokens,
        max_cost=max_cost,
        max_time=max_time,
        max_rounds=max_rounds,
        max_retries=max_retries,
        safeguards=switched_off(words(without), strategy),
    )
    loaded, tasks = _choose(suite, data, timeout, ids, every, offset, subset, seed)
    with progress_bar(each_sample=True) as listener:
        summary = signals.run(
            evaluate(loaded, plan, out, settings, tasks=tasks, on_progress=listener)
        )
    _finish(summary, as_json)


@app.command()
def score(
    suite: SuiteName,
    samples: Annotated[
        Path,
        Option(metavar="PATH", help="A file of JSON Lines, or a folder that solves one --task."),
    ],
    out: ResultsFolder,
    data: Data = None,
    isolate: Annotated[bool, Option("--isolate", help="A container for each sample.")] = False,
    ids: Ids = None,
    every: Every = 1,
    offset: Offset = 0,
    subset: Subset = None,
    seed: Seed = 0,
    timeout: Timeout = None,
    jobs: Containers = None,
    as_json: JsonOption = False,
) -> None:
    """Grade existing samples in the sandbox. It needs no model.

    \b
    Examples:
      greensand eval score humaneval --samples samples.jsonl -o runs/scored
      greensand eval score starter --task calc --samples out -o runs/calc
    """
    from greensand.cli.eval_display import progress_bar
    from greensand.evals.running import scoring
    from greensand.orchestrator.inputs.settings import load_settings

    box = load_settings(sandbox={"jobs": jobs}).sandbox
    loaded, tasks = _choose(suite, data, timeout, ids, every, offset, subset, seed)
    with progress_bar() as listener:
        summary = signals.run(
            scoring.score(
                loaded, samples, out, box, tasks=tasks, isolate=isolate, on_progress=listener
            )
        )
    _finish(summary, as_json)


@app.command()
def verify(
    suite: SuiteName,
    data: Data = None,
    ids: Ids = None,
    every: Every = 1,
    offset: Offset = 0,
    subset: Subset = None,
    seed: Seed = 0,
    timeout: Timeout = None,
    jobs: Containers = None,
    as_json: JsonOption = False,
) -> None:
    """Check that each task's reference passes and that an empty solution fails.

    \b
    Example:
      greensand eval verify my-tasks
    """
    from greensand.cli.eval_display import progress_bar
    from greensand.evals.running import scoring
    from greensand.orchestrator.inputs.settings import load_settings

    box = load_settings(sandbox={"jobs": jobs}).sandbox
    _, tasks = _choose(suite, data, timeout, ids, every, offset, subset, seed)
    with progress_bar() as listener:
        faults = signals.run(scoring.verify(tasks, box, listener))
    bare = [task.id for task in tasks if task.reference is None]
    reason = f"{len(tasks) - len(faults)} of {len(tasks)} tasks are sound."
    if as_json:
        verdict = {"format": 1, "status": "failed" if faults else "passed", "reason": reason}
        print_json({**verdict, "tasks": len(tasks), "faults": faults, "without_reference": bare})
    else:
        for task_id, fault in faults.items():
            show(f"{task_id}: {fault}", "red")
        if bare:
            show(f"No reference to check: {', '.join(bare)}", "yellow")
        show(reason)
    raise typer.Exit(1 if faults else 0)


@app.command()
def spec(
    suite: SuiteName,
    task: Annotated[str, Argument(metavar="ID", help="One of its tasks.")],
    data: Data = None,
    as_json: JsonOption = False,
) -> None:
    """Print a task's spec, as a strategy is given it.

    \b
    Example:
      greensand eval spec starter calc > calc.md
    """
    from greensand.evals.suites.catalog import load_suite

    brief = load_suite(suite, data).find(task).brief
    if as_json:
        print_json({"format": 1, **vars(brief)})
    else:
        # A file gets the very text, to be built from.
        print(clean(brief.spec) if sys.stdout.isatty() else brief.spec, end="")


@app.command()
def compare(
    first: Annotated[Path, Argument(metavar="DIR", help="The baseline.")],
    second: Annotated[Path, Argument(metavar="DIR", help="The one to compare with it.")],
    html: Annotated[
        Path | None,
        Option(metavar="FILE", help="Where the page goes: compare.html in the second DIR."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare two evaluations task by task, and plot pass rate against cost.

    \b
    Example:
      greensand eval compare runs/solo runs/team
    """
    from greensand.cli.eval_display import show_comparison
    from greensand.evals.results import comparison
    from greensand.evals.results.page import write_page

    result = comparison.compare(first, second)
    page = html or second / "compare.html"
    write_page(result, page)
    if as_json:
        print_json({**result.model_dump(mode="json"), "page": str(page)})
    else:
        show_comparison(result, page)


def _choose(
    name: str,
    data: Path | None,
    timeout: float | None,
    ids: list[str] | None,
    every: int,
    offset: int,
    subset: int | None,
    seed: int,
) -> tuple[TaskSuite, Sequence[EvalTask]]:
    from greensand.evals.suites.catalog import load_suite

    suite = load_suite(name, data, timeout)
    return suite, suite.select(words(ids), every=every, offset=offset, subset=subset, seed=seed)


def words(values: list[str] | None) -> list[str]:
    return [word.strip() for value in values or () for word in value.split(",") if word.strip()]


def _finish(summary: Summary, as_json: bool) -> None:
    from greensand.cli.eval_display import show_summary

    if as_json:
        print_json(summary)
    else:
        show_summary(summary)
    raise typer.Exit(summary.exit_code)
