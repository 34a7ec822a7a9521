"""`greensand tune`: divides the tasks, runs a method's search, and writes what it found."""

import json
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any

from greensand.evals.results.store import require_same, write_whole, writing
from greensand.evals.running.harness import prepared
from greensand.evals.running.plan import EvalPlan
from greensand.evals.running.progress import Progress, Tracker
from greensand.evals.running.strategies import REFERENCE
from greensand.evals.running.strategies.graph import Graph, Step
from greensand.evals.running.workers import Workers, open_workers
from greensand.evals.suites.tasks import EvalTask, TaskSuite
from greensand.evals.tuning.aflow import Aflow
from greensand.evals.tuning.edits import team_as_it_is
from greensand.evals.tuning.lab import HarnessLab
from greensand.evals.tuning.page import write_tuning_page
from greensand.evals.tuning.records import Candidate, SearchRound, TunePlan, Tuning, TuningBegun
from greensand.evals.tuning.search import Lab, Method, hold_to_account, search
from greensand.evals.tuning.spo import Spo
from greensand.evals.tuning.wording import trial_line
from greensand.orchestrator.inputs.settings import ROLES, Settings, load_settings
from greensand.orchestrator.reports.story import latest
from greensand.orchestrator.runtime.calls import usage_of
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Entry, Journal
from greensand.orchestrator.runtime.models.gateway import endpoints_of
from greensand.orchestrator.runtime.models.profiles import SMALL_WINDOW
from greensand.orchestrator.runtime.settings import choose_model
from greensand.roles.languages.choice import choose_language
from greensand.roles.prompting import usual_instructions
from greensand.roles.state import digest

JOURNAL = "journal.jsonl"
_FEWEST_HELD_OUT = 6  # With five wins and no loss, p is still 0.06.
_FREE = {"rounds", "total_tokens", "total_cost", "jobs", "scheduler", "strategy"}


async def tune(
    suite: TaskSuite,
    plan: TunePlan,
    out: Path | str,
    settings: Settings | None = None,
    *,
    tasks: Sequence[EvalTask] | None = None,
    on_progress: Callable[[Progress], object] | None = None,
) -> Tuning:
    """Search on a part of `tasks`, and report on the rest. Work that `out` holds is kept."""
    out, tasks, tracker = Path(out), suite.tasks if tasks is None else tasks, Tracker(on_progress)
    strategy = plan.strategy or ("team" if plan.method == "spo" else "solo")
    each = EvalPlan(strategy=strategy, samples=plan.samples, jobs=plan.jobs)
    each, settings = prepared(each, settings or load_settings(), tasks)
    settings = settings.model_copy(update={"model": choose_model(settings)})
    # A total in dollars needs a price for every model.
    priced = settings.max_cost if plan.total_cost is None else plan.total_cost
    endpoints_of(settings.model_copy(update={"max_cost": priced}))
    method_in = (_spo if plan.method == "spo" else _aflow)(plan, each, settings, tasks)
    terms = plan.model_dump(mode="json", exclude=_FREE) | each.terms(settings)
    terms |= {"suite's data": suite.digest, "timeout": suite.timeout, "model": settings.model}
    terms |= {"strategy": each.name, "choice of tasks": digest([task.id for task in tasks])}
    with writing(out):
        if not (out / JOURNAL).exists() and any(out.glob("[!.]*")):
            raise InvalidInput(f"{out} holds other files. Choose a new or empty folder.")
    with Journal.open(out / JOURNAL) as journal:
        begun = latest(journal.entries, TuningBegun)
        if begun and (usage_of(journal.entries).tokens or _has_results(journal)):
            require_same(begun.terms, terms, f"{out} holds a search")
        async with open_workers(settings, plan.scheduler) as workers:
            if not begun or begun.terms != json.loads(json.dumps(terms)):
                begun = await _divided(suite, tasks, plan, terms, workers, tracker)
                journal.append("tuner", "start", begun)
            lab = HarnessLab(suite, plan, each, settings, out, journal, begun, workers, on_progress)
            if lab.ended and plan.rounds != lab.ended.rounds:
                raise InvalidInput(
                    f"The search in {out} has used its held-out tasks, so it takes no other "
                    f"--rounds than {lab.ended.rounds}. Choose a new folder, and fresh tasks."
                )
            journal.listeners.append(lambda entry: _tell(tracker, entry))
            return await _finished(method_in(lab), lab)


def _has_results(journal: Journal) -> bool:
    trial = latest(journal.entries, SearchRound)
    return bool(trial and (trial.number or trial.measured))


def _tell(tracker: Tracker, entry: Entry) -> None:
    if isinstance(trial := entry.message, SearchRound) and (trial.measured or not trial.candidate):
        tracker.note(trial_line(trial))


def _aflow(
    plan: TunePlan, each: EvalPlan, settings: Settings, tasks: Sequence[EvalTask]
) -> Callable[[Lab], Method]:
    if plan.describe and plan.strategy:
        raise InvalidInput("--describe drafts the first graph. Leave out --strategy.")
    if plan.role != "engineer":
        raise InvalidInput("Only spo tunes one role. Leave out --role.")
    if bare := [task.id for task in tasks if not task.has_tests]:
        raise InvalidInput(f"aflow needs hidden tests, and {bare[0]} has none. Add some.")
    write = Step(name="write1", op="write")
    rounds = min(max(settings.max_rounds, 1), 8)
    test = Step(name="test1", op="test", inputs=(write.name,), rounds=rounds)
    like = {"solo": Graph(steps=(write,)), "loop": Graph(steps=(write, test))}
    if graph := each.graph or like.get(each.strategy):
        return lambda lab: Aflow(lab, plan, Candidate(graph=graph))
    if each.strategy != "team":
        raise InvalidInput(
            f"aflow cannot change {each.strategy}. Start from solo, loop, aot, team or a graph."
        )
    return lambda lab: Aflow(lab, plan, team_as_it_is(settings))


def _spo(
    plan: TunePlan, each: EvalPlan, settings: Settings, tasks: Sequence[EvalTask]
) -> Callable[[Lab], Method]:
    if each.strategy == REFERENCE:
        raise InvalidInput("The reference has no prompt. Choose another --strategy.")
    roles = ROLES if each.strategy == "team" else ("engineer",)
    if plan.role not in roles or plan.role in settings.team.skip:
        known = ", ".join(role for role in roles if role not in settings.team.skip)
        raise InvalidInput(f"{each.name} has no role `{plan.role}`. Give --role one of: {known}.")
    if each.strategy == "team" and _takes_small_steps(settings, plan.role):
        raise InvalidInput(
            "The `small` tactics use prompts of their own. Give --strategy solo, or name a model "
            "with a window over 8k."
        )
    language = choose_language(tasks[0].brief.language)
    usual = usual_instructions(plan.role, language) if each.has_roles else ""
    start = Candidate(settings={"team": {"instructions": settings.team.instructions}})
    return lambda lab: Spo(lab, plan, start, usual, language)


def _takes_small_steps(settings: Settings, role: str) -> bool:
    if settings.tactics != "auto":
        return settings.tactics == "small"
    window = endpoints_of(settings)[
        settings.models.get(role) or choose_model(settings)
    ].profile.window
    return window <= SMALL_WINDOW if settings.small_steps is None else settings.small_steps


async def _divided(
    suite: TaskSuite,
    tasks: Sequence[EvalTask],
    plan: TunePlan,
    terms: dict[str, Any],
    workers: Workers,
    tracker: Tracker,
) -> TuningBegun:
    """Tasks that go on from each other stay on one side."""
    tracker.begin("Checking the tasks", len(tasks))
    faults: dict[str, str] = {}
    async for task_id, fault in workers.faults(tasks):
        faults |= {task_id: fault} if fault else {}
        tracker.step(note=fault and f"{task_id} is left out. {fault}")
    roots = {task.id: suite.with_earlier([task])[0].id for task in tasks if task.id not in faults}
    families = sorted(set(roots.values()), key=lambda id: Random(f"part:{plan.seed}:{id}").random())
    if len(families) < 2:
        raise InvalidInput(
            "Tuning needs two sound tasks or more that do not go on from each other: one to search "
            "on, and one to report on. Choose more."
        )
    kept = set(families[: min(max(round(len(families) * plan.held_out), 1), len(families) - 1)])
    held_out = tuple(task for task, root in roots.items() if root in kept)
    if len(held_out) < _FEWEST_HELD_OUT:
        tracker.note(
            f"No gain can be told from noise with fewer than {_FEWEST_HELD_OUT} held-out tasks, "
            f"and this search has {len(held_out)}."
        )
    searched = tuple(task for task, root in roots.items() if root not in kept)
    return TuningBegun(terms=terms, search=searched, held_out=held_out, faults=faults)


async def _finished(method: Method, lab: HarnessLab) -> Tuning:
    ended, out = await search(method, lab, lab.plan), lab.out
    found = lab.trials[ended.best]
    held_out = await hold_to_account(method, lab, found)
    best = found if held_out.gain else lab.trials[0]
    for name, trial in (("best", best), ("found", found)):
        assert trial.candidate
        write_whole(out / f"{name}.toml", [trial.candidate.as_toml().encode()])
    use = ["--strategy", str(out / "best.toml")]
    if not (best.candidate and best.candidate.graph):
        use = ["--strategy", lab.each.strategy, "--settings", use[1]]
    tokens, cost = lab.spent()
    tuning = Tuning(
        reason=held_out.conclusion,
        out=str(out),
        suite=lab.suite.name,
        method=lab.plan.method,
        model=lab.settings.model,
        search_tasks=lab.begun.search,
        held_out_tasks=lab.begun.held_out,
        faults=lab.begun.faults,
        trials=tuple(lab.trials.values()),
        found=found.number,
        recommended=best.number,
        held_out=held_out,
        cut_short=ended.cut_short,
        tokens=tokens,
        cost_usd=cost,
        use=shlex.join(use),
    )
    write_whole(out / "tune.json", [json.dumps(tuning.model_dump(), indent=2).encode(), b"\n"])
    write_tuning_page(tuning, out / "tune.html")
    return tuning
