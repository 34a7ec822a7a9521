"""What a command returns, prints with `--json` and stores as `result.json`."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from greensand.orchestrator.runtime.calls import Usage
from greensand.orchestrator.runtime.errors import Limit
from greensand.roles.documents.fixing import Ruling
from greensand.roles.documents.questions import Question
from greensand.roles.documents.revision import CriterionChange
from greensand.roles.documents.tests import Origin
from greensand.roles.documents.verdicts import Failure, Gate
from greensand.roles.message import Message, Record
from greensand.roles.research.documents import TracedClaim, TracedPart
from greensand.sandbox.results import CheckReport, LintFinding, TestCounts

WorkflowName = Literal["build", "alone", "verify", "verify_and_fix", "update", "research"]
Standing = Literal["proved", "inspected", "failed", "unproved"]
Status = Literal[
    "passed",
    "failed",
    "invalid",
    "budget",
    "provider_error",
    "sandbox_error",
    "review",
    "interrupted",
]

EXIT_CODES: dict[Status, int] = {
    "passed": 0,
    "failed": 1,
    "invalid": 2,
    "budget": 3,
    "provider_error": 4,
    "sandbox_error": 5,
    "review": 6,
    "interrupted": 130,
}


class Ending(NamedTuple):
    status: Status
    why: str = ""
    exhausted: Limit | None = None
    cut_short: bool = False
    """The time ran out in mid-step, so there is none left for another check."""
    packages: tuple[str, ...] = ()


class MutantCounts(Record):
    killed: int
    survived: int


class TracedTest(Record):
    id: str
    origin: Origin
    outcome: str
    """As in the check, or `not run`."""
    proves: bool = True


class TracedRequirement(Record):
    id: str
    text: str
    quotes: tuple[str, ...] = ()
    status: Literal["met", "unmet", "untested", "untestable"]
    tests: tuple[TracedTest, ...] = ()
    spec_ids: tuple[str, ...] = ()
    """The spec's own ids for what it rests on."""


class Breach(Record):
    """How a criterion failed."""

    words: str
    """The spec's."""
    test: str = ""
    test_source: str = ""
    expected: str = ""
    got: str = ""


class TracedCriterion(Record):
    id: str
    text: str
    state: Standing
    tests: tuple[str, ...] = ()
    why: str = ""
    """The evidence, or what is lacking."""
    breach: Breach | None = None


def counted(criteria: Sequence[TracedCriterion]) -> str:
    """Such as "31 of 33 criteria proved, 2 inspected"."""
    states = Counter(criterion.state for criterion in criteria)
    noun = "criterion" if len(criteria) == 1 else "criteria"
    others: tuple[Standing, ...] = ("inspected", "failed", "unproved")
    rest = [f"{states[state]} {state}" for state in others if states[state]]
    return ", ".join([f"{states['proved']} of {len(criteria)} {noun} proved", *rest])


class Commit(Record):
    """What `--git` made."""

    branch: str
    commit: str
    title: str
    pull_request: str
    """The file that holds the text for one."""


class Range(Record):
    low: float
    likely: float
    high: float


class Estimate(Record):
    """What a run may take. It comes from the spec's size and past runs, and from no model."""

    format: int = 1
    tactics: str = ""
    tokens: Range
    cost_usd: Range | None = None
    """None where a price is unknown."""
    seconds: Range | None = None
    basis: tuple[str, ...] = ()
    """What it rests on."""
    notes: tuple[str, ...] = ()


class CheckResult(Record):
    """The verdict on a project."""

    format: int = 1
    status: Status
    reason: str
    gates: tuple[Gate, ...] = ()
    tests: TestCounts | None = None
    coverage: float | None = None
    lint: tuple[LintFinding, ...] = ()
    mutants: MutantCounts | None = None
    failures: tuple[Failure, ...] = ()
    notes: tuple[str, ...] = ()
    report: CheckReport | None = None
    """The check that the verdict rests on, test by test."""

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]


class Result(CheckResult):
    """The verdict on a build, and how it came about."""

    out: str = ""
    requirements: tuple[TracedRequirement, ...] = ()
    criteria: tuple[TracedCriterion, ...] = ()
    changes: tuple[CriterionChange, ...] = ()
    """For an update, the criteria that it added, changed and removed."""
    claims: tuple[TracedClaim, ...] = ()
    parts: tuple[TracedPart, ...] = ()
    unread: tuple[str, ...] = ()
    """For research, the report's claims, the question's parts, and the sources left out."""
    workflow: WorkflowName = "build"
    usage: Usage = Usage()
    rounds: int = 0
    assumptions: tuple[str, ...] = ()
    uncovered: tuple[str, ...] = ()
    """Parts of the spec that no requirement rests on."""
    rulings: tuple[Ruling, ...] = ()
    exhausted: Limit | None = None
    """The budget that ran out, if that ended the run."""
    packages: tuple[str, ...] = ()
    """Those that wait for a person's leave."""
    questions: tuple[Question, ...] = ()
    git: Commit | None = None
    estimate: Estimate | None = None
    """At a review of the plan, for the work that is left."""
    next_step: str = ""
    """The command that goes on from here, if there is one."""
    diverged: bool | None = None
    """For a replay, whether its outcome differs from the recorded run's."""

    @property
    def waiting(self) -> tuple[Question, ...]:
        """The questions that `answer` takes answers to."""
        return tuple(question for question in self.questions if question.answer is None)


class Started(Message):
    """A process took up the run: the first entry, and one for each resume."""

    run_id: str
    version: str
    settings: dict[str, object]
    workflow: WorkflowName = "build"
    traceparent: str = ""
    """The span of whoever started the process, in W3C's form."""


class Finished(Message):
    result: Result
