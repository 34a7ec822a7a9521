"""The `tune` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from greensand.cli import evals, options, signals
from greensand.cli.output import JsonOption, print_json, show


def tune(
    suite: evals.SuiteName,
    out: evals.ResultsFolder,
    method: Annotated[
        Literal["aflow", "spo"],
        Option(help="aflow searches graphs or the team's settings; spo, one role's prompt."),
    ],
    data: evals.Data = None,
    strategy: Annotated[
        str | None,
        Option(metavar="NAME", help="Where to start: by default solo for aflow, team for spo."),
    ] = None,
    describe: Annotated[
        str, Option(metavar="TEXT", help="For aflow, the first graph. For spo, a good output.")
    ] = "",
    role: Annotated[str, Option(metavar="NAME", help="Whose prompt spo improves.")] = "engineer",
    rounds: Annotated[int, Option(metavar="N", help="Changes to try.")] = 10,
    held_out: Annotated[
        float, Option(metavar="SHARE", help="Of the tasks, kept for the report.")
    ] = 0.5,
    cost_weight: Annotated[
        float, Option(metavar="POINTS", help="The score that twice the cost must buy, in aflow.")
    ] = 1,
    model: options.Model = None,
    api_base: options.ApiBase = None,
    settings_file: options.SettingsFile = None,
    samples: evals.Samples = 1,
    ids: evals.Ids = None,
    every: evals.Every = 1,
    offset: evals.Offset = 0,
    subset: evals.Subset = None,
    seed: Annotated[int, Option(metavar="N", help="Of --subset, the parts and the search.")] = 0,
    max_tokens: evals.SampleTokens = None,
    max_cost: evals.SampleCost = None,
    max_time: evals.SampleTime = None,
    max_rounds: options.MaxRounds = None,
    max_retries: options.MaxRetries = None,
    total_tokens: evals.TotalTokens = None,
    total_cost: evals.TotalCost = None,
    timeout: evals.Timeout = None,
    jobs: evals.SamplesAtOnce = None,
    scheduler: evals.Scheduler = None,
    as_json: JsonOption = False,
) -> None:
    """Search for a better workflow or prompt, and say whether the gain is real.

    It searches on one part of the tasks and reports on the other. Repeat the command to go on.

    \b
    Examples:
      greensand tune humaneval --method aflow --total-cost 5 --max-cost 0.1 -o runs/aflow
      greensand tune my-specs --method spo --role qa -o runs/spo
    """
    from greensand.cli.eval_display import progress_bar, show_table
    from greensand.evals.running.plan import from_flags
    from greensand.evals.suites.catalog import load_suite
    from greensand.evals.tuning import tuning, wording
    from greensand.evals.tuning.records import TunePlan
    from greensand.orchestrator.inputs.settings import load_settings

    plan = from_flags(
        TunePlan,
        method=method,
        strategy=strategy,
        describe=describe.strip(),
        role=role,
        rounds=rounds,
        held_out=held_out,
        cost_weight=cost_weight,
        samples=samples,
        seed=seed,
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
    )
    loaded = load_suite(suite, data, timeout, needs_tests=method == "aflow")
    tasks = loaded.select(evals.words(ids), every=every, offset=offset, subset=subset, seed=seed)
    with progress_bar() as listener:
        result = signals.run(
            tuning.tune(loaded, plan, out, settings, tasks=tasks, on_progress=listener)
        )
    if as_json:
        print_json(result)
        return
    show(wording.title(result), "bold")
    show_table(wording.figures(result))
    show(result.reason, "green" if result.held_out.gain else "yellow")
    show(f"Use it with: {result.use}\nPage: {Path(out, 'tune.html')}")
