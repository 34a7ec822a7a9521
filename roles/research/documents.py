"""What a research team publishes."""

from typing import Literal

from pydantic import Field, FiniteFloat

from greensand.roles.documents.work import Exchange
from greensand.roles.message import Message, Record

GateName = Literal["quotes", "figures", "parts", "support"]
CheckKind = Literal["quote", "figure in passage", "figure from script", "model"]


class Excerpt(Record):
    """A passage of a source: what is searched, shown and cited."""

    id: str
    source: str
    heading: str = ""
    text: str

    @property
    def place(self) -> str:
        return ", ".join(filter(None, [self.source, self.heading]))


class Subquestion(Record):
    id: str
    question: str
    compute: str = ""
    """What the analyst is to work out for it."""


class QuestionSplit(Message):
    parts: tuple[Subquestion, ...]


class Citation(Record):
    passage: str
    quote: str


class Noted(Exchange):
    """A researcher's finding, whose quote was found in its passage."""

    part: str
    finding: str
    citation: Citation
    contradicts: str = ""
    """A passage that says otherwise."""


class Remarked(Exchange):
    """The words with which a role ended its step."""

    remark: str


class Retrieved(Exchange):
    """What a search tool of the user's returned. From here on it is a source."""

    passages: tuple[Excerpt, ...]


class ComputedFigure(Record):
    figure: str
    value: FiniteFloat | str

    @property
    def label(self) -> str:
        return self.figure

    @property
    def values(self) -> list[object]:
        return [self.value]

    @property
    def shown(self) -> str:
        return self.value if isinstance(self.value, str) else f"{self.value:.15g}"


class Chart(Record):
    chart: str
    kind: Literal["line", "bar"] = "bar"
    unit: str = ""
    x: tuple[FiniteFloat | str, ...] = Field(min_length=1)
    series: dict[str, tuple[FiniteFloat | None, ...]] = Field(min_length=1, max_length=6)

    @property
    def label(self) -> str:
        return self.chart

    @property
    def values(self) -> list[object]:
        return list(self.series.values())


Output = ComputedFigure | Chart


class Calculation(Record):
    name: str
    script: str
    data: tuple[str, ...]
    """The files that it reads."""
    outputs: tuple[Output, ...]


class Calculated(Exchange):
    """It replaces an earlier calculation of that name."""

    calculation: Calculation


class Recalculated(Message):
    """What a calculation's script gave in fresh containers."""

    key: str
    again: tuple[Output, ...]
    altered: tuple[Output, ...]
    """On changed data, from all runs."""


class Claim(Record):
    text: str
    citations: tuple[Citation, ...] = ()
    figures: tuple[str, ...] = ()
    """Ids of computed figures."""


class Disagreement(Record):
    sides: tuple[Claim, ...]


class PartAnswer(Record):
    part: str
    claims: tuple[Claim, ...] = ()
    disagreements: tuple[Disagreement, ...] = ()
    charts: tuple[str, ...] = ()
    unanswerable: str = ""
    """What the sources do not say."""


class Drafted(Message):
    summary: tuple[Claim, ...] = ()
    answers: tuple[PartAnswer, ...]


class Weighed(Message):
    """The checker's word on a claim."""

    key: str
    supported: bool
    reason: str


class Objection(Record):
    gate: GateName
    about: str
    """The id of a claim or a part."""
    text: str


class TracedClaim(Claim):
    id: str
    part: str
    """Empty in the summary."""
    disagreement: int = 0
    """The sides of one share a number."""
    state: Literal["held", "failed", "unchecked"]
    checks: tuple[CheckKind, ...] = ()
    """Those that it passed. All but `model` need no model."""
    faults: tuple[str, ...] = ()


class TracedPart(Record):
    id: str
    question: str
    state: Literal["answered", "partly answered", "unanswerable", "open"]
    lacking: str = ""
    """The writer's account of what the sources do not say."""
    charts: tuple[str, ...] = ()


class Audited(Message):
    """How a draft stands."""

    parts: tuple[TracedPart, ...] = ()
    claims: tuple[TracedClaim, ...] = ()
    objections: tuple[Objection, ...] = ()

    @property
    def green(self) -> bool:
        is_checked = all(claim.state == "held" for claim in self.claims)
        return bool(self.parts) and is_checked and not self.objections
