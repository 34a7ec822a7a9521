"""QA's checks of a version: the visible tests, then all, then the project as delivered."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.stages.judging import contracts
from greensand.orchestrator.stages.judging.verdict import judge
from greensand.orchestrator.stages.participants import ORCHESTRATOR, note
from greensand.orchestrator.stages.project import Project
from greensand.roles import qa
from greensand.roles.context import options_for
from greensand.roles.documents.source import Locked, SourceChanged
from greensand.roles.documents.tests import TestsRevealed, TestsTidied
from greensand.roles.documents.verdicts import Checked, Verdict
from greensand.roles.state import Source, State
from greensand.sandbox.errors import PackageError
from greensand.sandbox.options import Aim, CheckOptions
from greensand.sandbox.results import CheckReport
from greensand.sandbox.runner import Runner

Scope = Literal["visible", "all", "final"]


@dataclass(frozen=True)
class Checker:
    project: Project
    pool: Pool[State]
    runner: Runner
    settings: Settings
    waived: frozenset[str] = frozenset()
    """Gates that the workflow has no use for, or judges in its own way."""

    @property
    def state(self) -> State:
        return self.pool.state

    def waiving(self, *gates: str) -> "Checker":
        return replace(self, waived=self.waived.union(gates))

    async def verify(self) -> Checked:
        """The first check that fails, or else the last. A failing held-back test is revealed."""
        for scope in self.scopes():
            checked = await self.check(scope)
            failing = [test for failure in checked.verdict.failures for test in failure.tests]
            if revealed := tuple(test for test in self.state.tests.unseen if test in failing):
                self.pool.publish(
                    qa.PARTICIPANT, f"qa/reveal/{checked.suite}", TestsRevealed(tests=revealed)
                )
                return await self.verify()
            if not checked.verdict.green:
                break
        return checked

    def scopes(self) -> list[Scope]:
        tests = self.state.tests
        partly = tests.unseen and len(tests.held_back) < len(tests.cases)
        first: list[Scope] = ["visible"] if partly else []
        last: list[Scope] = ["final"] if self.settings.safeguards.final_run else []
        return [*first, "all", *last]

    def recorded(self, scope: Scope, version: str) -> Checked | None:
        wanted, excused = (scope, version, self.state.suite), self.settings.excused_responses
        return next(
            (
                c
                for c in reversed(self.state.loop.checks)
                if (c.scope, c.version, c.suite) == wanted
                and not any(contracts.is_excused(it.label, excused) for it in c.verdict.unseen)
            ),
            None,
        )

    async def check(self, scope: Scope, source: Source | None = None) -> Checked:
        """Check the current source, or an earlier version, unless the journal has that check."""
        state = self.state
        current = source is None
        source = source or state.source.current
        if earlier := self.recorded(scope, source.version):
            return earlier
        report = await self.try_out(scope, source, tidy=current and scope != "final")
        step = f"qa/check/{len(state.loop.checks) + 1}"
        if tidied := {path: text for path, text in report.tidied.items() if path in source.files}:
            source = source.changed(tidied)
            change = SourceChanged(files=tidied, cause="tidied", round=len(state.loop.rounds))
            self.pool.publish(ORCHESTRATOR, f"{step}/{source.version}", change)
        if tests := {
            path: text for path, text in report.tidied.items() if path in state.tests.files
        }:
            self.pool.publish(qa.PARTICIPANT, step, TestsTidied(files=tests))
        if scope == "final" and (probed := self.recorded("all", source.version)):
            report = report.model_copy(update={"mutants": probed.report.mutants})
        for warning in report.warnings:
            note(self.pool, warning)
        checked = Checked(
            round=len(state.loop.rounds),
            scope=scope,
            version=source.version,
            suite=state.suite,
            report=report.model_copy(update={"tidied": {}, "traffic": None}),
            verdict=self._judge(source, report, whole=scope != "visible"),
        )
        if scope == "all" and current and not checked.verdict.failures:
            await self._lock(step)
        self.pool.publish(qa.PARTICIPANT, step, checked)
        return checked

    async def _lock(self, step: str) -> None:
        """Before the final check, so that it sees the lock file that is delivered."""
        source, start = self.state.source, self.project.start
        if not (start.language.has_lock and (source.files or start.gets_packaged)):
            return
        files, lock = self.project.files(held_back=True), {}
        try:
            lock = await self.runner.lock(files, await self.options(source.current, quietly=True))
        except PackageError as error:
            note(self.pool, f"The lock file could not be brought up to date: {error}")
        if (lock := lock and self.project.locked(files, lock)) != source.lock:
            self.pool.publish(ORCHESTRATOR, step, Locked(version=source.version, files=lock))

    def _judge(self, source: Source, report: CheckReport, *, whole: bool) -> Verdict:
        gates, excused = self.settings.gates, self.settings.excused_responses
        return judge(
            self.project,
            source.files,
            report,
            gates,
            whole=whole,
            waived=self.waived,
            excused=excused,
        )

    async def try_out(self, scope: Scope, source: Source, *, tidy: bool) -> CheckReport:
        state, settings = self.state, self.settings
        project, start = self.project, self.project.start
        is_code, is_product = project.language.syntax.is_code, project.language.paths.is_product
        whole = scope != "visible"
        files = project.files(held_back=whole, source=source, own_tests=False)
        if scope == "final":
            files = {
                p: c for p, c in project.with_documents().items() if not p.startswith(".greensand/")
            }
        # An existing project's files keep their style too.
        ours = [
            *(source.files.keys() - state.source.hand_made - start.files.keys()),
            *(state.tests.files.keys() - start.files.keys() if whole else ()),
        ]
        judged = start.judged(source.files)
        measured = {p: text for p, text in judged.items() if is_product(p) and p in files}
        probe = settings.safeguards.mutants or (20 if settings.gates.mutation else 0)
        options = await self.options(
            source,
            coverage=whole,
            source=tuple(measured),
            lines=start.changed_lines(measured),
            tidy=tuple(sorted(p for p in ours if is_code(p) and p in files)) if tidy else (),
            strict=True,
            guard_equality=settings.safeguards.equality,
            reruns=2 if settings.safeguards.flaky and scope == self.scopes()[-1] else 0,
            mutants=probe if scope == "all" else 0,
            smoke=self._smoke(source) if scope == "final" else None,
            select=self._selection(files),
            screenshots=scope == self.scopes()[-1],
            traffic=bool(contracts.binding(state.plan)),
        )
        return await self.runner.check(project.for_checks(files, source), options)

    async def plant(self, aims: tuple[Aim, ...]) -> CheckReport:
        """In all of the project's code, as a criterion may rest on lines that did not change."""
        project, source = self.project, self.state.source.current
        files = project.files(held_back=True, own_tests=False)
        options = await self.options(
            source,
            lint=False,
            coverage=False,
            source=tuple(filter(project.language.paths.is_product, files)),
            strict=True,
            guard_equality=self.settings.safeguards.equality,
            select=tuple(dict.fromkeys(test for aim in aims for test in aim.tests)),
            aims=aims,
        )
        return await self.runner.check(project.for_checks(files, source), options)

    async def try_environment(self) -> None:
        """A version or a service that cannot be had stops the run before any code is paid for."""
        if said := contracts.warning(self.state.plan, self.settings.excused_responses):
            note(self.pool, said)
        options = options_for(self.settings.base_options, self.state.plan.design, coverage=False)
        if (options.oldest or options.services) and not self.state.source.files:
            await self.runner.check({}, options)

    async def preview(self) -> Verdict:
        """What an engineer may learn at any time. It is no part of the run's verdict."""
        source, settings = self.state.source.current, self.settings
        files = self.project.files(held_back=False)
        options = await self.options(
            source,
            quietly=True,
            traffic=bool(contracts.binding(self.state.plan)),
            coverage=False,
            strict=True,
            guard_equality=settings.safeguards.equality,
            smoke=self._smoke(source) if settings.safeguards.final_run else None,
            select=self._selection(files),
        )
        report = await self.runner.check(self.project.for_checks(files, source), options)
        return self._judge(source, report, whole=False)

    async def options(
        self, source: Source, /, *, quietly: bool = False, **fields: Any
    ) -> CheckOptions:
        """`quietly` is for work in progress, whose imports are no news for the user."""
        packages, design = await self._installable(source, quietly), self.state.plan.design
        return options_for(self.settings.base_options, design, packages=packages, **fields)

    def _smoke(self, source: Source) -> tuple[str, ...] | None:
        start, smoke = self.project.start, self.project.language.layout.smoke
        files = start.source(source.files, source.removed)
        return smoke(self.state.plan.design, files) if start.gets_packaged else None

    def _selection(self, files: Collection[str]) -> tuple[str, ...]:
        """A project's own settings may not reach the folder of the new tests, so all are named."""
        tests, language = self.state.tests, self.project.language
        if tests.baseline is None:
            return ()
        old = [language.test_files.file_of(test.id) for test in tests.baseline.report.tests]
        old = [path for path in old if path in files or path not in self.project.start.files]
        own = filter(self.project.is_own_test, self.state.source.files)
        new = [
            path
            for path in [*tests.files, *tests.given, *self.project.example_file(), *own]
            if path in files
        ]
        return tuple(dict.fromkeys([*old, *filter(language.paths.is_collected, new)]))

    async def _installable(self, source: Source, quietly: bool) -> tuple[str, ...]:
        screened = self.project.leave.require(self.project.packages(source))
        packages, problems = screened.accepted, screened.refusals
        try:
            await self.runner.prepare(packages, self.project.language.toolchain)
        except PackageError as error:  # The import then fails, and an engineer hears of it.
            problems.append(f"Packages that the code imports were not installed: {error}")
            packages = (*self.state.tests.packages, *self.state.plan.design.packages)
        for problem in () if quietly else problems:
            note(self.pool, problem)
        return packages
