"""What a search is asked for, what it journals, and what it reports in `tune.json`."""

from math import fsum
from typing import Any, Literal

import tomli_w
from pydantic import Field

from greensand.evals.results.statistics import Statistic
from greensand.evals.running.strategies.graph import Graph
from greensand.orchestrator.inputs.settings import RoleName
from greensand.orchestrator.runtime.settings import Dollars, Section, Tokens
from greensand.roles.message import Message, Record

FORMAT = 1


class TunePlan(Section):
    method: Literal["aflow", "spo"]
    strategy: str | None = None
    """The starting point. None is `solo` for aflow, and `team` for spo."""
    describe: str = ""
    """For aflow, the first graph in words. For spo, what a good output is."""
    role: RoleName = "engineer"
    rounds: int = Field(default=10, ge=1)
    held_out: float = Field(default=0.5, gt=0, lt=1)
    """The share of the tasks that the search never sees."""
    cost_weight: float = Field(default=1, ge=0, allow_inf_nan=False)
    """The points of score that twice the cost must buy."""
    samples: int = Field(default=1, ge=1)
    seed: int = 0
    total_tokens: Tokens | None = None
    total_cost: Dollars | None = None
    jobs: int | None = Field(default=None, ge=1)
    scheduler: str | None = None


class Candidate(Record):
    """A graph, or else a strategy under some settings."""

    graph: Graph | None = None
    settings: dict[str, Any] = {}

    @property
    def identity(self) -> str:
        graph = self.graph
        return f"{len(graph.steps)} {graph.formula(prompts=True)}" if graph else self.as_toml()

    def as_toml(self) -> str:
        if self.graph:
            return self.graph.as_toml()
        return tomli_w.dumps({"format": 1, **self.settings}, multiline_strings=True)


class Measured(Record):
    """One candidate on one part of the tasks."""

    scores: dict[str, float]
    """From 0 to 1, for each task that has tests."""
    tokens: float
    cost_usd: float | None = None
    """Both are for one sample."""
    outcomes: dict[str, int] = {}


class SearchRound(Message):
    """One round. It is journaled when it is proposed, and again with its score."""

    number: int
    parent: int | None = None
    change: str
    candidate: Candidate | None = None
    """None where the round had nothing to try."""
    score: float | None = None
    """In aflow, the pass rate. In spo, the share of judgements that it won against its parent."""
    measured: Measured | None = None


class TuningBegun(Message):
    terms: dict[str, Any]
    """What shapes the results, and so cannot change between two commands."""
    search: tuple[str, ...]
    held_out: tuple[str, ...]
    faults: dict[str, str] = {}


class SearchEnded(Message):
    """From here on the held-out tasks are in use, so no round may follow."""

    best: int
    rounds: int
    """As many as were asked for."""
    cut_short: bool = False
    """By the budget."""


class HeldOut(Record):
    start: Statistic | None = None
    found: Statistic | None = None
    """Pass rates, where the tasks have tests."""
    start_tokens: float | None = None
    found_tokens: float | None = None
    difference: Statistic | None = None
    """In aflow, of the pass rates. In spo, judgements won less lost, as a share of all."""
    p_value: float | None = None
    gain: bool = False
    conclusion: str


class Tuning(Record):
    format: int = FORMAT
    status: Literal["complete"] = "complete"
    reason: str
    out: str
    suite: str
    method: str
    model: str | None
    search_tasks: tuple[str, ...]
    held_out_tasks: tuple[str, ...]
    faults: dict[str, str]
    trials: tuple[SearchRound, ...]
    found: int
    """The trial that did best in the search."""
    recommended: int
    held_out: HeldOut
    cut_short: bool
    tokens: int
    cost_usd: float | None
    use: str
    """The options that take the recommended file."""


def mean(scores: dict[str, float]) -> float:
    return fsum(scores.values()) / len(scores)
