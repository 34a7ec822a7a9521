"""The tests in force: who wrote each, what it proves, and how it fared in a check."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.result import TracedRequirement, TracedTest
from greensand.roles.documents.plan import Requirements
from greensand.roles.documents.spec import Example
from greensand.roles.documents.tests import Origin, TestCase, cited
from greensand.roles.documents.verdicts import Failure
from greensand.roles.spec_ids import own_ids
from greensand.roles.spec_parts import parts_under
from greensand.sandbox.results import CheckReport, TestResult

_RANK = ("error", "failed", "skipped", "xfailed", "xpassed", "passed")
AUTHORITY: tuple[Origin | None, ...] = ("user", "example", "project", None, "qa", "engineer")


class Suite:
    def __init__(self, project: Project) -> None:
        self._project, self._state, language = project, project.state, project.language
        self._reader = language.test_files
        self._examples: Mapping[str, Sequence[Example]] = {}
        if project.tests_examples:
            self._examples = language.examples.by_test(
                project.state.plan.spec, project.examples_path
            )
        before = self._state.tests.baseline.report if self._state.tests.baseline else CheckReport()
        sound = [t.id for t in before.tests if t.outcome == "passed" and t.id not in before.flaky]
        self._passed_before = {test for test in sound if self.origin(test) == "project"}
        self._excused = {t.id for t in before.tests if self.origin(t.id) == "project"} - set(sound)

    def origin(self, test: str) -> Origin:
        path = self._reader.file_of(test)
        if path in self._state.tests.given:
            return "user"
        if self._examples and path == self._project.examples_path:
            return "example"
        if path in self._state.tests.files or path in self._project.start.superseded:
            return "qa"
        if self._project.is_own_test(path):
            return "engineer"
        return "project" if path in self._project.start.files else "qa"

    def is_inherited(self, test: str) -> bool:
        return self._reader.file_of(test) in self._project.start.superseded

    def function_of(self, result: TestResult) -> str:
        return self._reader.function_id(result.id)

    def is_one_test(self, test: str) -> bool:
        """Not so for a file that could not be collected."""
        return bool(self._reader.name_of(test))

    def outranks_qa(self, test: str) -> bool:
        """Whether its expected value comes from a person and not from a model."""
        stated = (
            c.id for a in self._state.tests.admissions if a.purpose == "stated" for c in a.cases
        )
        return self.origin(test) != "qa" or test in stated

    @cached_property
    def cases(self) -> dict[str, TestCase]:
        """Every test function that must have a result."""
        ids = [
            test
            for path, text in self._state.tests.given.items()
            if self._project.language.paths.is_collected(path)
            for test in self._reader.ids_in(text, path)
        ]
        cases = {
            test: TestCase(id=test, requirements=cited(self._reader.name_of(test))) for test in ids
        }
        cases |= {
            self._reader.function_id(t): TestCase(id=self._reader.function_id(t))
            for t in sorted(self._passed_before)
        }
        plan = self._state.plan
        for test, (first, *_) in self._examples.items():
            ids = _requirements_above(plan.spec.text, plan.requirements).get(
                first.source.split("\n")[0].strip(), []
            )
            # An example speaks for a requirement that alone rests on the words above it.
            cases[test] = TestCase(id=test, requirements=tuple(ids) if len(ids) == 1 else ())
        return {
            t: c
            for t, c in (cases | self._state.tests.cases).items()
            if t not in self._state.tests.withdrawn
        }

    def failing(self, report: CheckReport, *, held_back: bool) -> list[TestResult]:
        """Results that keep the run from green, and one for each test that has no result."""
        bad = [result for result in report.tests if not self._acceptable(result)]
        for result in report.tests:
            if result.id in report.flaky and result not in bad and result.id not in self._excused:
                message = "It passes only sometimes, or only in one order of the tests."
                bad.append(
                    TestResult(id=result.id, outcome="failed", exception="Flaky", message=message)
                )
        seen = {self._reader.function_id(result.id) for result in report.tests}
        absent = [
            test
            for test, case in self.cases.items()
            if (held_back or not case.held_back)
            and seen.isdisjoint({test, self._reader.file_of(test)})
            # A base class's tests run under its subclasses' names.
            and not (self.origin(test) == "user" and self._reader.is_nested(test))
        ]
        message = report.incomplete or "It was not collected."
        if bad and report.incomplete:
            return bad  # They are why the others did not run.
        return bad + [
            TestResult(id=t, outcome="error", exception="NoResult", message=message) for t in absent
        ]

    def _acceptable(self, result: TestResult) -> bool:
        if result.outcome == "passed" or result.id in self._excused:
            return True
        if self._reader.function_id(result.id) in self._state.tests.withdrawn:
            return True  # Such as an inherited test, which cannot be cut from its file.
        if result.failed or result.id in self._passed_before:
            return False
        return self.origin(result.id) in ("project", "engineer")

    def outcomes(self, report: CheckReport) -> dict[str, str]:
        """Each test function's worst outcome."""
        worst: dict[str, str] = {}
        for result in sorted(report.tests, key=lambda result: -_RANK.index(result.outcome)):
            worst[self._reader.function_id(result.id)] = (
                "flaky" if result.id in report.flaky else result.outcome
            )
        return worst | {self._reader.function_id(test): "flaky" for test in report.flaky}

    def score(self, report: CheckReport, *, held_back: bool) -> tuple[int, int]:
        """How many of today's tests passed: first those that outrank QA's, then all."""
        outcomes = self.outcomes(report)
        cases = [test for test, case in self.cases.items() if held_back or not case.held_back]
        passed = [test for test in cases if outcomes.get(test) == "passed"]
        return sum(map(self.outranks_qa, passed)), len(passed)

    def trace(self, report: CheckReport) -> list[TracedRequirement]:
        outcomes = self.outcomes(report)
        traced = []
        for r in self._state.plan.requirements.requirements:
            tests = tuple(
                TracedTest(
                    id=t, origin=self.origin(t), outcome=outcomes.get(t, "not run"), proves=c.proves
                )
                for t, c in self.cases.items()
                if r.id in c.requirements
            )
            met = all(test.outcome == "passed" for test in tests)
            status = "untestable" if r.kind == "untestable" else "untested"
            if r.kind != "untestable" and any(test.proves for test in tests):
                status = "met" if met and not report.incomplete else "unmet"
            fields = r.model_dump(include={"id", "text", "quotes"})
            fields["spec_ids"] = own_ids(r, self._state.plan.spec_text)
            traced.append(TracedRequirement(**fields, status=status, tests=tests))
        return traced

    def about(self, tests: Sequence[str], *, held_back: bool = True) -> Failure:
        """What the tests of one failure have in common, for `failures.group` to fill in."""
        origin = min((self.origin(test) for test in tests), key=AUTHORITY.index)
        cases = [self.cases[test] for test in tests if test in self.cases]
        ids = dict.fromkeys(r for case in cases for r in case.requirements)
        return Failure(
            summary="",
            origin=origin,
            test_source=self.source_of(tests[0], held_back=held_back),
            requirements=tuple(ids)[:6],
        )

    def support_of(self, test: str) -> str:
        files = self._state.tests.files if self.origin(test) == "qa" else {}
        is_test = self._project.language.paths.is_collected
        return "\n".join(text for path, text in files.items() if not is_test(path))[:6000].strip()

    def source_of(self, test: str, *, held_back: bool = True) -> str:
        """Without `held_back`, it has only the values that engineers may see."""
        if test in self._examples:
            return self._project.language.examples.transcript(self._examples[test])
        path = self._reader.file_of(test)
        tests = self._state.tests
        qas = tests.files if held_back else self._project.qa_files(held_back=False)
        files = (tests.given, qas, self._project.start.texts, self._state.source.files)
        return self._reader.excerpt(next((f[path] for f in files if path in f), ""), test)[:4000]


@lru_cache(maxsize=2)
def _requirements_above(spec: str, requirements: Requirements) -> dict[str, list[str]]:
    """By an example's first line, the requirements that rest on its part of the spec."""
    found: dict[str, list[str]] = {}
    for requirement in requirements.requirements:
        for part in parts_under(spec, requirement.quotes):
            for line in dict.fromkeys(re.findall(r">>> *(.*\S)", part.text)):
                found.setdefault(line.rstrip("`"), []).append(requirement.id)
    return found
