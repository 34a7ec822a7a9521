"""The state of a run: a fold over its messages, in five parts."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from greensand.roles.documents.fixing import Dispute, GaveUp, RoundEnded, RoundStarted, Ruling
from greensand.roles.documents.lessons import Recalled, Recollection
from greensand.roles.documents.plan import Design, Requirements, TaskGraph
from greensand.roles.documents.proofs import (
    Claimed,
    FaultsPlanted,
    FaultsWritten,
    GapsRaised,
    Inspected,
    Inspection,
)
from greensand.roles.documents.questions import Answered, Question
from greensand.roles.documents.revision import Revision
from greensand.roles.documents.source import FilesKept, Locked, SourceChanged
from greensand.roles.documents.spec import Amendment, Approved, Memo, Spec
from greensand.roles.documents.tests import (
    GivenTests,
    TestCase,
    TestsAdmitted,
    TestsRenamed,
    TestsRevealed,
    TestsTidied,
)
from greensand.roles.documents.verdicts import Baseline, Checked, Review
from greensand.roles.documents.work import Edited, Exchange, SourceEdited, TestsEdited
from greensand.roles.languages.base import Language, TestFiles
from greensand.roles.message import Message
from greensand.roles.spec_sections import continued
from greensand.sandbox.options import Replacement
from greensand.sandbox.results import Planting


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def spec_text_of(text: str, answers: str) -> str:
    return continued(text.strip(), answers).strip() if answers.strip() else text.strip()


@dataclass
class PlanState:
    spec: Spec = field(default_factory=lambda: Spec(text=""))
    amendments: list[Amendment] = field(default_factory=list)
    memos: list[Memo] = field(default_factory=list)
    approved: bool = False
    questions: tuple[Question, ...] = ()
    requirements: Requirements = field(
        default_factory=lambda: Requirements(title="", requirements=())
    )
    design: Design = field(default_factory=lambda: Design(name="", modules=()))
    graph: TaskGraph = field(default_factory=lambda: TaskGraph(tasks=()))
    as_given: Spec = field(default_factory=lambda: Spec(text=""))
    """With the examples that were ruled to be illustrations."""

    @property
    def spec_text(self) -> str:
        return spec_text_of(self.spec.text, self.answers)

    @property
    def answers(self) -> str:
        return "\n\n".join(amendment.text for amendment in self.amendments)

    @property
    def own_words(self) -> str:
        """The spec less the questions and defaults: a model cannot give itself leave."""
        typed = (a.text if a.typed is None else a.typed for a in self.amendments)
        return continued(self.spec.text, "\n\n".join(typed))

    @property
    def waiting(self) -> tuple[Question, ...]:
        return tuple(question for question in self.questions if question.answer is None)

    def apply(self, message: Message) -> None:
        match message:
            case Spec():
                self.as_given = message
                self._set_aside()
            case Amendment():
                self.amendments.append(message)
            case Memo():
                self.memos.append(message)
            case Approved():
                self.approved = True
            case Requirements():
                self.requirements = message
                self.questions = self.questions or message.questions
                self._set_aside()
            case Answered(question=number, text=text):
                self.questions = tuple(
                    it.model_copy(update={"answer": text}) if it.id == number else it
                    for it in self.questions
                )
            case Design():
                self.design = message
            case TaskGraph():
                self.graph = message
            case Ruling() if message.amendment:
                contract = (*self.design.contract, message.amendment)
                self.design = self.design.model_copy(update={"contract": contract})

    def _set_aside(self) -> None:
        aside = {(each.line, each.code) for each in self.requirements.illustrations}
        kept = tuple(e for e in self.as_given.examples if (e.line, e.source) not in aside)
        self.spec = self.as_given.model_copy(update={"examples": kept})


@dataclass(frozen=True)
class Source:
    """How the project differs from the one that the run started with."""

    files: Mapping[str, str] = field(default_factory=dict)
    removed: frozenset[str] = frozenset()

    @cached_property
    def version(self) -> str:
        return digest({**self.files, **dict.fromkeys(self.removed)})

    def changed(self, files: Mapping[str, str], removed: Collection[str] = ()) -> "Source":
        kept = {path: text for path, text in self.files.items() if path not in removed}
        return Source(kept | dict(files), self.removed.union(removed).difference(files))

    def edited(self, edit: Edited) -> "Source":
        changes = edit.changes.items()
        files = {path: it.applied(self.files.get(path, "")) for path, it in changes if it}
        return self.changed(files, edit.changes.keys() - files)


@dataclass
class SourceState:
    current: Source = field(default_factory=Source)
    versions: dict[str, Source] = field(default_factory=dict)
    """The source at each check since the user last edited it."""
    edited: set[str] = field(default_factory=set)
    hand_made: set[str] = field(default_factory=set)
    """Files that a person or a conversation has in mind as they are, so no formatter runs."""
    kept: dict[str, str] = field(default_factory=dict)
    """The user's edits of files that are neither source nor tests."""
    locks: dict[str, dict[str, str]] = field(default_factory=dict)
    """By version."""
    packages: tuple[str, ...] = ()
    edits: int = 0
    unannounced: set[str] = field(default_factory=set)
    """What conversations have changed since a step last ended."""
    surprises: set[str] = field(default_factory=set)
    """What others have changed since a conversation was last told."""

    @property
    def files(self) -> Mapping[str, str]:
        return self.current.files

    @property
    def version(self) -> str:
        return self.current.version

    @property
    def lock(self) -> dict[str, str]:
        return self.locks.get(self.version, {})

    def apply(self, message: Message) -> None:
        match message:
            case SourceChanged(cause="restored"):
                self.surprises |= {path for path, _ in self.files.items() ^ message.files.items()}
                self.current = Source().changed(message.files, message.removed)
            case SourceChanged():
                self.current = self.current.changed(message.files, message.removed)
                if message.task:
                    self.unannounced.clear()
                if message.cause == "edited":
                    self.surprises |= message.files.keys()
                    self.edited |= message.files.keys()
                    self.hand_made |= message.files.keys()
                    self.versions.clear()
            case SourceEdited():
                self.current = self.current.edited(message)
                self.hand_made |= message.changes.keys()
                self.packages += message.packages
                self.unannounced |= message.changes.keys()
                self.surprises.clear()
                self.edits += 1
            case Locked():
                self.locks[message.version] = message.files
            case FilesKept():
                self.kept |= message.files
            case Checked() if message.version == self.version:
                self.versions[message.version] = self.current


@dataclass
class TestState:
    _reader: TestFiles
    baseline: Baseline | None = None
    given: dict[str, str] = field(default_factory=dict)
    given_binary: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """QA's."""
    cases: dict[str, TestCase] = field(default_factory=dict)
    admissions: list[TestsAdmitted] = field(default_factory=list)
    revealed: list[str] = field(default_factory=list)
    withdrawn: dict[str, TestCase] = field(default_factory=dict)
    withdrawn_after: dict[str, int] = field(default_factory=dict)
    """How many admissions there had been."""
    renamings: list[TestsRenamed] = field(default_factory=list)
    drafts: Source = field(default_factory=Source)
    added_packages: tuple[str, ...] = ()

    @property
    def packages(self) -> tuple[str, ...]:
        """Those that the project needed before the change."""
        return self.baseline.packages if self.baseline else ()

    @property
    def held_back(self) -> list[str]:
        return [test for test, case in self.cases.items() if case.held_back]

    @property
    def unseen(self) -> list[str]:
        """Held back, whole or in part."""
        return [test for test, case in self.cases.items() if case.is_unseen]

    def apply(self, message: Message) -> None:
        match message:
            case Baseline():
                self.baseline = message
            case GivenTests():
                self.given |= message.files
                self.given_binary |= message.binary
                self._hand_over(message.files)
            case TestsEdited():
                self.drafts = self.drafts.edited(message)
                self.added_packages += message.packages
            case TestsAdmitted():
                self.drafts = Source()
                self.admissions.append(message)
                self.files |= message.files
                self.cases |= {case.id: case for case in message.cases}
            case TestsTidied():
                self.files |= message.files
            case TestsRenamed():
                self._rename(message)
            case TestsRevealed():
                self.revealed += message.tests
                self._reveal(message.tests)
            case Ruling(decision="withdrawn", test=test):
                self.withdrawn[test] = self.cases.pop(test, TestCase(id=test))
                self.withdrawn_after[test] = len(self.admissions)
                if (path := self._reader.file_of(test)) in self.files:
                    self.files[path] = self._reader.without(self.files[path], path, [test])

    def _reveal(self, tests: Iterable[str]) -> None:
        shown = {"held_back": False, "values_held_back": False}
        for test in self.cases.keys() & tests:
            self.cases[test] = self.cases[test].model_copy(update=shown)

    def _rename(self, names: TestsRenamed) -> None:
        def moved(cases: Iterable[TestCase]) -> tuple[TestCase, ...]:
            return tuple(case.model_copy(update={"id": names.applied(case.id)}) for case in cases)

        self.renamings.append(names)
        self.files = {names.applied(path): text for path, text in self.files.items()}
        self.cases = {case.id: case for case in moved(self.cases.values())}
        self.revealed = list(map(names.applied, self.revealed))
        self.admissions = [a.model_copy(update={"cases": moved(a.cases)}) for a in self.admissions]

    def _hand_over(self, files: dict[str, str]) -> None:
        """A file of QA's that the user edited is the user's. Its remaining tests still count."""
        for path in files.keys() & self.files.keys():
            del self.files[path]
            remaining = self._reader.ids_in(files[path], path)
            self._reveal(remaining)
            self.cases = {
                test: case
                for test, case in self.cases.items()
                if test in remaining or self._reader.file_of(test) != path
            }


@dataclass
class LoopState:
    checks: list[Checked] = field(default_factory=list)
    rounds: list[RoundStarted] = field(default_factory=list)
    rounds_ended: int = 0
    overtaken: int = 0
    """The round whose failures predate the user's last edit."""
    given_up: bool = False
    """Whether the run ended as failed after its last round."""
    disputes: list[Dispute] = field(default_factory=list)
    rulings: list[Ruling] = field(default_factory=list)
    contradictions: list[Ruling] = field(default_factory=list)
    """Those that no person has answered yet."""
    reviews: list[Review] = field(default_factory=list)
    objections: dict[str, str] = field(default_factory=dict)
    """What engineers hold against tests, until it is lodged as a dispute."""

    def apply(self, message: Message) -> None:
        match message:
            case Checked():
                self.checks.append(message)
            case RoundStarted():
                self.rounds.append(message)
                self.given_up = False
            case RoundEnded():
                self.rounds_ended = message.round
            case SourceChanged(cause="edited"):
                self.overtaken = len(self.rounds)
            case GaveUp():
                self.given_up = True
            case Exchange():
                self.objections |= message.disputed
            case Dispute():
                self.objections.pop(message.test, None)
                self.disputes.append(message)
            case Ruling():
                self.rulings.append(message)
                self.contradictions += [message] if message.decision == "contradiction" else []
            case Approved() | Spec() | GivenTests():
                self.contradictions.clear()
            case Review():
                self.reviews.append(message)


@dataclass
class ProofState:
    claimed: Claimed | None = None
    faults: dict[str, list[Replacement | None]] = field(default_factory=dict)
    """Each that was written for a criterion."""
    plantings: dict[str, dict[str, Planting]] = field(default_factory=dict)
    """By version, the latest for each criterion."""
    hints: dict[str, str] = field(default_factory=dict)
    searches: set[str] = field(default_factory=set)
    inspections: dict[str, Inspection] = field(default_factory=dict)
    raised: list[GapsRaised] = field(default_factory=list)
    steps: Counter[type[Message]] = field(default_factory=Counter)

    def apply(self, message: Message) -> None:
        self.steps[type(message)] += 1
        match message:
            case Claimed(claims=claims):
                self.claimed = message
                self.faults = {criterion: [fault] for criterion, fault in claims.faults.items()}
                self.inspections, self.hints = dict(claims.inspections), dict(claims.hints)
            case Requirements(revision=Revision() as revision):
                for criterion in revision.ids("changed", "removed"):
                    self.faults.pop(criterion, None)
                    self.inspections.pop(criterion, None)
            case FaultsWritten():
                for criterion, fault in message.faults.items():
                    self.faults.setdefault(criterion, []).append(fault)
            case FaultsPlanted():
                self.searches.update(message.searches)
                known = self.plantings.setdefault(message.version, {})
                known |= {planting.aim: planting for planting in message.plantings}
                caught = (p for p in message.plantings if p.outcome == "caught" and not p.written)
                self.hints |= {planting.aim: planting.mutated for planting in caught}
            case Inspected():
                self.inspections |= message.inspections
            case GapsRaised():
                self.raised.append(message)
            case TestsRenamed():
                for known in self.plantings.values():
                    for aim, it in known.items():
                        known[aim] = it.model_copy(update={"test": message.applied(it.test)})


class State:
    """Each role has its own, folded from the messages that it may read. The rest stays empty."""

    def __init__(self, language: Language) -> None:
        self.plan = PlanState()
        self.source = SourceState()
        self.tests = TestState(language.test_files)
        self.loop = LoopState()
        self.proofs = ProofState()
        self.recalled: list[Recollection] = []

    def apply(self, message: Message) -> None:
        for part in (self.plan, self.source, self.tests, self.loop, self.proofs):
            part.apply(message)
        self.recalled += message.lessons if isinstance(message, Recalled) else ()

    @property
    def suite(self) -> str:
        """A digest of all that a check depends on, but for the source."""
        tests = self.tests
        cases = {
            test: 2 if case.values_held_back else case.held_back
            for test, case in tests.cases.items()
        }
        examples = [example.model_dump() for example in self.plan.spec.examples]
        theirs = tests.given | tests.given_binary
        withdrawn, added = sorted(tests.withdrawn), self.source.packages
        return digest([cases, theirs, self.source.kept, examples, withdrawn, *added])
