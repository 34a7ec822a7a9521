"""Draws a research run's result from its state."""

from greensand.orchestrator.runtime.phrases import count
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.stages.research.audit import audit, gates, standing
from greensand.orchestrator.stages.research.crew import Crew
from greensand.orchestrator.stages.result import Ending, Result
from greensand.roles.documents.verdicts import Failure, Note


def research_result(crew: Crew, ending: Ending) -> Result:
    dossier, unread = crew.pool.state, crew.sources.unread
    audited = audit(dossier)
    counts = [standing(audited)] * bool(audited.parts)
    counts += [f"{count(len(unread), 'source')} not read in full"] * bool(unread and counts)
    told = (message.text for message in crew.pool.messages if isinstance(message, Note))
    return Result(
        status=ending.status,
        reason=redact(f"{', '.join(counts)}{'. ' * bool(counts)}{ending.why}".strip()),
        gates=gates(audited),
        failures=tuple(Failure(summary=objection.text) for objection in audited.objections),
        notes=(*crew.sources.doubts, *dict.fromkeys(told)),
        rounds=max(0, len(dossier.drafts) - 1),
        exhausted=ending.exhausted,
        claims=audited.claims,
        parts=audited.parts,
        unread=unread,
    )
