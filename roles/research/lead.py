"""The lead splits the question into parts, one for each researcher."""

from pydantic import BaseModel, Field

from greensand.roles.documents.spec import Memo, Spec
from greensand.roles.participant import Participant
from greensand.roles.research.desk import Desk
from greensand.roles.research.documents import QuestionSplit, Subquestion

PARTICIPANT = Participant("lead", (Spec, Memo), (QuestionSplit,))
_MOST = 8


class _PartItem(BaseModel):
    question: str = Field(min_length=1)
    compute: str = ""


class _PartsReply(BaseModel):
    parts: list[_PartItem] = Field(min_length=1, max_length=_MOST)


async def split(desk: Desk, step: str) -> QuestionSplit:
    request = desk.request(step, "lead", {"most": _MOST, **desk.catalogue()}, stage="plan")
    parts = (await desk.ask(request, _PartsReply)).parts
    return QuestionSplit(
        parts=tuple(Subquestion(id=f"P{n}", **it.model_dump()) for n, it in enumerate(parts, 1))
    )
