"""What the team is measured against: one call, and one engineer with feedback."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import jinja2

from greensand.evals.running.attempt import Attempt, Solution
from greensand.evals.suites.files import TextFiles
from greensand.evals.suites.python.visible import EXAMPLE_TESTS, with_examples
from greensand.orchestrator.inputs.spec import parse_spec
from greensand.orchestrator.runtime.errors import BudgetExhausted
from greensand.roles.languages.base import Language
from greensand.roles.languages.choice import choose_language
from greensand.roles.markdown import fenced
from greensand.roles.ports import NoUsableReply, Request, Turn, Unusable
from greensand.roles.prompting import terms_of
from greensand.roles.replies.code import parse_changes
from greensand.sandbox.options import CheckOptions

_FIX_TEMPERATURE = 0.8
_FAILURES_SHOWN = 5


@dataclass(frozen=True)
class _Version:
    files: TextFiles
    failures: list[str]
    rank: tuple[int, int]
    """Lower is better. The spec's examples outrank the engineer's own tests."""
    tested: bool = False


async def solo(attempt: Attempt) -> Solution:
    """One call. An unusable reply is not asked for again."""
    async with _language(attempt).parsing(attempt.settings.sandbox):
        return Solution(files=await _write(attempt, retries=0))


async def loop(attempt: Attempt) -> Solution:
    """`solo`'s call, then fixes until the spec's examples and the engineer's own tests pass."""
    async with _language(attempt).parsing(attempt.settings.sandbox):
        return await _loop(attempt)


def _language(attempt: Attempt) -> Language:
    return choose_language(attempt.task.language)


def _own_path(attempt: Attempt) -> str:
    return _language(attempt).paths.test_path("tests", "own")


async def _loop(attempt: Attempt) -> Solution:
    files = await _write(attempt, retries=None)
    best, rounds, error = _Version(files, ["Not checked."], (2**30, 0)), 0, None
    try:
        # A small model's tests are wrong too often to be worth more than the examples alone.
        if not (attempt.model().small and parse_spec(attempt.task.spec).examples):
            files |= await _own_tests(attempt, files)
        seen = [current := await _check(attempt, files)]
        best = current
        while current.failures and rounds < attempt.settings.max_rounds:
            stuck = [version.failures for version in seen].count(current.failures) > 1
            changes = await _fix(attempt, current, rounds + 1, stuck)
            rounds += 1
            if changes:
                current = await _check(attempt, {**current.files, **changes})
            seen.append(current)
            best = min(best, current, key=lambda version: version.rank)
    except (BudgetExhausted, NoUsableReply) as stop:
        error = stop
    return Solution(
        files=dict(best.files),
        green=best.tested and not best.failures,
        rounds=rounds,
        stopped=str(error or ("The fix rounds are used up." if best.failures else "")),
        exhausted=error.limit if isinstance(error, BudgetExhausted) else None,
    )


async def _write(attempt: Attempt, retries: int | None) -> dict[str, str]:
    path = _only_path(attempt)
    request = _request(attempt, "write", path=path, packages=attempt.task.packages)

    def parse(text: str) -> dict[str, str]:
        if files := _changes(attempt, text, {}, path):
            return files
        raise Unusable("The reply holds no code block.")

    return await attempt.model().ask(replace(request, retries=retries), parse)


async def _own_tests(attempt: Attempt, files: TextFiles) -> TextFiles:
    language, path = _language(attempt), _own_path(attempt)

    def parse(text: str) -> TextFiles:
        tests = parse_changes(text, {}, language.syntax, default_path=path).get(path, "")
        if not language.test_files.holds_tests(tests):
            raise Unusable(f"The reply holds no {path} with a test function.")
        return {path: tests}

    try:
        request = _request(attempt, "test", files=files, path=path, terms=terms_of(language))
        return await attempt.model().ask(request, parse)
    except NoUsableReply:
        return {}


async def _fix(attempt: Attempt, version: _Version, number: int, stuck: bool) -> TextFiles:
    path = _only_path(attempt)
    request = _request(
        attempt,
        "fix",
        files=version.files,
        failures="\n\n".join(version.failures[:_FAILURES_SHOWN]),
        path=None if _own_path(attempt) in version.files else path,
    )
    # The same prompt at a low temperature would only bring the same reply.
    temperature = max(attempt.temperature, _FIX_TEMPERATURE if stuck else 0)
    request = replace(request, step=f"fix/{number}", temperature=temperature)
    return await attempt.model().ask(
        request, lambda text: _changes(attempt, text, version.files, path)
    )


async def _check(attempt: Attempt, files: TextFiles) -> _Version:
    task, settings = attempt.task, attempt.settings
    options = CheckOptions(
        timeout=settings.check_timeout,
        test_timeout=settings.test_timeout,
        packages=task.packages,
        toolchain=_language(attempt).toolchain,
        coverage=False,
    )
    report = await attempt.sandbox.check(with_examples(task, files), options)
    failed = [test for test in report.tests if test.failed]
    failures = [f"{f.path}:{f.line}: {f.message}" for f in report.lint if f.defect]
    failures += [f"{test.id}: {test.exception}: {test.message[:800]}" for test in failed]
    if report.tests and report.incomplete:
        failures.append(report.incomplete)
    wrong_examples = sum(test.id.startswith(EXAMPLE_TESTS) for test in failed)
    return _Version(files, failures, (wrong_examples, len(failures)), report.counts.passed > 0)


def _changes(attempt: Attempt, text: str, current: TextFiles, path: str | None) -> dict[str, str]:
    changes = parse_changes(text, current, _language(attempt).syntax, default_path=path)
    paths = _language(attempt).paths
    judging = {name for name in changes if paths.is_test(name) or paths.off_limits(name)}
    return {name: new for name, new in changes.items() if name in current or name not in judging}


def _only_path(attempt: Attempt) -> str | None:
    return attempt.task.paths[0] if len(attempt.task.paths) == 1 else None


def _request(attempt: Attempt, step: str, **values: object) -> Request:
    text = _templates().get_template(f"{step}.md").render(spec=attempt.task.spec.strip(), **values)
    # A small model that starts to repeat itself goes on until its allowance ends.
    short = attempt.model().small and _only_path(attempt)
    turns = (Turn("user", text.strip()),)
    return Request(step, turns, wants=2000 if short else 16_000, temperature=attempt.temperature)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("prompts")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["fenced"] = fenced
    return environment
