"""Puts together the runs that work on sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.inputs.sources import Sources
from greensand.orchestrator.inputs.spec_text import cleaned
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.participants import USER
from greensand.orchestrator.stages.research.crew import Crew
from greensand.orchestrator.stages.research.laboratory import SandboxLaboratory
from greensand.orchestrator.stages.result import Result
from greensand.orchestrator.workflows.earlier_run import Recording
from greensand.orchestrator.workflows.research import Research
from greensand.orchestrator.workflows.subjects import Means
from greensand.roles.documents.spec import Spec
from greensand.roles.languages.choice import choose_language
from greensand.roles.message import Message
from greensand.roles.research.dossier import Dossier

_LONGEST = 10_000  # characters


def can_search(settings: Settings) -> bool:
    """Whether the user has given researchers a tool."""
    return any(server.tools.get("researcher") for server in settings.mcp_servers.values())


def as_question(text: str) -> Spec:
    """It is the run's spec."""
    if not (text := cleaned(text).strip()):
        raise InvalidInput("The question is empty. Say what you want to know.")
    if len(text) > _LONGEST:
        raise InvalidInput(
            f"The question has over {_LONGEST:,} characters. Give long material as a source."
        )
    return Spec(text=text)


@dataclass(frozen=True)
class ResearchRun:
    workflow: Research
    pool: Pool[Dossier]

    def take_up(self, workspace: Workspace, step: str, changes: str) -> None:
        """An edited report is set aside on delivery, as its edits have had no check."""
        if changes:
            raise InvalidInput("A research run has no plan to change. Ask anew, in a new folder.")

    def follow(self, recording: Recording) -> None:
        for entry in recording.entries:
            if entry.sender == USER.name:
                self.pool.publish(USER, entry.step, entry.message)

    def hand_over(self, workspace: Workspace, result: Result) -> Result:
        return result


@dataclass(frozen=True)
class SourcesSubject:
    sources: Sources

    @classmethod
    async def read(cls, paths: Sequence[Path], settings: Settings) -> Self:
        if not (paths or can_search(settings)):
            raise InvalidInput("There is nothing to read. Give a file or a folder with --source.")
        return cls(await Sources.read(paths))

    @classmethod
    def load(cls, recording: Recording, settings: Settings) -> Self:
        return cls(Sources.load(recording.snapshot))

    def pinned(self, settings: Settings) -> Settings:
        """What greensand.toml says of building projects is for other commands."""
        choose_language("python").packages.screen((), allowed=settings.allow_packages)
        idle = {"from_project": None, "tests": None, "git": False, "review": False}
        return settings.model_copy(update={**idle, "language": "python"})

    async def given(self, settings: Settings) -> Mapping[str, Message]:
        return {}

    def snapshot(self) -> bytes:
        return self.sources.archive

    def assemble(self, means: Means) -> ResearchRun:
        pool, settings = Pool(means.journal, lambda: Dossier(self.sources.library)), means.settings
        laboratory = SandboxLaboratory(
            pool, means.runner, settings.allow_packages, settings.check_timeout
        )
        crew = Crew(pool, self.sources, laboratory, settings, means.models, means.replayed)
        return ResearchRun(Research(crew), pool)
