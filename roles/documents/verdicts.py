"""What checks and reviews found."""

from typing import Literal

from greensand.roles.documents.tests import Origin
from greensand.roles.message import Message, Record
from greensand.sandbox.results import CheckReport


class Failure(Record):
    """One cause, with every test that it fails."""

    summary: str
    detail: str = ""
    tests: tuple[str, ...] = ()
    origin: Origin | None = None
    """Who wrote the tests. None where the cause is not a test."""
    test_source: str = ""
    """Of the first test."""
    path: str = ""
    """The source file that the evidence points to."""
    requirements: tuple[str, ...] = ()


class Gate(Record):
    name: str
    passed: bool
    detail: str = ""


class Unseen(Record):
    """Something that a contract documents, and no test has shown."""

    label: str
    request: str
    """What QA is asked for."""


class Verdict(Record):
    gates: tuple[Gate, ...]
    failures: tuple[Failure, ...] = ()
    unseen: tuple[Unseen, ...] = ()

    @property
    def green(self) -> bool:
        return all(gate.passed for gate in self.gates)


class Checked(Message):
    round: int
    scope: Literal["visible", "all", "final"]
    """`visible` leaves out the held-back tests; `final` is the project as delivered."""
    version: str
    """A digest of the source."""
    suite: str
    """A digest of the tests that were in force."""
    report: CheckReport
    verdict: Verdict


class Baseline(Message):
    """An existing project as it was before the change."""

    report: CheckReport
    packages: tuple[str, ...] = ()


class Review(Message):
    """A reviewing role's answer on a version whose checks pass. An objection blocks delivery."""

    reviewer: str
    version: str
    objections: tuple[Failure, ...] = ()


class Note(Message):
    """Something that the user should know, shown with the result."""

    text: str
