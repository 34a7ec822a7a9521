"""`greensand research`. Each stage skips what the journal holds, so this also resumes a run.

question -> lead -> researchers -> analyst -> writer -> gates -> checker -> report
            parts   notes          figures ^     ^        |         |
                                           +-----+-faults-+---------+
"""

from greensand.orchestrator.reports.research.files import report_files
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.research.audit import audit
from greensand.orchestrator.stages.research.crew import AUDITOR, Crew
from greensand.orchestrator.stages.research.outcome import research_result
from greensand.orchestrator.stages.result import Ending, Result
from greensand.roles.context import together
from greensand.roles.research import analyst, checker, lead, researcher, writer
from greensand.roles.research.checker import Grounds
from greensand.roles.research.documents import Audited, Drafted


class Research:
    def __init__(self, crew: Crew) -> None:
        self._crew, self._pool, self._dossier = crew, crew.pool, crew.pool.state
        self._result: Result | None = None

    async def run(self, workspace: Workspace) -> str:
        crew, dossier = self._crew, self._dossier
        await crew.laboratory.prepare()
        if not dossier.parts:
            split = await lead.split(crew.desk(lead.PARTICIPANT), "lead/parts")
            self._pool.publish(lead.PARTICIPANT, "lead/parts", split)
        if not dossier.drafts:
            desk, tools = crew.desk(researcher.PARTICIPANT), crew.outside(researcher.PARTICIPANT)
            await together(researcher.investigate(desk, tools, part) for part in dossier.parts)
        for number in range(len(dossier.audits), crew.settings.max_rounds + 1):
            if self.is_green():
                break
            step = f"round-{number}" if number else "first"
            if not self._pool.has(f"writer/{step}", Drafted):
                await self._compute(f"analyst/{step}")
                drafted = await writer.draft(crew.desk(writer.PARTICIPANT), f"writer/{step}")
                self._pool.publish(writer.PARTICIPANT, f"writer/{step}", drafted)
            await self._weigh()
            self._pool.publish(AUDITOR, f"audit/{step}", audit(dossier))
        return "" if self.is_green() else "No round is left."

    async def _compute(self, step: str) -> None:
        """After the first draft, only if a figure is at fault."""
        crew, dossier = self._crew, self._dossier
        last = dossier.audits[-1] if dossier.audits else Audited()
        faults = [objection for objection in last.objections if objection.gate == "figures"]
        if any(part.compute for part in dossier.parts) and (faults or not dossier.audits):
            await analyst.compute(crew.desk(analyst.PARTICIPANT), step, crew.laboratory, faults)
        # A replay has the tools' results from the record, and runs the scripts here.
        await together(map(crew.laboratory.recalculate, dossier.calculations.values()))

    async def _weigh(self) -> None:
        """Only claims that have passed the other gates cost a call."""
        desk = self._crew.desk(checker.PARTICIPANT)
        waiting = (claim for claim in audit(self._dossier).claims if claim.state == "unchecked")
        grounds = {it.key: it for it in (Grounds.of(claim, self._dossier) for claim in waiting)}

        async def weigh(key: str) -> None:
            weighed = await checker.weigh(desk, f"checker/{key}", grounds[key])
            self._pool.publish(checker.PARTICIPANT, f"checker/{key}", weighed)

        await together(map(weigh, grounds))

    async def settle(self, ending: Ending) -> None:
        """The last draft is delivered, with each fault marked."""

    def is_green(self) -> bool:
        dossier = self._dossier
        return len(dossier.audits) == len(dossier.drafts) and audit(dossier).green

    def result(self, ending: Ending) -> Result:
        self._result = research_result(self._crew, ending)
        return self._result

    def deliver(self, workspace: Workspace) -> None:
        """The report states its verdict, so there is none before the end."""
        if self._result and self._result.parts:
            workspace.deliver(report_files(self._result, self._dossier))
