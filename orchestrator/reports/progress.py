"""How far a run has come, for a person who watches it: the plan, each criterion, and each role."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar, get_args

from greensand.orchestrator.reports.wording import first_line
from greensand.orchestrator.runtime.calls import CallSettled
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.stages.result import Result, Started
from greensand.roles.documents.plan import Design, Requirements, TaskGraph
from greensand.roles.documents.proofs import ProofsSought
from greensand.roles.documents.questions import Answered
from greensand.roles.documents.spec import Amendment, Memo, Spec
from greensand.roles.documents.tests import TestsAdmitted, cited, cited_criteria
from greensand.roles.documents.verdicts import Checked
from greensand.roles.languages.choice import LanguageName, choose_language
from greensand.roles.message import Message
from greensand.roles.research.documents import Audited, Calculated, Drafted, QuestionSplit, Weighed
from greensand.roles.state import PlanState

M = TypeVar("M", bound=Message)

_STAGES = ("Plan", "Design", "Build", "Test", "Prove")
_RESEARCH_STAGES = ("Plan", "Read", "Compute", "Write", "Check")
_REACHED_WITH = {Requirements: 1, Design: 1, TaskGraph: 2, TestsAdmitted: 2, Checked: 3}
_REACHED_WITH |= {ProofsSought: 4}
_REACHED_WITH |= {QuestionSplit: 1, Calculated: 2, Drafted: 3, Weighed: 4, Audited: 4}


class HeardMemo(NamedTuple):
    text: str
    readers: list[str]
    """The roles whose models have answered a prompt that held it."""


class RunProgress:
    def __init__(self, entries: Sequence[Entry], result: Result | None) -> None:
        self._result = result
        self._kinds: dict[type[Message], list[Entry]] = defaultdict(list)
        for entry in entries:
            self._kinds[type(entry.message)].append(entry)

    def _every(self, kind: type[M]) -> list[M]:
        return [e.message for e in self._kinds.get(kind, ()) if isinstance(e.message, kind)]

    @cached_property
    def plan(self) -> PlanState:
        plan, kinds = PlanState(), (Spec, Amendment, Answered, Requirements, Design)
        entries = (entry for kind in kinds for entry in self._kinds.get(kind, ()))
        for entry in sorted(entries, key=lambda entry: entry.seq):
            plan.apply(entry.message)
        return plan

    @property
    def title(self) -> str:
        return self.plan.requirements.title or first_line(self.plan.spec.text.lstrip("# \n"), 70)

    @cached_property
    def settings(self) -> dict[str, object]:
        """As the journal holds them."""
        return next((started.settings for started in self._every(Started)[::-1]), {})

    @property
    def is_research(self) -> bool:
        return any(started.workflow == "research" for started in self._every(Started))

    @property
    def parts(self) -> list[tuple[str, str]]:
        """Those of a research question, each with its state."""
        states = {part.id: part.state for part in self._result.parts} if self._result else {}
        asked = (part for split in self._every(QuestionSplit) for part in split.parts)
        return [(part.question, states.get(part.id, "waiting")) for part in asked]

    @property
    def stages(self) -> Sequence[str]:
        return _RESEARCH_STAGES if self.is_research else _STAGES

    @property
    def stage(self) -> int:
        """An index into `stages`."""
        return max((_REACHED_WITH.get(kind, 0) for kind in self._kinds), default=0)

    @property
    def is_proving(self) -> bool:
        """The tests have passed, and the run goes on to see whether they can fail."""
        is_sought = ProofsSought in self._kinds and not self._result
        return is_sought and not self._every(Checked)[-1].verdict.failures

    @cached_property
    def criteria(self) -> dict[str, str]:
        """By id. Only a verdict calls one proved: until then it is at best `passing`."""
        result = self._result
        if result and result.tests and result.criteria and result.status in ("passed", "failed"):
            return {criterion.id: criterion.state for criterion in result.criteria}
        states = {criterion.id: "waiting" for criterion in self.plan.requirements.criteria}
        tested = [case.id for admitted in self._every(TestsAdmitted) for case in admitted.cases]
        checks = [checked.report for checked in self._every(Checked)]
        report = (result and result.report) or next(reversed(checks), None)
        results = report.tests if report else ()
        for state, tests in {
            "has tests": tested,
            "passing": [test.id for test in results if test.outcome == "passed"],
            "failed": [test.id for test in results if test.outcome in ("failed", "error")],
        }.items():
            states |= {id: state for test in tests for id in self._named_by(test)}
        return states

    def _named_by(self, test: str) -> Iterator[str]:
        """A test that names only a requirement stands for its criteria."""
        name = self._name_of(test)
        named = cited_criteria(name)
        for requirement in cited(name):
            ids = self._ids.get(requirement, [])
            yield from [id for id in ids if id in named] or ids

    def _name_of(self, test: str) -> str:
        names = (name for name in get_args(LanguageName) if name == self.settings.get("language"))
        return choose_language(next(names, "auto")).test_files.name_of(test)

    @cached_property
    def _ids(self) -> dict[str, list[str]]:
        return {r.id: [c.id for c in r.numbered] for r in self.plan.requirements.requirements}

    @property
    def memos(self) -> list[HeardMemo]:
        def readers(text: str, since: int) -> Iterator[str]:
            for entry in self._kinds.get(CallSettled, ()):
                call = entry.message
                assert isinstance(call, CallSettled)
                if entry.seq > since and call.reply is not None and f":\n{text}" in call.prompt:
                    yield call.role

        notes = zip(self._kinds.get(Memo, ()), self._every(Memo), strict=True)
        return [HeardMemo(m.text, list(dict.fromkeys(readers(m.text, e.seq)))) for e, m in notes]
