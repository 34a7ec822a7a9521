"""Runs the hidden tests."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from contextlib import aclosing
from itertools import groupby, islice

from greensand.evals.results.records import Grade, SampleOutcome
from greensand.evals.suites.files import TextFiles, as_bytes
from greensand.evals.suites.python.hidden import Script, source_of
from greensand.evals.suites.samples import Sample
from greensand.evals.suites.tasks import EvalTask
from greensand.roles.languages.choice import choose_language
from greensand.sandbox import CheckOptions, CheckReport, PackageError, ProjectError, Sandbox
from greensand.sandbox.results import ProgramResult

_PROJECTS_AT_ONCE = 16
_STARVED = 9  # Near ten times its limit, the sandbox ends a program that never got its share.
_OUTCOMES: dict[str, SampleOutcome] = {"passed": "passed", "timeout": "timeout"}


async def grade(
    samples: Iterable[Sample], sandbox: Sandbox, *, isolate: bool = False
) -> AsyncGenerator[tuple[Sample, Grade], None]:
    """Verdicts as they come. Samples are drawn only as they are needed."""
    for (kind, packages, timeout), alike in groupby(
        samples, lambda s: (type(s.task.hidden), *_batch_of(s.task))
    ):
        if kind is Script:
            verdicts = _scripts(alike, sandbox, packages, timeout, isolate)
        else:
            verdicts = _projects(alike, sandbox)
        async with aclosing(verdicts):
            async for graded in verdicts:
                yield graded


async def find_faults(
    tasks: Sequence[EvalTask], sandbox: Sandbox, *, empty: bool = True
) -> AsyncGenerator[tuple[str, str], None]:
    """Each task's id, with the reason why it cannot judge a solution, or an empty string."""
    for task in tasks:
        if not task.has_tests:
            yield task.id, ""
    tasks = [task for task in tasks if task.has_tests]
    probes = [Sample(task, 0, task.reference, whole=True) for task in tasks if task.reference]
    probes += [Sample(task, 1, task.empty) for task in tasks if empty]
    left = Counter(probe.task.id for probe in probes)
    faults: dict[str, str] = {}
    async with aclosing(grade(sorted(probes, key=lambda p: p.task.id), sandbox)) as verdicts:
        async for probe, (outcome, detail, *_) in verdicts:
            name = probe.task.id
            if outcome == "task_fault":
                faults[name] = detail
            elif probe.index == 0 and outcome != "passed":
                faults[name] = "Its reference fails: " + detail.rpartition("\n")[2]
            elif probe.index == 1 and outcome == "passed":
                faults[name] = "An empty solution passes it."
            left[name] -= 1
            if not left[name]:
                yield name, faults.get(name, "")


def _batch_of(task: EvalTask) -> tuple[tuple[str, ...], float]:
    return (task.packages, task.timeout) if isinstance(task.hidden, Script) else ((), 0)


async def _scripts(
    samples: Iterable[Sample],
    sandbox: Sandbox,
    packages: tuple[str, ...],
    timeout: float,
    isolate: bool,
) -> AsyncGenerator[tuple[Sample, Grade], None]:
    def run(programs: Iterable[str]) -> AsyncGenerator[ProgramResult, None]:
        return sandbox.run_programs(programs, timeout=timeout, packages=packages, isolate=isolate)

    def programs() -> Iterator[str]:
        for index, sample in enumerate(samples):
            under_way[index] = sample, time.monotonic()
            yield _program(sample)

    under_way: dict[int, tuple[Sample, float]] = {}
    starved = []
    async with aclosing(run(programs())) as results:
        async for result in results:
            sample, started = under_way.pop(result.index)
            if result.outcome == "timeout" and time.monotonic() - started > _STARVED * timeout:
                starved.append(sample)
            else:
                yield sample, _verdict(result)
    for sample in starved:  # Once more, with no other sample beside it.
        [result] = [result async for result in run([_program(sample)])]
        yield sample, _verdict(result)


def _verdict(result: ProgramResult) -> Grade:
    return Grade(_OUTCOMES.get(result.outcome, "failed"), result.detail[-1000:].strip())


def _program(sample: Sample) -> str:
    task = sample.task
    assert isinstance(task.hidden, Script)
    return task.hidden.program(source_of(sample.files, task.reference or ()), whole=sample.whole)


async def _projects(
    samples: Iterator[Sample], sandbox: Sandbox
) -> AsyncGenerator[tuple[Sample, Grade], None]:
    running: dict[asyncio.Task[Grade], Sample] = {}
    try:
        while True:
            for sample in islice(samples, _PROJECTS_AT_ONCE - len(running)):
                running[asyncio.create_task(_project(sample, sandbox))] = sample
            if not running:
                return
            ended, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for future in ended:
                yield running.pop(future), future.result()
    finally:
        for future in running:
            future.cancel()
        await asyncio.gather(*running, return_exceptions=True)


async def _project(sample: Sample, sandbox: Sandbox) -> Grade:
    task = sample.task
    try:
        report = reference = await _check(task, sample.files, sandbox)
        # Code can make tests skip, or hide them behind a failed import. The reference shows all.
        if task.reference and (report.counts.errors or _skipped(report) or report.incomplete):
            reference = await _check(task, task.reference, sandbox)
    except PackageError as error:
        return Grade("task_fault", f"Its packages cannot be installed: {error}")
    except ProjectError as error:
        return Grade("failed", str(error))
    assert not isinstance(task.hidden, Script)
    excused = _skipped(reference) if task.reference else set()
    total = max(len(reference.tests) - len(excused), task.hidden.expected, report.counts.passed)
    return Grade(*_judge(report, excused), report.counts.passed, total)


async def count_tests(task: EvalTask, sandbox: Sandbox) -> int:
    """How many hidden tests a sample with no solution has failed."""
    if isinstance(task.hidden, Script):
        return 0
    if task.hidden.expected or not task.reference:
        return task.hidden.expected
    return (await _project(Sample(task, 0, task.reference), sandbox)).tests


def _judge(report: CheckReport, excused: set[str]) -> tuple[SampleOutcome, str]:
    if bad := [test for test in report.tests if test.failed]:
        late = [test for test in bad if test.exception == "time limit"]
        first = (late or bad)[0]
        cause = f"{first.exception}: " + first.message.strip().partition("\n")[0]
        detail = f"{len(bad)} of {len(report.tests)} tests, such as {first.id}: {cause}"
        return "timeout" if late else "failed", detail
    if report.incomplete or not report.counts.passed:
        late_start = "stopped after" in report.incomplete
        return "timeout" if late_start else "failed", report.incomplete or "No test passed."
    if skipped := _skipped(report) - excused:
        return "failed", f"{min(skipped)} was skipped."
    return "passed", ""


async def _check(task: EvalTask, files: TextFiles, sandbox: Sandbox) -> CheckReport:
    hidden = task.hidden
    assert not isinstance(hidden, Script)
    source, further = hidden.admitted(files, task.reference or ())
    project = {**source, **hidden.files}
    options = CheckOptions(
        # Only the limit on one test is blind to a busy machine, so the whole run's is generous.
        test_timeout=task.timeout,
        timeout=max(120, 5 * task.timeout) * len(hidden.select),
        packages=tuple(dict.fromkeys((*task.packages, *further))),
        toolchain=choose_language(task.brief.language).toolchain,
        select=hidden.select,
        lint=False,
        coverage=False,
        guard_equality=True,
    )
    return await sandbox.check({path: as_bytes(text) for path, text in project.items()}, options)


def _skipped(report: CheckReport) -> set[str]:
    return {test.id for test in report.tests if test.outcome in ("skipped", "xfailed")}
