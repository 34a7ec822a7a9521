"""A strategy as data: steps of typed operators, each fed by earlier ones."""

import json
import tomllib
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from greensand.orchestrator.inputs.text_files import plain_typography, read_text
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.settings import Names, Section

FORMAT = 1
MOST_STEPS = 12
Operator = Literal["write", "sample", "review", "revise", "test", "vote", "split"]
TYPES: dict[Operator, tuple[str, str]] = {
    "split": ("a task", "a task"),
    "write": ("a task", "code"),
    "sample": ("a task", "code"),
    "test": ("code", "code"),
    "vote": ("code", "code"),
    "review": ("code", "a review"),
    "revise": ("a review", "code"),
}
"""What each operator takes, and what it gives."""
DEFAULTS: dict[Operator, dict[str, float]] = {
    "write": {"temperature": 0},
    "sample": {"count": 3, "temperature": 0.8},
    "test": {"rounds": 2},
    "split": {"rounds": 1},
}
_OPTIONS = ("count", "rounds", "temperature")


class Step(Section):
    name: str = Field(pattern=r"^[\w-]{1,40}$")
    op: Annotated[Operator, BeforeValidator(lambda op: op.lower() if isinstance(op, str) else op)]
    inputs: Names = ()
    """Earlier steps. With none, it takes the task as it was given."""
    prompt: str = Field(default="", max_length=4000)
    """Advice, which follows the task in each of this step's prompts."""
    count: int | None = Field(default=None, ge=2, le=8)
    rounds: int | None = Field(default=None, ge=1, le=8)
    temperature: float | None = Field(default=None, ge=0, le=2)

    @property
    def options(self) -> dict[str, float]:
        given = {name: getattr(self, name) for name in _OPTIONS}
        return DEFAULTS.get(self.op, {}) | {k: v for k, v in given.items() if v is not None}


class Graph(Section):
    format: Literal[1] = 1
    steps: tuple[Step, ...] = Field(min_length=1, max_length=MOST_STEPS)
    """The last one gives the solution."""

    @model_validator(mode="after")
    def _sound(self) -> Self:
        gives: dict[str, str] = {}
        several: set[str] = set()
        for step in self.steps:
            if problem := _problem(step, gives, several):
                raise ValueError(f"the step `{step.name}` {problem}")
            gives[step.name] = TYPES[step.op][1]
            if step.op == "sample" or (step.op != "vote" and several.intersection(step.inputs)):
                several.add(step.name)
        *others, last = gives
        if gives[last] != "code" or last in several:
            what = "several versions" if gives[last] == "code" else gives[last]
            raise ValueError(
                f"the last step, `{last}`, gives {what}, and must give one version of the code"
            )
        used = {name for step in self.steps for name in step.inputs}
        if idle := [name for name in others if name not in used]:
            raise ValueError(f"no step has `{idle[0]}` among its inputs")
        return self

    def formula(self, *, prompts: bool = False) -> str:
        """Such as `vote(write, write(split))`. The steps' names and order make no difference."""
        said: dict[str, str] = {}
        uses = Counter(name for step in self.steps for name in step.inputs)
        for step in self.steps:
            usual = DEFAULTS.get(step.op, {})
            parts = sorted(said[name] for name in step.inputs)
            parts += [f"{k}={v:g}" for k, v in step.options.items() if v != usual[k]]
            parts += [repr(step.prompt) if prompts else "prompt"] * bool(step.prompt)
            text = step.op + f"({', '.join(parts)})" * bool(parts)
            said[step.name] = "shared " * (uses[step.name] > 1) + text
        return said[self.steps[-1].name]

    def as_toml(self) -> str:
        text = f"format = {FORMAT}\n"
        for step in self.steps:
            table = step.model_dump(exclude_defaults=True, exclude={"inputs"})
            text += "\n[[steps]]\n" + tomli_w.dumps(table, multiline_strings=True)
            text += f"inputs = {json.dumps(step.inputs, ensure_ascii=False)}\n" * bool(step.inputs)
        return text


def _problem(step: Step, gives: dict[str, str], several: set[str]) -> str:
    takes, inputs = TYPES[step.op][0], step.inputs
    if step.name in gives:
        return "has the name of an earlier one"
    if wrong := step.options.keys() - DEFAULTS.get(step.op, {}).keys():
        return f"has `{min(wrong)}`, which `{step.op}` does not take"
    for name in inputs:
        if name not in gives:
            return f"has the input `{name}`, and no earlier step has that name"
        if gives[name] != takes:
            return f"takes {takes}, and `{name}` gives {gives[name]}"
    if not inputs and takes != "a task":
        return f"needs `inputs`: an earlier step that gives {takes}"
    if step.op != "vote":
        return "has several inputs, which only `vote` takes" if inputs[1:] else ""
    return "" if len(set(inputs)) > 1 or inputs[0] in several else "has one version to choose from"


def parse_graph(text: str) -> Graph:
    """Raises ValueError, in words for whoever wrote it."""
    values: dict[str, Any] | None = None
    with suppress(tomllib.TOMLDecodeError):
        values = tomllib.loads(text)
    try:
        values = values or tomllib.loads(plain_typography(text))
        if values.get("format", FORMAT) != FORMAT:
            raise ValueError(f"this release reads only `format = {FORMAT}`; upgrade greensand")
        return Graph.model_validate(values)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is not valid TOML: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(str(at + 1) if isinstance(at, int) else at for at in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        raise ValueError(f"{place.replace('steps ', 'step ')}: {cause}".lstrip(": ")) from None


def graph_named(strategy: str) -> Graph | None:
    """The graph that ships under this name, or the one in this file. None for other strategies."""
    shipped = {path.stem: path for path in Path(__file__).with_name("graphs").glob("*.toml")}
    if strategy not in shipped and not strategy.lower().endswith(".toml"):
        return None
    try:
        return parse_graph(read_text(shipped.get(strategy, strategy), "graph"))
    except ValueError as error:
        raise InvalidInput(
            f"The graph {strategy} cannot be used: {error}. See docs/graphs.md."
        ) from None
