"""Runs each candidate as an evaluation of its own, and keeps all of them within one budget."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from math import floor
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from greensand.evals.results.records import Row
from greensand.evals.results.store import sample_folder
from greensand.evals.results.summary import Tally
from greensand.evals.running.harness import evaluate
from greensand.evals.running.jobs import SampleJob, read_saved, spend_in, without_advice
from greensand.evals.running.plan import EvalPlan
from greensand.evals.running.progress import Progress
from greensand.evals.running.templates import prompt
from greensand.evals.running.workers import Workers
from greensand.evals.suites.files import TextFiles
from greensand.evals.suites.tasks import EvalTask, TaskSuite
from greensand.evals.tuning.records import Measured, SearchEnded, SearchRound, TunePlan, TuningBegun
from greensand.orchestrator.inputs.settings import Settings, changed_settings
from greensand.orchestrator.runtime.calls import usage_of
from greensand.orchestrator.runtime.errors import BudgetExhausted, InvalidInput, ProviderError
from greensand.orchestrator.runtime.journal import Entry, Journal
from greensand.orchestrator.runtime.models.gateway import Gateway
from greensand.roles.ports import Request, Turn
from greensand.roles.replies.documents import schema_of
from greensand.sandbox.errors import SandboxError

T = TypeVar("T")
_MARGIN = 2  # on what the held-out tasks are expected to cost
_NO_LIMIT = 10**12
_OUT_OF_BUDGET = (
    "The total budget ran out. Raise it, then run the same command again; finished work is kept."
)
_ERRORS = {"provider_error": ProviderError, "sandbox_error": SandboxError}


@dataclass(frozen=True)
class _Trusting:
    """Workers that need not check the tasks again for each candidate."""

    workers: Workers

    @property
    def slots(self) -> int:
        return self.workers.slots

    async def faults(self, tasks: Sequence[EvalTask]) -> AsyncIterator[tuple[str, str]]:
        for task in tasks:
            yield task.id, ""

    async def run(self, job: SampleJob, folder: Path, on_event: Callable[[Entry], object]) -> Row:
        return await self.workers.run(job, folder, on_event)


@dataclass
class HarnessLab:
    suite: TaskSuite
    plan: TunePlan
    each: EvalPlan
    """For each evaluation, but for its graph and its share of the budget."""
    settings: Settings
    out: Path
    journal: Journal
    begun: TuningBegun
    workers: Workers
    on_progress: Callable[[Progress], object] | None = None
    trials: dict[int, SearchRound] = field(default_factory=dict)
    ended: SearchEnded | None = None
    _aside: tuple[float, float] = (0, 0)
    _spent: dict[Path, list[dict[str, Any]]] = field(default_factory=dict)
    _gateway: Gateway | None = None
    """Its ceiling is what was left when it was made, so an evaluation outdates it."""

    def __post_init__(self) -> None:
        for entry in self.journal.entries:
            self._apply(entry.message)
        for folder in self.out.glob("evals/*"):
            self._count(folder)

    def record(self, message: SearchRound | SearchEnded) -> None:
        self._apply(self.journal.append("tuner", "search", message).message)

    def _apply(self, message: object) -> None:
        if isinstance(message, TuningBegun):
            self.trials.clear()
        elif isinstance(message, SearchRound):
            self.trials[message.number] = message
        elif isinstance(message, SearchEnded):
            self.ended = message

    def set_aside(self, runs: Sequence[Measured]) -> None:
        samples = _MARGIN * len(self.begun.held_out) * self.plan.samples
        tokens, cost = sum(run.tokens for run in runs), sum(run.cost_usd or 0 for run in runs)
        self._aside, self._gateway = (samples * tokens, samples * cost), None

    def spent(self, but: Path | None = None) -> tuple[int, float | None]:
        """Tokens, and dollars if every price is known. `but` is a part to leave out."""
        own = {self.journal.path: [usage_of(self.journal.entries).model_dump()]}
        parts = [it for where, part in (own | self._spent).items() if where != but for it in part]
        costs = [part["cost_usd"] for part in parts if part["tokens"] or part["cost_usd"]]
        return sum(part["tokens"] for part in parts), None if None in costs else sum(costs)

    def _ceilings(self, part: Path) -> tuple[int | None, float | None]:
        """All that this part may have spent when it ends."""
        (tokens, cost), plan = self.spent(but=part), self.plan
        return (
            plan.total_tokens and max(0, floor(plan.total_tokens - tokens - self._aside[0])),
            plan.total_cost and max(0, plan.total_cost - (cost or 0) - self._aside[1]),
        )

    def _count(self, folder: Path) -> None:
        self._spent[folder] = [spend_in(sample) for sample in folder.glob("tasks/*/*")]

    def _part(self, trial: SearchRound, held_out: bool) -> tuple[Path, tuple[str, ...]]:
        name = f"{'held-out' if held_out else 'round'}-{trial.number}"
        return self.out / "evals" / name, self.begun.held_out if held_out else self.begun.search

    async def run(self, trial: SearchRound, *, held_out: bool = False) -> Measured:
        assert trial.candidate
        folder, ids = self._part(trial, held_out)
        tokens, cost = self._ceilings(folder)
        changes: dict[str, object] = {"total_tokens": tokens, "total_cost": cost}
        if graph := trial.candidate.graph:
            changes |= {"graph": graph, "strategy": f"round {trial.number}"}
        self._gateway = None
        summary = await evaluate(
            self.suite,
            self.each.model_copy(update=changes),
            folder,
            changed_settings(self.settings, trial.candidate.settings),
            tasks=[self.suite.find(task) for task in ids],
            on_progress=self.on_progress,
            workers=_Trusting(self.workers),
        )
        self._count(folder)
        if summary.status == "budget":
            raise BudgetExhausted(_OUT_OF_BUDGET)
        if summary.status != "complete":
            cause = next((row.detail for row in summary.errors), "")
            raise _ERRORS.get(summary.status, InvalidInput)(f"{cause}\n{summary.reason}".strip())
        tally, samples = Tally.of(folder, ids), self.plan.samples
        each = tally.spent(len(ids) * samples)
        tested = [task for task in ids if self.suite.find(task).has_tests]
        return Measured(
            scores={task: tally.passed[task] / samples for task in tested},
            tokens=each.tokens,
            cost_usd=each.cost_usd,
            outcomes=dict(tally.outcomes),
        )

    def outputs(self, trial: SearchRound, *, held_out: bool = False) -> dict[str, list[TextFiles]]:
        folder, ids = self._part(trial, held_out)

        def files(task: str, sample: int) -> TextFiles:
            saved = read_saved(sample_folder(folder, task, sample))
            return saved.solution.files if saved else {}

        return {task: [files(task, n) for n in range(self.plan.samples)] for task in ids}

    def spec(self, task: str) -> str:
        return self.suite.find(task).brief.spec.strip()

    async def ask(self, role: str, step: str, parse: Callable[[str], T], **values: object) -> T:
        if self._gateway is None:
            tokens, cost = self._ceilings(self.journal.path)
            limits = {"max_tokens": _NO_LIMIT if tokens is None else tokens, "max_cost": cost}
            limits |= {"max_time": _NO_LIMIT, "cache_read_weight": 1}
            self._gateway = Gateway(self.settings.model_copy(update=limits), self.journal)
        model, shape = self._gateway.model_for(role), values.pop("shape", None)
        schema = None
        if isinstance(shape, type) and issubclass(shape, BaseModel):
            schema = schema_of(shape)
            if model.small and schema["properties"].pop("reason", None):  # It would only ramble.
                schema["required"].remove("reason")
        folder, name = Path(__file__).with_name("prompts"), step.partition("/")[0]
        # In characters, for all the specs and outputs of one prompt.
        text = prompt(folder, name, small=model.small, room=min(model.window, 100_000), **values)
        wants = 400 if model.small else 8000
        request = Request(step, (Turn("user", text),), schema, 200, wants, 0.7 * (role == "tuner"))
        try:
            return await model.ask(request, parse)
        except BudgetExhausted as error:
            raise BudgetExhausted(_OUT_OF_BUDGET, error.limit) from None
        except ProviderError as error:
            again = "When it is mended, run the same command again."
            raise ProviderError(f"{without_advice(str(error))} {again}") from None
