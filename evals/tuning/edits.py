"""Every single change that can be made to a graph, or to the team's settings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from greensand.evals.running.strategies.graph import DEFAULTS, TYPES, Graph, Operator, Step
from greensand.evals.tuning.records import Candidate
from greensand.orchestrator.inputs.settings import Settings

_LEVELS: dict[Operator, tuple[str, tuple[int, ...]]] = {
    "sample": ("count", (2, 3, 5, 8)),
    "test": ("rounds", (1, 2, 4, 8)),
    "split": ("rounds", (1, 2, 3)),
}
# Gates and safeguards are not here: a search must not buy its score with a weaker green.
_CHOICES: dict[str, tuple[object, ...]] = {
    "tactics": ("auto", "text"),
    "max_rounds": (2, 4, 8, 16),
    "team.reviewer": (False, True),
    "team.investigate_steps": (4, 12, 24),
    "team.skip": ([], ["project_manager"], ["product_manager", "project_manager"]),
}


@dataclass(frozen=True)
class Edit:
    label: str
    make: Callable[[str], Candidate]
    needs_text: bool = False


def edits_of(candidate: Candidate) -> list[Edit]:
    return list(_of_graph(candidate.graph) if candidate.graph else _of_team(candidate))


def team_as_it_is(settings: Settings) -> Candidate:
    """With all that a search may change, so that its file means the same anywhere."""
    team = {"reviewer", "investigate_steps", "skip", "house_rules", "instructions"}
    wanted: dict[str, Any] = {"tactics": True, "max_rounds": True, "team": team}
    return Candidate(settings=settings.model_dump(mode="json", include=wanted))


def with_setting(candidate: Candidate, name: str, value: object) -> Candidate:
    def put(table: dict[str, Any], key: str) -> dict[str, Any]:
        first, _, rest = key.partition(".")
        return table | {first: put(table.get(first, {}), rest) if rest else value}

    return Candidate(settings=put(candidate.settings, name))


def _of_team(candidate: Candidate) -> Iterator[Edit]:
    for name, values in _CHOICES.items():
        for value in values:
            if (changed := with_setting(candidate, name, value)) != candidate:
                yield _fixed(f"Set {name} to {value}", changed)
    rules = partial(with_setting, candidate, "team.house_rules")
    yield Edit("Write new house rules, which every role reads", rules, needs_text=True)


def _fixed(label: str, candidate: Candidate) -> Edit:
    return Edit(label, lambda text: candidate)


def _of_graph(graph: Graph) -> Iterator[Edit]:
    for label, steps in _reshaped(graph.steps):
        with suppress(ValueError):  # Its types do not fit, or it is too long.
            yield _fixed(label, Candidate(graph=Graph(steps=_in_use(steps))))
    for step in graph.steps:
        make = partial(_reworded, graph, step)
        yield Edit(f"Give `{step.name}` a new prompt", make, needs_text=True)


def _reworded(graph: Graph, step: Step, text: str) -> Candidate:
    return Candidate(graph=Graph(steps=tuple(_changed(graph.steps, step, prompt=text))))


def _reshaped(steps: Sequence[Step]) -> Iterator[tuple[str, list[Step]]]:
    taken = {step.name for step in steps}

    def new(op: Operator, *inputs: Step) -> Step:
        name = next(name for n in count(1) if (name := f"{op}{n}") not in taken)
        return Step(name=name, op=op, inputs=tuple(step.name for step in inputs))

    for step in steps:
        name, users = f"`{step.name}`", {it.op for it in steps if step.name in it.inputs}
        if TYPES[step.op][1] == "code":
            if "test" not in {step.op, *users}:
                yield f"Test and fix after {name}", _after(steps, step, new("test", step))
            review = new("review", step)
            yield (
                f"Review and revise after {name}",
                _after(steps, step, review, new("revise", review)),
            )
        if step.op == "write":
            several = _changed(steps, step, op="sample", temperature=None)
            voted = several if "vote" in users else _after(several, step, new("vote", step))
            yield f"Sample several in {name}, and vote", voted
        if step.op in ("write", "sample") and not step.inputs:
            split = new("split")
            yield (
                f"Split the task before {name}",
                [split, *_changed(steps, step, inputs=(split.name,))],
            )
        if step.op in _LEVELS:
            option, levels = _LEVELS[step.op]
            lower = [level for level in levels if level < step.options[option]][-1:]
            for level in lower + [level for level in levels if level > step.options[option]][:1]:
                given = None if level == DEFAULTS[step.op][option] else level
                yield f"Set {option} of {name} to {level}", _changed(steps, step, **{option: given})
        if step.op == "vote":
            for kept in step.inputs:
                single = {"op": "write", "count": None, "temperature": None}
                one = [it.model_copy(update=single) if it.op == "sample" else it for it in steps]
                yield f"Keep only `{kept}`, with no {name}", _spliced(one, step, (kept,))
        elif step.op != "review":
            source = next(
                (it for it in steps if it.op == "review" and it.name in step.inputs), step
            )
            stand_ins = () if step.op in ("write", "sample") else source.inputs
            yield f"Remove {name}", _spliced(steps, step, stand_ins)
    last, rival = steps[-1], new("sample")
    if last.op == "vote":
        joined = [rival, *_changed(steps, last, inputs=(*last.inputs, rival.name))]
    else:
        joined = [*steps, rival, new("vote", last, rival)]
    yield "Let fresh samples compete with the result", joined


def _changed(steps: Sequence[Step], step: Step, **fields: object) -> list[Step]:
    return [it.model_copy(update=fields) if it.name == step.name else it for it in steps]


def _rewired(steps: Sequence[Step], old: str, new: Sequence[str]) -> list[Step]:
    def inputs(step: Step) -> tuple[str, ...]:
        return tuple(each for name in step.inputs for each in (new if name == old else [name]))

    return [step.model_copy(update={"inputs": inputs(step)}) for step in steps]


def _after(steps: Sequence[Step], step: Step, *added: Step) -> list[Step]:
    place = [it.name for it in steps].index(step.name) + 1
    return [*steps[:place], *added, *_rewired(steps[place:], step.name, [added[-1].name])]


def _spliced(steps: Sequence[Step], step: Step, stand_ins: Sequence[str]) -> list[Step]:
    """Without the step. Those that it fed get its stand-ins."""
    if step.name == steps[-1].name:
        return list(steps[: sum([it.name for it in steps].index(name) + 1 for name in stand_ins)])
    return _rewired([it for it in steps if it.name != step.name], step.name, stand_ins)


def _in_use(steps: Sequence[Step]) -> tuple[Step, ...]:
    needed = {step.name for step in steps[-1:]}
    for step in reversed(steps):
        needed.update(step.inputs if step.name in needed else ())
    return tuple(step for step in steps if step.name in needed)
