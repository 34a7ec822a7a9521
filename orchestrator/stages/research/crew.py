"""The roles of one research run, each with its model and its own view of the pool."""

from collections.abc import Sequence
from dataclasses import dataclass

from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.inputs.sources import Sources
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.models.profiles import Models
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.runtime.tool_servers import ToolServers
from greensand.orchestrator.stages.logbook import JournalLogbook
from greensand.orchestrator.stages.research.laboratory import SandboxLaboratory
from greensand.roles.participant import Participant
from greensand.roles.research.desk import Desk
from greensand.roles.research.documents import Audited
from greensand.roles.research.dossier import Dossier

AUDITOR = Participant("orchestrator", (), (Audited,))


@dataclass(frozen=True)
class Crew:
    pool: Pool[Dossier]
    sources: Sources
    laboratory: SandboxLaboratory
    settings: Settings
    _models: Models
    _replayed: Sequence[Entry]

    def outside(self, role: Participant) -> ToolServers:
        return ToolServers(self.settings.mcp_servers, role.name, self.pool, self._replayed)

    def desk(self, role: Participant) -> Desk:
        return Desk(
            self.pool.state_of(role),
            self._models.model_for(role.name),
            JournalLogbook(role, self.pool, self.pool.entries, self._replayed),
            self.settings.tactics,
            self.settings.team.house_rules,
        )
