"""The tests that a project's record names. Those of changed and removed criteria go."""

from collections.abc import Collection

from greensand.orchestrator.runtime.errors import NeedsReview
from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.stages.participants import USER
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.team import Team
from greensand.roles import qa
from greensand.roles.documents.revision import Revision
from greensand.roles.documents.tests import (
    GivenTests,
    TestCase,
    TestsAdmitted,
    cited,
    cited_criteria,
)
from greensand.roles.languages.base import Language, Texts


def adopt_tests(team: Team, project: Project) -> None:
    language, record = project.language, project.start.record
    files = project.state.proofs.claimed.files if project.state.proofs.claimed else {}
    if given := {path: text for path, text in files.items() if path in record.given}:
        team.pool.publish(USER, "recorded", GivenTests(files=given))
    files = {path: text for path, text in files.items() if path not in given}
    outdated = _revision(project).ids("changed", "removed")
    if stale := [t for t in _ids_in(language, files) if criteria_of(project, t) & outdated]:
        files = language.test_files.retired(files, stale)
    team.pool.publish(qa.PARTICIPANT, "qa/recorded", as_admitted(language, files))


def as_admitted(language: Language, files: Texts) -> TestsAdmitted:
    cases = tuple(
        TestCase(id=test, requirements=cited(language.test_files.name_of(test)))
        for test in _ids_in(language, files)
    )
    return TestsAdmitted(purpose="first", files=dict(files), cases=cases)


def _revision(project: Project) -> Revision:
    return project.state.plan.requirements.revision or Revision()


def _ids_in(language: Language, files: Texts) -> list[str]:
    paths = filter(language.paths.is_collected, files)
    return [test for path in paths for test in language.test_files.ids_in(files[path], path)]


def criteria_of(project: Project, test: str) -> set[str]:
    """As recorded. A test that names only a requirement may be for any of its criteria."""
    name, plan = project.language.test_files.name_of(test), project.start.record.requirements
    named = cited_criteria(name)
    loose = set(cited(name)) - {criterion.partition(".")[0] for criterion in named}
    return named | {criterion.id for criterion in plan.criteria if criterion.requirement in loose}


def untested(project: Project) -> Collection[str]:
    """The criteria that are new or changed, and those that lost all their tests with them."""
    claimed, kept = project.state.proofs.claimed, project.state.tests.admissions[0]

    def tested(tests: Collection[str]) -> set[str]:
        return {criterion for test in tests for criterion in criteria_of(project, test)}

    before = tested(_ids_in(project.language, claimed.files if claimed else {}))
    after = tested(
        [*(c.id for c in kept.cases), *_ids_in(project.language, project.state.tests.given)]
    )
    return _revision(project).ids("added", "changed") | (before - after)


def stop_for_edits_at_odds(project: Project) -> None:
    """Engineers would make those tests pass by undoing what a person did."""
    tests, reader = project.state.tests, project.language.test_files
    edited = sorted(filter(project.language.paths.is_product, project.start.edited))
    results = tests.baseline.report.tests if tests.baseline else ()
    kept = {case.id for case in tests.admissions[0].cases}
    failing = sorted({reader.function_id(r.id) for r in results if r.failed} & kept)
    if edited and failing and not project.state.plan.approved:
        raise NeedsReview(
            f"{listed(failing)} failed before any change, though the spec still asks for that, and "
            f"you have edited {listed(edited)}. Put what you meant in the spec and update again, "
            "or resume with --approve to let the engineers make those tests pass."
        )
