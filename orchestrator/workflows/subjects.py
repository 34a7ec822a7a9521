"""The seam between the commands and what a run works on: a project, or sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.journal import Entry, Journal
from greensand.orchestrator.runtime.models.profiles import Models
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.result import Result
from greensand.orchestrator.workflows.base import Workflow
from greensand.orchestrator.workflows.earlier_run import Recording
from greensand.roles.message import Message
from greensand.roles.role import Role
from greensand.sandbox.runner import Runner


@dataclass(frozen=True)
class Means:
    """What every run has."""

    settings: Settings
    journal: Journal
    models: Models
    runner: Runner
    instructions: Mapping[str, str] = field(default_factory=dict)
    reviewers: Sequence[Role] = ()
    replayed: Sequence[Entry] = ()
    """In a replay, the recorded run."""


class Assembled(Protocol):
    """A workflow that is ready to run, and what the commands do around it."""

    @property
    def workflow(self) -> Workflow: ...

    @property
    def pool(self) -> Pool[Any]: ...

    def take_up(self, workspace: Workspace, step: str, changes: str) -> None:
        """On resume, publish what the user has edited and asks for."""

    def follow(self, recording: Recording) -> None:
        """On replay, repeat what the user did."""

    def hand_over(self, workspace: Workspace, result: Result) -> Result:
        """At the end, do all that a replay leaves out."""


class Subject(Protocol):
    def pinned(self, settings: Settings) -> Settings:
        """With what it decides of them, so that a resume need not decide again."""

    async def given(self, settings: Settings) -> Mapping[str, Message]:
        """What the user hands over through the settings, by step."""

    def snapshot(self) -> bytes:
        """Resume and replay load it from this."""

    def assemble(self, means: Means) -> Assembled: ...
