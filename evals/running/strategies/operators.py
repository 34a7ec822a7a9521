"""Runs a graph. A step whose model gives nothing usable hands on what it was given."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from greensand.evals.running.attempt import Attempt, Solution
from greensand.evals.running.strategies.coder import Coder
from greensand.evals.running.strategies.graph import Graph, Operator, Step
from greensand.evals.running.strategies.splitting import contracted
from greensand.orchestrator.runtime.errors import BudgetExhausted
from greensand.roles.context import together
from greensand.roles.message import Record
from greensand.roles.ports import NoUsableReply, Unusable
from greensand.roles.replies.documents import parse_document, schema_of
from greensand.roles.state import digest


@dataclass(frozen=True)
class _Value:
    code: Solution = field(default_factory=Solution)
    words: str = ""
    """A simpler task, or what a review found in the code."""


class _Faults(Record):
    faults: tuple[str, ...]


class _Ballot(Record):
    best: int


async def run_graph(graph: Graph, attempt: Attempt) -> Solution:
    """If the budget runs out, the latest code is the solution."""
    values: dict[str, list[_Value]] = {}
    latest, stopped = Solution(), ""

    async def apply(step: Step, number: int, given: Sequence[_Value]) -> list[_Value]:
        nonlocal latest, stopped
        warmth = step.options.get("temperature", 0)
        coder = Coder(attempt, f"{step.name}/{number}/", step.prompt, warmth)
        try:
            value = await _OPERATORS[step.op](coder, step, given)
        except NoUsableReply as error:
            stopped = str(error)
            return [] if step.op in ("write", "sample") else [_Value(given[0].code)]
        latest = value.code if value.code.files else latest
        if limit := value.code.exhausted:
            raise BudgetExhausted(value.code.stopped, limit)
        return [value]

    try:
        async with Coder(attempt).language.parsing(attempt.settings.sandbox):
            for step in graph.steps:
                given = [value for name in step.inputs for value in values[name]]
                jobs = [[value] for value in (given if step.inputs else [_Value()])]
                jobs = [given] if step.op == "vote" and given else jobs
                jobs *= int(step.options.get("count", 1))
                done = await together(apply(step, n, job) for n, job in enumerate(jobs, 1))
                values[step.name] = [value for each in done for value in each]
    except BudgetExhausted as error:
        return latest.model_copy(update={"stopped": str(error), "exhausted": error.limit})
    return next((value.code for value in values[step.name]), Solution(stopped=stopped))


async def _split(coder: Coder, step: Step, given: Sequence[_Value]) -> _Value:
    return _Value(words=await contracted(coder, given[0].words, int(step.options["rounds"])))


async def _write(coder: Coder, step: Step, given: Sequence[_Value]) -> _Value:
    simpler = given[0].words and f"It comes down to this:\n\n{given[0].words}"
    files = await replace(coder, advice=f"{simpler}\n\n{coder.advice}".strip()).write()
    return _Value(Solution(files=files))


async def _test(coder: Coder, step: Step, given: Sequence[_Value]) -> _Value:
    before = given[0].code
    after = await coder.mend(before.files, int(step.options["rounds"]))
    return _Value(after.model_copy(update={"rounds": before.rounds + after.rounds}))


async def _review(coder: Coder, step: Step, given: Sequence[_Value]) -> _Value:
    request = coder.request("review", files=_product(coder, given[0]))
    found = await coder.attempt.model("reviewer").ask(
        replace(request, schema=schema_of(_Faults)), partial(parse_document, cls=_Faults)
    )
    return _Value(given[0].code, "\n".join(f"- {it}" for it in found.faults if it.strip()))


async def _revise(coder: Coder, step: Step, given: Sequence[_Value]) -> _Value:
    [value] = given
    if not value.words:
        return value
    shown = _product(coder, value)
    request = coder.request("revise", files=shown, faults=value.words, path=coder.only_path)
    changes = await coder.attempt.model().ask(request, lambda text: coder.changes(text, shown))
    # The tests have not seen this code, so it is not green.
    revised = Solution(files=value.code.files | changes, rounds=value.code.rounds)
    return _Value(revised if changes else value.code)


async def _vote(coder: Coder, step: Step, given: Sequence[_Value]) -> _Value:
    """By the spec's examples, then by how many versions are the same, and then by the model."""
    syntax = coder.language.syntax
    keys = [
        digest({p: syntax.meaning(t) if syntax.is_code(p) else t for p, t in files.items()})
        for files in (_product(coder, value) for value in given)
    ]
    votes = Counter(keys)
    versions = {key: given[keys.index(key)] for key in votes}
    if len(versions) == 1:
        return given[0]
    checks = await together(coder.check(_product(coder, value)) for value in versions.values())
    ranks = {key: (check.rank, -votes[key]) for key, check in zip(versions, checks, strict=True)}
    tied = [versions[key] for key in versions if ranks[key] == min(ranks.values())]

    def parse(text: str) -> _Value:
        if not 1 <= (best := parse_document(text, _Ballot).best) <= len(tied):
            raise Unusable(f"`best` must be a number from 1 to {len(tied)}.")
        return tied[best - 1]

    if tied[1:]:
        request = coder.request("vote", versions=[_product(coder, value) for value in tied])
        with suppress(NoUsableReply):
            model = coder.attempt.model("reviewer")
            return await model.ask(replace(request, schema=schema_of(_Ballot)), parse)
    return tied[0]


def _product(coder: Coder, value: _Value) -> dict[str, str]:
    return {path: text for path, text in value.code.files.items() if path != coder.own_path}


_OPERATORS: dict[Operator, Callable[[Coder, Step, Sequence[_Value]], Awaitable[_Value]]] = {
    "split": _split,
    "write": _write,
    "sample": _write,
    "test": _test,
    "review": _review,
    "revise": _revise,
    "vote": _vote,
}
