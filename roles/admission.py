"""Red first: a new test must be able to fail before its passing can prove anything."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from greensand.roles.context import Context
from greensand.roles.documents.tests import (
    Purpose,
    Rejection,
    TestCase,
    TestsAdmitted,
    cited,
    is_for_the_exam,
)
from greensand.roles.languages.base import Flaw
from greensand.roles.ports import Unusable
from greensand.sandbox.errors import PackageError
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.results import CheckReport


@dataclass(frozen=True)
class Rules:
    red_first: bool = True
    hold_back: bool = True
    project: Mapping[str, str | bytes] = field(default_factory=dict)
    """The project as it was. New tests run against it, with stubs for what it lacks."""
    folder: str = "tests"
    prefix: str = ""
    """Starts the names of new files."""
    taken: frozenset[str] = frozenset()
    """File names that other tests have. Test runners mix up two of one name."""


def vet(context: Context, source: str, path: str, wanted: Collection[str], rules: Rules) -> str:
    """What can be seen without running it. Returns the file with forgotten imports added."""
    language, design = context.language, context.state.plan.design
    source = language.test_rules.vet(source, path, design, strict=rules.red_first)
    names = map(language.test_files.name_of, language.test_files.ids_in(source, path))
    if not any(set(cited(name)) & set(wanted) for name in names):
        raise Unusable(
            "No test is named after a requirement. "
            f"Write {language.test_rules.naming(min(wanted))}."
        )
    return source


async def admit(
    context: Context, files: Mapping[str, str], purpose: Purpose, rules: Rules
) -> TestsAdmitted:
    """The sound tests of these files, with the files that support them."""
    plan, language = context.state.plan, context.language
    reader, report = language.test_files, None
    if rules.red_first:
        try:
            report = await _run_on_stubs(context, files, rules)
        except PackageError as error:
            return nothing(purpose, str(error))
        files = {**files, **report.tidied}
    kept = {path: text for path, text in files.items() if not language.paths.is_collected(path)}
    cases, rejections = list[TestCase](), list[Rejection]()
    known = {
        mark: test
        for path, text in (context.state.tests.files.items() if context.by_criterion else ())
        for test, mark in reader.fingerprints(text, path).items()
    }
    for path in sorted(files.keys() - kept):
        source, flaws = files[path], dict[str, Flaw]()
        if report:
            flaws = language.test_rules.flaws(
                source,
                path,
                report,
                plan.design,
                plan.requirements.requirements,
                context.existing,
                by_reading=not context.by_criterion,
            )
        tests = reader.ids_in(source, path)
        for test, mark in reader.fingerprints(source, path).items() if context.by_criterion else ():
            if (first := known.setdefault(mark, test)) != test:
                flaws[test] = Flaw(f"it repeats {reader.name_of(first)}")
        judged = [_judge(context, test, source, flaws.get(test, Flaw()), purpose) for test in tests]
        rejections += [rejection for _, rejection in judged if rejection]
        if sound := [case for case, _ in judged if case]:
            kept[path] = reader.without(source, path, set(tests) - {case.id for case in sound})
            cases += sound
    if rules.hold_back:
        cases = _hold_back(cases, purpose)
        cases = (
            [_examined(context, case, kept) for case in cases] if context.by_criterion else cases
        )
    return TestsAdmitted(
        purpose=purpose, files=kept, cases=tuple(cases), rejections=tuple(rejections)
    )


def _judge(
    context: Context, test: str, source: str, flaw: Flaw, purpose: Purpose
) -> tuple[TestCase | None, Rejection | None]:
    known = {requirement.id for requirement in context.state.plan.requirements.requirements}
    name, (broken, idle) = context.language.test_files.name_of(test), flaw
    ids = tuple(requirement for requirement in cited(name) if requirement in known)
    if not ids and purpose != "first":
        broken = "it names no requirement"
    elif _was_ruled_wrong(context, test, source):
        broken = "it repeats a test that was ruled wrong"
    text = f"{name} was refused: {broken}." if broken else f"{name} proves nothing: {idle}."
    return (
        None if broken else TestCase(id=test, requirements=ids, proves=bool(ids) and not idle),
        Rejection(text=text, requirements=cited(name), broken=bool(broken))
        if any(flaw) or broken
        else None,
    )


def nothing(purpose: Purpose, why: str = "") -> TestsAdmitted:
    rejections = (Rejection(text=why),) if why else ()
    return TestsAdmitted(purpose=purpose, files={}, cases=(), rejections=rejections)


def on_stubs(
    context: Context, files: Mapping[str, str], rules: Rules
) -> tuple[dict[str, str | bytes], CheckOptions]:
    """The project in which new tests run, and the job for it."""
    language, plan, tests = context.language, context.state.plan, context.state.tests
    stubs = language.test_rules.stubs(plan.design, context.existing)
    screened = language.packages.of_files(
        {**tests.files, **files},
        plan.design,
        spec=plan.own_words,
        added=[*plan.design.optional_packages, *tests.added_packages],
        declared=tests.packages,
        allowed=context.leave.allowed,
        existing=context.existing,
        given=tests.given,
    )
    packages = context.leave.require(screened).accepted
    if not rules.project:
        stubs |= language.layout.packaging(plan.design, plan.spec, stubs, (), ())
    project = {**rules.project, **stubs, **plan.spec.placed(), **tests.files, **files}
    return project, context.options(packages=packages)


async def _run_on_stubs(context: Context, files: Mapping[str, str], rules: Rules) -> CheckReport:
    project, options = on_stubs(context, files, rules)
    tests = tuple(sorted(filter(context.language.paths.is_collected, files)))
    how = {"select": tests, "tidy": tests, "coverage": False, "strict": True}
    return await context.runner.check(project, options.model_copy(update=how))


def _was_ruled_wrong(context: Context, test: str, source: str) -> bool:
    """Such a test does not come back under another name."""
    state, language = context.state, context.language
    wrong = [
        dispute.test_source
        for dispute in state.loop.disputes
        if dispute.test in state.tests.withdrawn and dispute.origin == "qa"
    ]
    return bool(wrong) and language.test_rules.repeats(
        language.test_files.excerpt(source, test), wrong
    )


def _hold_back(cases: list[TestCase], purpose: Purpose) -> list[TestCase]:
    """The second and fifth test of each requirement, so that each keeps a visible one."""
    if purpose == "fresh":
        return [case.model_copy(update={"held_back": True}) for case in cases]
    if purpose != "first":
        return cases
    by_requirement: dict[str, list[str]] = {}
    for case in cases:
        if case.proves:
            by_requirement.setdefault(case.requirements[0], []).append(case.id)
    held = {test for tests in by_requirement.values() for test in tests[1:5:3]}
    return [case.model_copy(update={"held_back": case.id in held}) for case in cases]


def _examined(context: Context, case: TestCase, files: Mapping[str, str]) -> TestCase:
    """What QA wrote for the exam is held back too, and so are a visible test's later values."""
    reader = context.language.test_files
    if case.held_back or is_for_the_exam(reader.name_of(case.id)):
        return case.model_copy(update={"held_back": True})
    spare = reader.has_spare_values(files[reader.file_of(case.id)], case.id)
    return case.model_copy(update={"values_held_back": spare})
