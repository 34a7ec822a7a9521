"""The checker says whether a claim follows from what it cites. It sees nothing else."""

from typing import NamedTuple

from pydantic import BaseModel

from greensand.roles.participant import Participant
from greensand.roles.research.desk import Desk
from greensand.roles.research.documents import (
    Calculation,
    Claim,
    ComputedFigure,
    Excerpt,
    Weighed,
)
from greensand.roles.research.dossier import Dossier, key_of
from greensand.roles.research.reading import shown
from greensand.roles.state import digest

PARTICIPANT = Participant("checker", (), (Weighed,))


class Grounds(NamedTuple):
    """A claim's text, with those of its passages and computed figures that exist."""

    text: str
    passages: dict[str, Excerpt]
    figures: dict[str, tuple[Calculation, ComputedFigure]]
    heads: dict[str, str]
    """How each file begins that the figures' scripts read."""

    @classmethod
    def of(cls, claim: Claim, dossier: Dossier) -> "Grounds":
        passages = filter(None, (dossier.passage(it.passage) for it in claim.citations))
        figures = {
            id: (calculation, output)
            for id, (calculation, output) in dossier.outputs.items()
            if id in claim.figures and isinstance(output, ComputedFigure)
        }
        paths = (path for calculation, _ in figures.values() for path in calculation.data)
        heads = {path: dossier.head(path) for path in paths}
        return cls(claim.text, {it.id: it for it in passages}, figures, heads)

    @property
    def key(self) -> str:
        """A claim that a later draft repeats is not paid for again."""
        figures = {id: key_of(calculation) for id, (calculation, _) in self.figures.items()}
        return digest([self.text, sorted(self.passages), figures])


class _SupportReply(BaseModel):
    reason: str
    supported: bool


async def weigh(desk: Desk, step: str, grounds: Grounds) -> Weighed:
    values = {
        "grounds": grounds,
        "passages": shown(grounds.passages.values()),
        "scripts": {calculation.name: calculation for calculation, _ in grounds.figures.values()},
    }
    request = desk.request(step, "checker", values, needs=300, wants=2000, temperature=0)
    reply = await desk.ask(request, _SupportReply)
    return Weighed(key=grounds.key, supported=reply.supported, reason=reply.reason)
