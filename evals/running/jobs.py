"""One sample from start to verdict. The same code runs here and on a remote worker."""

import asyncio
import inspect
import json
import re
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from greensand.evals.results.records import FORMAT, Grade, Row
from greensand.evals.results.store import SOLUTION_FILE, entries_in, parse_record, write_whole
from greensand.evals.running.attempt import Attempt, Solution
from greensand.evals.running.grading import count_tests, grade
from greensand.evals.running.strategies import BUILT_IN, REFERENCE, load_strategy
from greensand.evals.running.strategies.graph import Graph
from greensand.evals.running.strategies.operators import run_graph
from greensand.evals.suites.files import TextFiles
from greensand.evals.suites.samples import Sample
from greensand.evals.suites.tasks import EvalTask
from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.calls import usage_of
from greensand.orchestrator.runtime.errors import (
    BudgetExhausted,
    InvalidInput,
    Limit,
    ProviderError,
)
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.secrets import redact
from greensand.roles.message import Record
from greensand.roles.ports import NoUsableReply
from greensand.sandbox import Sandbox
from greensand.sandbox.errors import SandboxError

UNFUNDED = Grade("unfunded", "The total budget ran out.")
_RESUME = re.compile(r" Go on (?:later )?with `greensand resume`[^.]*\.")


@dataclass(frozen=True)
class SampleJob:
    task: EvalTask
    sample: int
    strategy: str
    settings: Settings
    temperature: float
    short: tuple[Limit, ...] = ()
    """Where the total left less than a sample's own budget, so running out is not its fault."""
    earlier: TextFiles = field(default_factory=dict)
    graph: Graph | None = None


class Saved(Record):
    """A strategy's answer, stored before grading so that it is never paid for twice."""

    format: int = FORMAT
    solution: Solution = Solution()
    seconds: float = 0


async def run_job(
    job: SampleJob, folder: Path, sandbox: Sandbox, on_event: Callable[[Entry], object]
) -> Row:
    saved = read_saved(folder)
    try:
        if saved is None:
            started = time.monotonic() - _elapsed(folder)
            with ExitStack() as resources:
                given = job.task.brief, job.sample, folder, job.settings, sandbox, job.temperature
                solution = await _solve(job, Attempt(*given, on_event, resources, job.earlier))
            saved = Saved(solution=solution, seconds=time.monotonic() - started)
            # Only journaled work can go on later. Spend outside it would be paid for twice.
            if solution.exhausted in job.short and not (solution.tokens or solution.cost_usd):
                return row_of(job, folder, UNFUNDED, saved)
            write_whole(folder / SOLUTION_FILE, [redact(json.dumps(saved.model_dump())).encode()])
        verdict = await _grade(job, saved.solution, sandbox)
    except ProviderError as error:
        verdict = Grade("provider_error", str(error))
    except SandboxError as error:
        verdict = Grade("sandbox_error", str(error))
    except InvalidInput:
        raise
    except Exception as error:
        trace = redact("".join(traceback.format_exception(error)))
        write_whole(folder / ".greensand/error.txt", [trace.encode(errors="backslashreplace")])
        verdict = Grade("strategy_error", f"{type(error).__name__}: {error}")
    return row_of(job, folder, verdict, saved)


async def _grade(job: SampleJob, solution: Solution, sandbox: Sandbox) -> Grade:
    if not job.task.has_tests:
        return Grade("ungraded")
    lacking = set(job.task.brief.paths) - solution.files.keys()
    if lacking or not solution.files:
        why = f"It has no {min(lacking)}." if solution.files else solution.stopped
        return Grade("no_solution", why, tests=await count_tests(job.task, sandbox))
    sample = Sample(job.task, job.sample, solution.files, job.strategy == REFERENCE)
    [verdict] = [verdict async for _, verdict in grade([sample], sandbox, isolate=True)]
    return verdict


def row_of(job: SampleJob, folder: Path, verdict: Grade, saved: Saved | None = None) -> Row:
    saved = saved or read_saved(folder) or Saved(seconds=_elapsed(folder))
    solution = saved.solution
    return Row.of(
        job.task.id,
        job.sample,
        verdict._replace(detail=without_advice(verdict.detail)),
        green=solution.green,
        stopped=without_advice(solution.stopped),
        seconds=round(saved.seconds, 3),
        rounds=solution.rounds,
        **spend_in(folder, solution),
    )


def without_advice(reason: str) -> str:
    """That of a build. An evaluation goes on by its own command."""
    return _RESUME.sub("", reason)


def spend_in(folder: Path, solution: Solution | None = None) -> dict[str, Any]:
    """What a sample has cost so far. A call that a killed process left open counts in full."""
    solution = solution or (read_saved(folder) or Saved()).solution
    usage = usage_of(entries_in(folder))
    costs = [part.cost_usd for part in (usage, solution) if part.tokens or part.cost_usd]
    known = [cost for cost in costs if cost is not None]
    return {
        **usage.model_dump(include=set(Row.model_fields)),
        "tokens": usage.tokens + solution.tokens,
        "cost_usd": sum(known) if costs and known == costs else None,
    }


def read_saved(folder: Path) -> Saved | None:
    path = folder / SOLUTION_FILE
    return parse_record(Saved, path.read_bytes(), str(path)) if path.exists() else None


async def _solve(job: SampleJob, attempt: Attempt) -> Solution:
    if job.strategy == REFERENCE:
        return Solution(files=dict(job.task.reference or {}))
    strategy = partial(run_graph, job.graph) if job.graph else load_strategy(job.strategy)
    # Ours watch the clock themselves, and deliver their best when it runs out.
    limit = asyncio.timeout(
        None if job.graph or job.strategy in BUILT_IN else job.settings.max_time
    )
    try:
        async with limit:
            # A plain function must not hold up the other samples.
            answer = await asyncio.to_thread(strategy, attempt)
            answer = await answer if inspect.isawaitable(answer) else answer
    except BudgetExhausted as error:
        return Solution(stopped=str(error), exhausted=error.limit)
    except NoUsableReply as error:
        return Solution(stopped=str(error))
    except TimeoutError:
        if not limit.expired():
            raise
        return Solution(stopped="The sample's time ran out.", exhausted="time")
    return answer if isinstance(answer, Solution) else Solution.model_validate({"files": answer})


def _elapsed(folder: Path) -> float:
    return max((entry.elapsed for entry in entries_in(folder)), default=0)
