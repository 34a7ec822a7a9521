"""What roles and the orchestrator publish while a project is written and fixed."""

from typing import Literal

from greensand.roles.message import Message, Record
from greensand.sandbox.results import CheckReport

Origin = Literal["user", "example", "project", "qa"]
Purpose = Literal["stated", "first", "missing", "replacement", "fresh", "late"]
Approach = Literal["edit", "investigate", "rewrite", "candidates"]


class GivenTests(Message):
    """The user's acceptance tests, under the paths that they have in the project."""

    files: dict[str, str]
    binary: dict[str, str] = {}
    """Data files, in base64."""


class Amendment(Message):
    """A person's words at review. They count as part of the spec."""

    text: str
    document: Literal["requirements", "design"] = "requirements"


class Approved(Message):
    """A person accepted the plan."""


class SourceChanged(Message):
    files: dict[str, str]
    cause: Literal["written", "fixed", "tidied", "restored", "edited"]
    """`edited` is the user's own change, found on resume."""
    task: str = ""
    round: int = 0


class TestCase(Record):
    """One test function of QA's."""

    id: str
    """`path::name`, without parameters."""
    requirements: tuple[str, ...] = ()
    proves: bool = True
    """It can fail for want of its requirement, so its passing is evidence."""
    held_back: bool = False


class TestsAdmitted(Message):
    purpose: Purpose
    files: dict[str, str]
    cases: tuple[TestCase, ...]
    refused: tuple[str, ...] = ()
    """Why other tests of the same reply were left out."""


class TestsRevealed(Message):
    """Held-back tests that failed, and that engineers may now see and dispute."""

    tests: tuple[str, ...]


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


class Verdict(Record):
    gates: tuple[Gate, ...]
    failures: tuple[Failure, ...] = ()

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
    failure: str = ""


class Ruling(Message):
    test: str
    origin: Origin
    decision: Literal["upheld", "withdrawn", "contradiction"]
    reason: str
    quote: str = ""
    """The spec's words that decide it."""
    amendment: str = ""
    """A line added to the design's contract."""


class Review(Message):
    """A reviewing role's answer on a version whose checks pass. An objection blocks delivery."""

    reviewer: str
    version: str
    objections: tuple[Failure, ...] = ()


class Note(Message):
    """Something that the user should know, shown with the result."""

    text: str


class TestsTidied(Message):
    """QA's files as ruff formatted them."""

    files: dict[str, str]


class FilesKept(Message):
    """The user's edits to files that are neither source nor tests."""

    files: dict[str, str]


class Baseline(Message):
    """An existing project as it was before the change."""

    report: CheckReport
    packages: tuple[str, ...] = ()
