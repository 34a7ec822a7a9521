"""What a strategy is given, and what it hands back."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from greensand.evals.results.store import JOURNAL
from greensand.evals.suites.files import TextFiles
from greensand.evals.suites.tasks import TaskBrief
from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.errors import Limit
from greensand.orchestrator.runtime.journal import Entry, Journal
from greensand.roles.message import Record
from greensand.roles.ports import Model
from greensand.sandbox import Sandbox

if TYPE_CHECKING:
    from greensand.orchestrator.runtime.models.gateway import Gateway


class Solution(Record):
    files: dict[str, str] = Field(default_factory=dict)
    green: bool | None = None
    """Whether the strategy holds that its work passes. None makes no claim."""
    rounds: int = 0
    stopped: str = ""
    """Why it gave up, if it did."""
    exhausted: Limit | None = None
    """The budget that ran out, if one did."""
    tokens: int = 0
    """Spent other than through `Attempt.model`, which is counted already."""
    cost_usd: float | None = None
    """What those tokens cost."""


@dataclass
class Attempt:
    """One sample of one task. Nothing in it leads to the hidden tests."""

    task: TaskBrief
    sample: int
    folder: Path
    """For this sample alone, and kept. It holds what an interrupted try left, or is not there."""
    settings: Settings
    """Its `max_*` fields are this sample's budget."""
    sandbox: Sandbox
    temperature: float
    on_event: Callable[[Entry], object] = field(repr=False)
    resources: ExitStack = field(repr=False)
    earlier: TextFiles = field(default_factory=dict, repr=False)
    """This sample's solution of `task.after`, if that task was run."""

    def model(self, role: str = "engineer") -> Model:
        """A model whose calls are budgeted and journaled, and not paid for again on resume."""
        return self._gateway.model_for(role)

    @cached_property
    def journal(self) -> Journal:
        journal = self.resources.enter_context(Journal.open(self.folder / JOURNAL))
        journal.listeners.append(self.on_event)
        return journal

    @cached_property
    def _gateway(self) -> "Gateway":
        from greensand.orchestrator.runtime.models.gateway import Gateway

        return Gateway(self.settings, self.journal)


Strategy = Callable[[Attempt], Solution | TextFiles | Awaitable[Solution | TextFiles]]
