"""What the tools answer: structured, worst first, and short enough for a model to act on."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import SerializerFunctionWrapHandler, model_serializer

from greensand.orchestrator import Entry, Result, Root, RunState
from greensand.orchestrator.detached.watching import Phase
from greensand.orchestrator.reports import wording
from greensand.orchestrator.reports.narration import words
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.stages.delivery.workspace import STATE
from greensand.orchestrator.stages.result import Breach, CheckResult, Status, TracedCriterion
from greensand.roles.documents.questions import Question
from greensand.roles.markdown import clip
from greensand.roles.message import Record
from greensand.sandbox.results import ShellResult

T = TypeVar("T")
_MOST = 8


class Terse(Record):
    @model_serializer(mode="wrap")
    def _without_blanks(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With a return type, pydantic would publish that in place of the fields' schema.
        return {name: it for name, it in dump(self).items() if it not in (None, "", [], (), {})}


class UnmetCriterion(Terse):
    id: str
    text: str = ""
    spec: str = ""
    test: str = ""
    expected: str = ""
    got: str = ""
    why: str = ""
    test_source: str = ""


class FailureCause(Terse):
    cause: str = ""
    tests: list[str] = []
    path: str = ""
    detail: str = ""


class VerdictReply(Terse):
    status: Status
    summary: str = ""
    failed_criteria: list[UnmetCriterion] = []
    failures: list[FailureCause] = []
    unproved_criteria: list[UnmetCriterion] = []
    measures: dict[str, str] = {}
    lint: list[str] = []
    uncaught_faults: list[str] = []
    assumptions: list[str] = []
    notes: list[str] = []
    left_out: dict[str, int] = {}
    """How many more each list would have."""


class CommandReply(Terse):
    exit_code: int | None = None
    """Absent if a limit ended it."""
    output: str = ""
    limit: str = ""
    notes: list[str] = []


class LaunchReply(Terse):
    run: str
    """The run's id, which is its folder."""
    next: str
    notes: list[str] = []


class RunReply(Terse):
    run: str
    workflow: str = ""
    phase: Phase
    refused: str = ""
    """Why the last start or resume did nothing."""
    next: str = ""
    questions: list[Question] = []
    packages: list[str] = []
    result: VerdictReply | None = None
    files: dict[str, str] = {}
    progress: list[str] = []
    entries: int
    """It grows with each event."""
    spent: str
    other_runs: dict[str, Phase] = {}


def short(text: str, most: int = 400) -> str:
    return clip(wording.printable(redact(text)), most)


def of_verdict(result: CheckResult) -> VerdictReply:
    left_out: dict[str, int] = {}

    def few(name: str, items: Sequence[T]) -> Sequence[T]:
        left_out.update({name: len(items) - _MOST} if len(items) > _MOST else {})
        return items[:_MOST]

    run = result if isinstance(result, Result) else Result(status=result.status, reason="")
    failed, unproved = (
        [criterion for criterion in run.criteria if criterion.state == state and result.tests]
        for state in ("failed", "unproved")
    )
    shown = {criterion.breach.test for criterion in failed[:_MOST] if criterion.breach}
    failures = [f for f in result.failures if not (f.tests and shown.issuperset(f.tests))]
    lint = sorted(result.lint, key=lambda finding: not finding.defect)
    missed = [m for m in (result.report and result.report.mutants) or () if not m.killed]
    return VerdictReply(
        status=result.status,
        summary=short(". ".join(filter(None, [wording.proved(result), result.reason])), 1500),
        failed_criteria=[_unmet(it) for it in few("failed_criteria", failed)],
        failures=[
            FailureCause(
                cause=short(it.summary),
                tests=[short(test, 200) for test in it.tests[:3]],
                path=short(it.path),
                detail=short(it.detail, 1000),
            )
            for it in few("failures", failures)
        ],
        unproved_criteria=[_unmet(it) for it in few("unproved_criteria", unproved)],
        measures={name.lower(): text for name, text in wording.measures(result).items()},
        lint=[short(f"{f.path}:{f.line} {f.code} {f.message}", 200) for f in few("lint", lint)],
        uncaught_faults=[
            short(f"{m.path}:{m.line} `{m.original.strip()}` to `{m.mutated.strip()}`")
            for m in few("uncaught_faults", missed)
        ],
        assumptions=[short(it) for it in few("assumptions", run.assumptions)],
        notes=[short(it) for it in few("notes", (*run.unread, *result.notes))],
        left_out=left_out,
    )


def _unmet(criterion: TracedCriterion) -> UnmetCriterion:
    breach = criterion.breach or Breach(words="")
    return UnmetCriterion(
        id=criterion.id,
        text=short(criterion.text),
        spec=short(breach.words),
        test=short(breach.test or next(iter(criterion.tests), "")),
        expected=short(breach.expected),
        got=short(breach.got),
        why="" if breach.got else short(criterion.why),
        test_source=short(breach.test_source, 600),
    )


def of_command(ran: ShellResult, notes: list[str]) -> CommandReply:
    if ran.changes:
        notes = [*notes, short(f"Changed in the copy, and thrown away: {', '.join(ran.changes)}")]
    return CommandReply(
        exit_code=ran.exit_code, output=short(ran.output, 12_000), limit=ran.limit, notes=notes
    )


def of_run(state: RunState, entries: Sequence[Entry], root: Root) -> RunReply:
    result = state.result
    waiting = result if result and state.phase == "waiting" else None
    return RunReply(
        run=root.name(state.folder),
        workflow=state.workflow,
        phase=state.phase,
        refused=short(state.refusal, 1500),
        next=_advice(state),
        questions=list(waiting.waiting) if waiting else [],
        packages=list(waiting.packages) if waiting else [],
        result=of_verdict(result) if result and (state.entries or not state.refusal) else None,
        files=_files(state, root) if result and state.entries else {},
        progress=[] if result else progress(state, entries),
        entries=state.entries,
        spent=f"{wording.spend(state.usage)}, {wording.duration(state.elapsed)}",
    )


def progress(state: RunState, entries: Sequence[Entry]) -> list[str]:
    said = [(entry.sender, words(entry)) for entry in entries[: state.entries][-200:]]
    lines = [f"{who}: {wording.first_line(what)}" for who, what in said if what][-5:]
    lines += [f"waiting for the model: {', '.join(state.doing)}"] if state.doing else []
    return [short(line) for line in lines] or ["starting the sandbox"]


def _files(state: RunState, root: Root) -> dict[str, str]:
    folder = state.folder
    places = {
        "patch": folder / "change.patch",
        "answer": folder / "report.md" if state.result and state.result.parts else None,
        "report": folder / STATE / "report.html",
        "whole_result": folder / STATE / "result.json",
    }
    return {kind: root.name(path) for kind, path in places.items() if path and path.is_file()}


def _advice(state: RunState) -> str:
    result = state.result
    if not result:
        return "Call status again, with wait."
    if not state.entries:
        return "Nothing was spent. Mend the cause and start it again."
    if state.phase == "waiting":
        if result.waiting:
            return "Put the questions to the user, then call resume with their answers."
        if result.packages:
            return "Ask the user, then call resume with allow_packages or refuse_packages."
        return "Show the user the summary and the plan in docs/. Resume with approve or changes."
    if result.exhausted:
        return f"If the user agrees, call resume with a higher max_{result.exhausted}."
    if state.phase == "stopped":
        return "Call resume to go on. No finished call is paid for again."
    return "Call resume with a higher max_rounds to keep trying." if result.next_step else ""
