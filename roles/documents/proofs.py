"""The evidence for each criterion."""

from typing import Literal

from greensand.roles.documents.plan import Design, Requirements
from greensand.roles.message import Message, Record
from greensand.sandbox.options import Replacement
from greensand.sandbox.results import Planting


class FaultsWritten(Message):
    faults: dict[str, Replacement | None]
    """By criterion. None where no fault can show it."""


class ProofsSought(Message):
    """Tells whoever watches why the run may now be silent for minutes."""

    criteria: int


class FaultsPlanted(Message):
    version: str
    searches: tuple[str, ...]
    """A digest of each search, so that none is made twice."""
    plantings: tuple[Planting, ...]


class Passage(Record):
    path: str
    line: int
    text: str


class Inspection(Record):
    met: bool
    reason: str
    passages: tuple[Passage, ...] = ()
    version: str = ""


class Inspected(Message):
    inspections: dict[str, Inspection]
    """By criterion."""


class Gap(Record):
    """Why a criterion goes back to QA."""

    criterion: str
    kind: Literal["untested", "unnoticed", "seen", "withdrawn"]
    test: str = ""
    account: str

    @property
    def key(self) -> tuple[str, str, str]:
        return self.criterion, self.kind, self.test


class GapsRaised(Message):
    gaps: tuple[Gap, ...]


class Claims(Record):
    """What a project carries, so that it can be verified again. It is no proof."""

    format: Literal[1] = 1
    spec: str
    """A digest."""
    requirements: Requirements
    design: Design
    tests: tuple[str, ...]
    """Files."""
    faults: dict[str, Replacement] = {}
    inspections: dict[str, Inspection] = {}
    hints: dict[str, str] = {}
    """By criterion, the mechanical fault that proved it, which is the first to be tried again."""
    text: str = ""
    """The spec, which `update` compares the next one with."""
    answers: str = ""
    """What a person added to it in a run."""
    attached: dict[str, str] = {}
    """A digest of each of the spec's other files."""
    built: bool = False
    """The project was made by greensand, which keeps its packaging and its documents."""
    given: tuple[str, ...] = ()
    """Those of the tests that are the user's."""
    written: dict[str, str] = {}
    """A digest of each file as the team left it, which tells a person's edits."""
    supplied: tuple[str, ...] = ()
    """Those of them that were derived from the design."""
    documents: dict[str, str] = {}
    """The same for the pages of the record."""


class Claimed(Message):
    claims: Claims
    files: dict[str, str]
    """The tests that they name."""
