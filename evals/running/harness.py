"""Runs a strategy over a suite: check the tasks, then fund, solve and grade each sample."""

import asyncio
import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from greensand.evals.results.records import UNFINISHED, Manifest, Row
from greensand.evals.results.store import Store, open_store, read_rows, write_whole
from greensand.evals.results.summary import Summary, summarize
from greensand.evals.running.jobs import UNFUNDED, SampleJob, read_saved, row_of, spend_in
from greensand.evals.running.plan import EvalPlan
from greensand.evals.running.progress import Progress, Tracker
from greensand.evals.running.purse import Key, Purse
from greensand.evals.running.strategies import BUILT_IN, REFERENCE, load_strategy
from greensand.evals.running.strategies.graph import graph_named
from greensand.evals.running.workers import Workers, open_workers
from greensand.evals.suites import samples as samples_file
from greensand.evals.suites.tasks import EvalTask, TaskSuite
from greensand.orchestrator.inputs.settings import Settings, load_settings
from greensand.orchestrator.inputs.user_files import read_instructions
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.settings import choose_model

MOST_ERRORS_IN_A_ROW = 5


async def evaluate(
    suite: TaskSuite,
    plan: EvalPlan,
    out: Path | str,
    settings: Settings | None = None,
    *,
    tasks: Sequence[EvalTask] | None = None,
    on_progress: Callable[[Progress], object] | None = None,
    workers: Workers | None = None,
) -> Summary:
    """Run the plan on `tasks`, or on the whole suite. Samples finished in `out` are kept."""
    out, tasks = Path(out), suite.tasks if tasks is None else tasks
    tasks = suite.with_earlier(tasks) if plan.strategy == "team" else tasks
    plan, settings = prepared(plan, settings or load_settings(), tasks)
    manifest = Manifest.of(
        suite,
        strategy=plan.name,
        model=None if plan.strategy == REFERENCE else settings.model,
        terms=plan.terms(settings) | {"timeout": suite.timeout},
        tasks=dict.fromkeys((task.id for task in tasks), plan.samples),
    )
    with open_store(out, manifest) as store:
        # One sample of every task comes first, so that a run cut short still covers the suite.
        wanted = [(task, sample) for sample in range(plan.samples) for task in tasks]
        if waiting := [(t, sample) for t, sample in wanted if (t.id, sample) not in store.done]:
            opened = nullcontext(workers) if workers else open_workers(settings, plan.scheduler)
            async with opened as ready:
                run = _Evaluation(plan, settings, store, ready, Tracker(on_progress))
                await run.solve(await run.without_faults(waiting), len(wanted))
        write_whole(out / "samples.jsonl", _samples(store))
    return summarize(out)


@dataclass
class _Evaluation:
    plan: EvalPlan
    settings: Settings
    store: Store
    workers: Workers
    tracker: Tracker

    async def without_faults(
        self, waiting: list[tuple[EvalTask, int]]
    ) -> deque[tuple[EvalTask, int]]:
        tasks = list({task.id: task for task, _ in waiting}.values())
        self.tracker.begin("Checking the tasks", len(tasks))
        faults = {}
        async for task_id, fault in self.workers.faults(tasks):
            faults[task_id] = fault
            self.tracker.step(note=fault and f"{task_id} is left out. {fault}")
        if len(faults) == len(self.store.manifest.tasks) and all(faults.values()):
            raise InvalidInput(f"Every task is faulty. {tasks[0].id}: {faults[tasks[0].id]}")
        for task, sample in waiting:
            if fault := faults[task.id]:
                self.store.add(
                    Row(task_id=task.id, sample=sample, outcome="task_fault", detail=fault)
                )
        return deque((task, sample) for task, sample in waiting if not faults[task.id])

    async def solve(self, waiting: deque[tuple[EvalTask, int]], total: int) -> None:
        purse = self._purse()
        self.tracker.begin("Solving", total, total - len(waiting))
        slots = self.plan.jobs or self.workers.slots
        if slots > 1 < len(waiting) and purse.short_of(("", 0)):
            self.tracker.note(
                "The total budget is below one sample's, so samples run one at a time. "
                "Lower --max-tokens or --max-cost to run more at once."
            )
        running: set[asyncio.Task[Row]] = set()
        errors = 0
        try:
            while waiting or running:
                while len(running) < slots and (
                    ready := next(filter(self._is_ready, waiting), None)
                ):
                    task, sample = ready
                    # A cramped sample would do worse, so it waits for others to free their share.
                    if running and purse.short_of((task.id, sample)):
                        break
                    waiting.remove(ready)
                    running.add(self._start(task, sample, purse))
                if not running:  # What is left goes on from a sample that a rerun must finish.
                    break
                ended, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for future in ended:
                    running.remove(future)
                    row = future.result()
                    purse.settle(row.key, row.tokens, row.cost_usd)
                    self.store.add(row)
                    self.tracker.step(row)
                    errors = errors + 1 if row.outcome in UNFINISHED else 0
                    if row.outcome == "unfunded" or errors == MOST_ERRORS_IN_A_ROW:
                        waiting.clear()
        finally:
            for future in running:
                future.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    def _is_ready(self, waiting: tuple[EvalTask, int]) -> bool:
        after, sample = waiting[0].brief.after, waiting[1]
        return (
            sample >= self.store.manifest.tasks.get(after, 0) or (after, sample) in self.store.done
        )

    def _start(self, task: EvalTask, sample: int, purse: Purse) -> asyncio.Task[Row]:
        key, plan = (task.id, sample), self.plan
        folder = self.store.sample_folder(*key)
        short = purse.short_of(key)
        funded = purse.hold(key)
        before = task.brief.after and read_saved(self.store.sample_folder(task.brief.after, sample))
        given = plan.strategy, funded or self.settings, plan.sampling_temperature, short
        job = SampleJob(task, sample, *given, before.solution.files if before else {}, plan.graph)

        async def run() -> Row:
            if funded is None:
                return row_of(job, folder, UNFUNDED)
            return await self.workers.run(job, folder, partial(self.tracker.call, key))

        return asyncio.create_task(run())

    def _purse(self) -> Purse:
        """With all that earlier commands spent, on samples that they left unfinished too."""
        purse = Purse(self.plan.total_tokens, self.plan.total_cost, self.settings)
        for row in read_rows(self.store.folder):
            purse.settle(row.key, row.tokens, row.cost_usd)
            self.tracker.count(row)
        for key in _keys(self.store):
            if key not in self.store.done and (folder := self.store.sample_folder(*key)).exists():
                spend = spend_in(folder)
                purse.settle(key, spend["tokens"], spend["cost_usd"])
                self.tracker.spent(key, spend["tokens"], spend["cost_usd"])
        return purse


def prepared(
    plan: EvalPlan, settings: Settings, tasks: Sequence[EvalTask]
) -> tuple[EvalPlan, Settings]:
    """With the graph and the prompts read in, so that results record them and workers get them."""
    plan = plan.model_copy(update={"graph": plan.graph or graph_named(plan.strategy)})
    # A score must not rest on what earlier runs learned, nor teach the user's own runs.
    fixed: dict[str, object] = {"memory": "off"}
    if plan.strategy == REFERENCE:
        if lacking := [task.id for task in tasks if task.reference is None]:
            raise InvalidInput(f"{lacking[0]} has no reference/ folder. Add one, or use --task.")
    elif not plan.graph:
        load_strategy(plan.strategy)
    if plan.graph or plan.strategy in BUILT_IN:
        fixed["model"] = choose_model(settings)  # Or each worker would choose by its own keys.
    if plan.has_roles:
        texts = {"prompts": {}, "instructions": read_instructions(settings.team)}
        fixed["team"] = settings.team.model_copy(update=texts)
    return plan, settings.model_copy(update=fixed)


def _keys(store: Store) -> Iterator[Key]:
    return ((task, n) for task, count in store.manifest.tasks.items() for n in range(count))


def _samples(store: Store) -> Iterator[bytes]:
    """The solutions as `eval score` reads them, to be graded again by other tests."""
    for task_id, sample in _keys(store):
        if saved := read_saved(store.sample_folder(task_id, sample)):
            line = {
                "format": samples_file.FORMAT,
                "task_id": task_id,
                "files": saved.solution.files,
            }
            yield json.dumps(line).encode() + b"\n"
