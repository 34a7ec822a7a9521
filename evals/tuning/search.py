"""What both methods share.

start -> propose one change -> try it on the search tasks -+-> the best against the start, once,
            ^                                              |   on the held-out tasks
            +----------------------------------------------+
"""

from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Protocol, TypeVar

from greensand.evals.results.statistics import paired_difference, rate, shows_difference, sign_test
from greensand.evals.suites.files import TextFiles
from greensand.evals.tuning.records import (
    Candidate,
    HeldOut,
    Measured,
    SearchEnded,
    SearchRound,
    TunePlan,
    mean,
)
from greensand.orchestrator.runtime.errors import BudgetExhausted

T = TypeVar("T")


class Lab(Protocol):
    """Where candidates run and the model is asked. Nothing that it holds is paid for twice."""

    @property
    def trials(self) -> Mapping[int, SearchRound]: ...

    @property
    def ended(self) -> SearchEnded | None: ...

    def record(self, message: SearchRound | SearchEnded) -> None: ...

    def set_aside(self, runs: Sequence[Measured]) -> None:
        """Keep back enough of the budget to run candidates like these on the held-out tasks."""

    async def run(self, trial: SearchRound, *, held_out: bool = False) -> Measured: ...

    def outputs(self, trial: SearchRound, *, held_out: bool = False) -> dict[str, list[TextFiles]]:
        """By task, the files of each sample that `run` made."""

    def spec(self, task: str) -> str: ...

    async def ask(self, role: str, step: str, parse: Callable[[str], T], **values: object) -> T:
        """The step starts with its template's name. `shape` is the reply's class, if it is JSON."""


class Method(Protocol):
    async def first(self) -> Candidate: ...

    async def propose(self, number: int, draw: Random) -> SearchRound: ...

    async def score(self, trial: SearchRound, measured: Measured) -> float: ...

    def best(self) -> SearchRound: ...

    async def differences(
        self, found: SearchRound, theirs: Measured, ours: Measured
    ) -> list[float]:
        """For each held-out task, from -1 to 1, how much better than the start it is."""


async def search(method: Method, lab: Lab, plan: TunePlan) -> SearchEnded:
    if lab.ended:
        return lab.ended
    cut_short = False
    for number in range(plan.rounds + 1):
        try:
            await play_round(method, lab, number, plan.seed)
        except BudgetExhausted:
            if number < 2:  # With nothing to compare, the held-out tasks are better kept.
                raise
            cut_short = True
            break
    ended = SearchEnded(best=method.best().number, rounds=plan.rounds, cut_short=cut_short)
    lab.record(ended)
    return ended


async def play_round(method: Method, lab: Lab, number: int, seed: int) -> SearchRound:
    if number:
        lab.set_aside([it.measured for it in (lab.trials[0], method.best()) if it.measured])
    if number not in lab.trials:
        lab.record(
            await method.propose(number, Random(f"{seed}:{number}"))
            if number
            else SearchRound(number=0, change="The starting point", candidate=await method.first())
        )
    trial = lab.trials[number]
    if trial.candidate and trial.score is None:
        measured = await lab.run(trial)
        score = await method.score(trial, measured)
        lab.record(trial.model_copy(update={"score": score, "measured": measured}))
    return lab.trials[number]


async def hold_to_account(method: Method, lab: Lab, found: SearchRound) -> HeldOut:
    """The best of many noisy scores is too high, so only fresh tasks can show a gain."""
    lab.set_aside([])
    start = await lab.run(lab.trials[0], held_out=True)
    figures = {"start": _rate(start), "start_tokens": start.tokens}
    if not found.number:
        return HeldOut(**figures, conclusion="No change did better. Keep the starting point.")
    best = await lab.run(found, held_out=True)
    differences = await method.differences(found, start, best)
    gap = paired_difference(differences)
    p_value = sign_test(sum(d > 0 for d in differences), sum(d < 0 for d in differences))
    is_real, name = shows_difference(gap, p_value), f"Round {found.number}"
    passes_fewer = bool(start.scores) and mean(best.scores) < mean(start.scores)
    gain = is_real and gap.value > 0 and not passes_fewer
    if gain:
        conclusion = f"{name} is better on the held-out tasks. Use it."
    elif not is_real:
        conclusion = f"{name} led the search, but any gain is within noise."
    elif gap.value < 0:
        conclusion = f"{name} led the search, but is worse on the held-out tasks."
    else:
        conclusion = f"The judge prefers {name.lower()}, but it passes fewer hidden tests."
    return HeldOut(
        **figures,
        found=_rate(best),
        found_tokens=best.tokens,
        difference=gap,
        p_value=p_value,
        gain=gain,
        conclusion=conclusion if gain else f"{conclusion} Keep the starting point.",
    )


def _rate(measured: Measured) -> object:
    return rate(list(measured.scores.values())) if measured.scores else None
