"""One engineer's moves, of which the baselines and the graphs are made."""

from dataclasses import dataclass, replace
from pathlib import Path

from greensand.evals.running.attempt import Attempt, Solution
from greensand.evals.running.templates import prompt
from greensand.evals.suites.files import TextFiles
from greensand.evals.suites.python.visible import EXAMPLE_TESTS, with_examples
from greensand.orchestrator.inputs.spec import parse_spec
from greensand.orchestrator.runtime.errors import BudgetExhausted
from greensand.roles.languages.base import Language
from greensand.roles.languages.choice import choose_language
from greensand.roles.ports import NoUsableReply, Request, Turn, Unusable
from greensand.roles.prompting import terms_of
from greensand.roles.replies.code import parse_changes
from greensand.sandbox.options import CheckOptions

_FIX_TEMPERATURE = 0.8
_FAILURES_SHOWN = 5


@dataclass(frozen=True)
class TestedCode:
    files: TextFiles
    failures: list[str]
    rank: tuple[int, int]
    """Lower is better. The spec's examples outrank the engineer's own tests."""
    tested: bool = False


@dataclass(frozen=True)
class Coder:
    attempt: Attempt
    prefix: str = ""
    """Of its steps' names."""
    advice: str = ""
    """It follows the spec in each prompt."""
    warmth: float = 0
    """Its temperature, where that is above the attempt's."""

    @property
    def language(self) -> Language:
        return choose_language(self.attempt.task.language)

    @property
    def own_path(self) -> str:
        return self.language.paths.test_path("tests", "own")

    @property
    def only_path(self) -> str | None:
        paths = self.attempt.task.paths
        return paths[0] if len(paths) == 1 else None

    async def write(self, retries: int | None = None) -> dict[str, str]:
        request = self.request("write", path=self.only_path, packages=self.attempt.task.packages)

        def parse(text: str) -> dict[str, str]:
            if files := self.changes(text, {}):
                return files
            raise Unusable("The reply holds no code block.")

        return await self.attempt.model().ask(replace(request, retries=retries), parse)

    async def mend(self, files: TextFiles, most: int) -> Solution:
        """Fix until the spec's examples and the engineer's own tests pass. Gives the best seen."""
        attempt = self.attempt
        best, rounds, error = TestedCode(files, ["Not checked."], (2**30, 0)), 0, None
        # A small model's tests are wrong too often to be worth more than the examples alone.
        examples_suffice = attempt.model().small and parse_spec(attempt.task.spec).examples
        try:
            if not (examples_suffice or self.own_path in files):
                files = {**files, **await self._own_tests(files)}
            seen = [current := await self.check(files)]
            best = current
            while current.failures and rounds < most:
                stuck = [version.failures for version in seen].count(current.failures) > 1
                changes = await self._fix(current, rounds + 1, stuck)
                rounds += 1
                if changes:
                    current = await self.check({**current.files, **changes})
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

    async def _own_tests(self, files: TextFiles) -> TextFiles:
        language, path = self.language, self.own_path

        def parse(text: str) -> TextFiles:
            tests = parse_changes(text, {}, language.syntax, default_path=path).get(path, "")
            if not language.test_files.holds_tests(tests):
                raise Unusable(f"The reply holds no {path} with a test function.")
            return {path: tests}

        try:
            request = self.request("test", files=files, path=path, terms=terms_of(language))
            return await self.attempt.model().ask(request, parse)
        except NoUsableReply:
            return {}

    async def _fix(self, version: TestedCode, number: int, stuck: bool) -> TextFiles:
        # The same prompt at a low temperature would only bring the same reply.
        request = (replace(self, warmth=_FIX_TEMPERATURE) if stuck else self).request(
            "fix",
            f"/{number}",
            files=version.files,
            failures="\n\n".join(version.failures[:_FAILURES_SHOWN]),
            path=None if self.own_path in version.files else self.only_path,
        )
        return await self.attempt.model().ask(
            request, lambda text: self.changes(text, version.files)
        )

    async def check(self, files: TextFiles) -> TestedCode:
        task, settings = self.attempt.task, self.attempt.settings
        options = CheckOptions(
            timeout=settings.check_timeout,
            test_timeout=settings.test_timeout,
            packages=task.packages,
            toolchain=self.language.toolchain,
            coverage=False,
        )
        report = await self.attempt.sandbox.check(with_examples(task, files), options)
        failed = [test for test in report.tests if test.failed]
        failures = [f"{f.path}:{f.line}: {f.message}" for f in report.lint if f.defect]
        failures += [f"{test.id}: {test.exception}: {test.message[:800]}" for test in failed]
        if report.tests and report.incomplete:
            failures.append(report.incomplete)
        rank = sum(test.id.startswith(EXAMPLE_TESTS) for test in failed), len(failures)
        return TestedCode(files, failures, rank, report.counts.passed > 0)

    def changes(self, text: str, current: TextFiles) -> dict[str, str]:
        paths = self.language.paths
        changes = parse_changes(text, current, self.language.syntax, default_path=self.only_path)
        judging = {name for name in changes if paths.is_test(name) or paths.off_limits(name)}
        return {
            name: new for name, new in changes.items() if name in current or name not in judging
        }

    def request(self, template: str, suffix: str = "", **values: object) -> Request:
        attempt = self.attempt
        spec = f"{attempt.task.spec.strip()}\n\n{self.advice}".strip()
        text = prompt(Path(__file__).with_name("prompts"), template, spec=spec, **values)
        told = attempt.settings.team.instructions.get("engineer", "").strip()
        # A small model that starts to repeat itself goes on until its allowance ends.
        short = attempt.model().small and self.only_path
        return Request(
            f"{self.prefix}{template}{suffix}",
            (*[Turn("system", told)] * bool(told), Turn("user", text)),
            wants=2000 if short else 16_000,
            temperature=max(attempt.temperature, self.warmth),
        )
