"""The roles of one run, each with its model, its tactics and its own view of the pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.memory import Memory, usual_path
from greensand.orchestrator.runtime.models.profiles import Models
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.runtime.secrets import Masked
from greensand.orchestrator.runtime.tool_servers import ToolServers
from greensand.orchestrator.stages.logbook import JournalLogbook
from greensand.orchestrator.stages.project import Project
from greensand.roles.context import Context
from greensand.roles.participant import Participant
from greensand.roles.role import Role
from greensand.roles.state import State
from greensand.roles.tactics.base import Preferences, Tactics
from greensand.roles.tactics.choice import choose_tactics
from greensand.sandbox.runner import Runner


@dataclass(frozen=True)
class Team:
    pool: Pool[State]
    _models: Models
    _runner: Runner
    _project: Project
    _settings: Settings
    _instructions: Mapping[str, str] = field(default_factory=dict)
    reviewers: Sequence[Role] = ()
    replayed: Sequence[Entry] = ()
    """In a replay, the recorded run."""
    _logbooks: dict[Participant, JournalLogbook] = field(default_factory=dict)

    @property
    def state(self) -> State:
        return self.pool.state

    @property
    def asks(self) -> bool:
        """Whether a person answers questions. If not, the defaults are taken."""
        return bool(self._settings.ask)

    @property
    def memory(self) -> Memory | None:
        scope = self._settings.memory_scope
        return Memory(usual_path(), scope) if scope else None

    def context(self, role: Participant) -> Context:
        model, start = self._models.model_for(role.name), self._project.start
        is_blind = start.hides_source and role.name in ("product_manager", "qa")
        own = self.pool.state_of(role)
        return Context(
            state=own,
            language=start.language,
            model=Masked(model, start.secrets) if start.secrets else model,
            runner=self._runner,
            leave=self._project.leave,
            protected=self._project.protected() - set(own.tests.files),
            base_options=self._settings.base_options,
            existing={} if is_blind else start.texts,
            as_written=start.as_written,
            edited=start.edited,
            earlier_spec=start.earlier_spec,
            examining=start.is_examined,
            by_criterion=self._settings.safeguards.proofs,
            originals=start.originals,
            decode=start.decode,
            instructions=self._instructions.get(role.name, ""),
            house_rules=self._settings.team.house_rules,
            outside=ToolServers(
                self._settings.mcp_servers, role.name, self.pool, self.replayed, start.secrets
            ),
        )

    def tactics(self, role: Participant) -> Tactics:
        team, safeguards = self._settings.team, self._settings.safeguards
        preferences = Preferences(
            tactics=self._settings.tactics,
            skip=team.skip,
            investigate_steps=team.investigate_steps,
            whole_spec=safeguards.whole_spec,
            disputes=safeguards.disputes,
            stated_results=safeguards.stated_results,
            agreement=safeguards.agreement,
        )
        if role not in self._logbooks:
            self._logbooks[role] = JournalLogbook(role, self.pool, self.pool.entries, self.replayed)
        return choose_tactics(self.context(role), preferences, self._logbooks[role])
