"""Finds out, with no model, whether what was taken out of the spec has left the code."""

from collections.abc import Sequence

from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.stages.judging.checks import Checker
from greensand.orchestrator.stages.participants import note
from greensand.orchestrator.stages.revising import dropped_names
from greensand.orchestrator.stages.writing.inherited import criteria_of
from greensand.roles.documents.revision import Removal, Revision
from greensand.roles.message import Message
from greensand.roles.role import Ask, Role


class Leftovers(Role):
    """A feature is gone once one of its old tests fails, and its public names are not defined."""

    name = "removals"
    reads = ()

    def __init__(self, checker: Checker) -> None:
        self._checker, self._project = checker, checker.project
        self._revision = checker.state.plan.requirements.revision or Revision()
        self._names = dropped_names(self._project)
        self.has_work = bool(self._revision.removals or self._names)

    async def review(self, inbox: Sequence[Message], ask: Ask) -> list[str]:
        texts = self._project.source_texts(self._checker.state.source.current)
        defined = self._project.language.syntax.top_level_names
        objections = [
            f"{path} still defines `{name}`. Delete it."
            for path, name in self._names
            if name in defined(texts.get(path, ""))
        ]
        witnesses = {removal: self._witnesses(removal) for removal in self._revision.removals}
        failed = await self._failing([test for tests in witnesses.values() for test in tests])
        for removal, tests in witnesses.items():
            if not tests:
                note(self._checker.pool, f"No test could show that this is gone: {removal.feature}")
            elif failed.isdisjoint(tests):
                names = listed(list(map(self._project.language.test_files.name_of, tests)))
                objections.append(f"Remove {removal.feature}: its old tests still pass ({names}).")
        return objections

    def _witnesses(self, removal: Removal) -> list[str]:
        """Its tests that passed before, and that no other change is a reason to fail."""
        baseline, reader = self._checker.state.tests.baseline, self._project.language.test_files
        results = baseline.report.tests if baseline else ()
        passed = {reader.function_id(r.id) for r in results if r.outcome == "passed"}
        passed -= {reader.function_id(r.id) for r in results if r.outcome != "passed"}
        others = self._revision.ids("changed", "removed").difference(removal.criteria)
        return [
            test
            for test in sorted(passed)
            if (ids := criteria_of(self._project, test)).intersection(removal.criteria)
            if ids.isdisjoint(others)
        ]

    async def _failing(self, tests: Sequence[str]) -> set[str]:
        project, state = self._project, self._checker.state
        if not (tests and state.proofs.claimed):
            return set()
        source, language = state.source.current, project.language
        files = project.files(held_back=True, own_tests=False) | state.proofs.claimed.files
        files |= language.test_rules.stand_ins(
            project.start.record.design, project.source_texts(source)
        )
        options = await self._checker.options(
            source, lint=False, coverage=False, select=tuple(tests)
        )
        report = await self._checker.runner.check(files, options)
        failed = {language.test_files.function_id(r.id) for r in report.tests if r.failed}
        return {test for test in tests if {test, language.test_files.file_of(test)} & failed}
