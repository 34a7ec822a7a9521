"""Fix rounds, and disputes over tests."""

from typing import Literal

from greensand.roles.documents.tests import Origin
from greensand.roles.documents.verdicts import Failure
from greensand.roles.message import Message, Record

Approach = Literal["edit", "investigate", "rewrite", "candidates"]


class Assignment(Record):
    task: str
    files: tuple[str, ...]
    """What this engineer may change in this round."""
    failures: tuple[Failure, ...]


class RoundStarted(Message):
    round: int
    approach: Approach
    assignments: tuple[Assignment, ...]


class RoundEnded(Message):
    round: int


class GaveUp(Message):
    """The run ended as failed. A resume from here tries every approach again."""


class Dispute(Message):
    test: str
    origin: Origin
    reason: str
    test_source: str = ""
    support: str = ""
    """QA's fixtures and helpers in other files."""
    failure: str = ""
    inherited: bool = False
    """The test came with the project."""


class Ruling(Message):
    test: str
    origin: Origin
    decision: Literal["upheld", "withdrawn", "contradiction"]
    reason: str
    quote: str = ""
    """The spec's words that decide it."""
    units: tuple[int, ...] = ()
    """Their numbers."""
    amendment: str = ""
    """A line added to the design's contract."""
