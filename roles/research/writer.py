"""The writer turns the notes and the figures into claims, each with what it rests on."""

from greensand.roles.documents.spec import Memo, Spec
from greensand.roles.documents.work import Exchange
from greensand.roles.participant import Participant
from greensand.roles.research.desk import Desk
from greensand.roles.research.documents import Audited, Drafted, QuestionSplit, Recalculated
from greensand.roles.research.dossier import key_of
from greensand.roles.research.outputs import why_unsound
from greensand.roles.research.reading import shown

PARTICIPANT = Participant(
    "writer", (Spec, Memo, QuestionSplit, Exchange, Recalculated, Drafted, Audited), (Drafted,)
)


async def draft(desk: Desk, step: str) -> Drafted:
    """The first draft, or the last one mended."""
    dossier = desk.dossier
    notes = [note for part in dossier.parts for note in dossier.notes_on(part.id)]
    cited = dict.fromkeys(id for it in notes for id in (it.citation.passage, it.contradicts))
    sound = {
        id: output
        for id, (calculation, output) in dossier.outputs.items()
        if not why_unsound(output, dossier.recalculated.get(key_of(calculation)))
    }
    how = {"needs": 2000, "wants": 16_000, "stronger": len(dossier.drafts) > 1}
    for passages in (shown(filter(None, map(dossier.passage, cited))), ""):
        request = desk.request(step, "writer", {"passages": passages, "outputs": sound}, **how)
        if desk.model.fits(request):
            break
    return await desk.ask(request, Drafted)
