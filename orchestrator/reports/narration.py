"""One line of words for each journal entry that a person would want to hear of."""

from greensand.orchestrator.reports.wording import step_name, tally
from greensand.orchestrator.runtime.calls import CallSettled
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.phrases import count, percent
from greensand.orchestrator.stages.research.audit import standing
from greensand.orchestrator.stages.result import Started
from greensand.roles.documents.fixing import Dispute, RoundStarted, Ruling
from greensand.roles.documents.lessons import Learned, Recalled
from greensand.roles.documents.plan import Design, Requirements, TaskGraph
from greensand.roles.documents.proofs import (
    FaultsPlanted,
    FaultsWritten,
    GapsRaised,
    Inspected,
    ProofsSought,
)
from greensand.roles.documents.questions import Answered
from greensand.roles.documents.revision import Revision
from greensand.roles.documents.source import SourceChanged
from greensand.roles.documents.spec import Memo
from greensand.roles.documents.tests import TestsAdmitted
from greensand.roles.documents.verdicts import Checked, Note, Review
from greensand.roles.documents.work import Exchange
from greensand.roles.research.documents import Audited, QuestionSplit


def words(entry: Entry, *, every_call: bool = False) -> str:
    """Empty for an entry that is not worth a line."""
    message = entry.message
    match message:
        case Started():
            return f"model {message.settings.get('model') or 'as recorded'}"
        case CallSettled(reply=None):
            return f"call {step_name(message.role, message.step)} failed: {message.error}"
        case CallSettled() if every_call:
            attempt = f" (attempt {message.attempt})" if message.attempt > 1 else ""
            step = step_name(message.role, message.step)
            return f"call {step}{attempt}: {count(message.tokens, 'token')}"
        case Requirements(revision=Revision() as revision):
            ids = {
                k: [c.id for c in revision.changes if c.kind == k]
                for k in ("added", "changed", "removed")
            }
            said = (f"{kind} {', '.join(found)}" for kind, found in ids.items() if found)
            return "; ".join(said) or "no criterion changes"
        case Requirements():
            asks = f", and {count(len(message.questions), 'question')}" * bool(message.questions)
            return f"{count(len(message.requirements), 'requirement')} for {message.title}{asks}"
        case Answered():
            return f"answer {message.question}: {message.text}"
        case Design():
            return f"designed {', '.join(message.touched or message.paths)}"
        case TaskGraph():
            return f"planned {count(len(message.tasks), 'task')}"
        case SourceChanged() if message.cause != "tidied" and message.files:
            verb = {"written": "wrote", "edited": "kept your edits to"}.get(message.cause)
            return f"{verb or message.cause} {', '.join(message.files)}"
        case Exchange(tool="shell"):
            return f"$ {message.subject}" + " (failed)" * message.failed
        case Exchange() if message.tool:
            outcome = f": {message.text}" if message.failed or message.tool == "check" else ""
            return f"{message.tool} {message.subject}".strip() + outcome
        case Exchange(failed=True):
            return message.text
        case TestsAdmitted() if message.cases:
            if entry.step == "qa/recorded":
                return f"keeps {count(len(message.cases), 'recorded test function')}"
            held = sum(case.held_back for case in message.cases)
            kind = f"{message.purpose} test function".removeprefix("first ")
            return f"wrote {count(len(message.cases), kind)}" + f", {held} held back" * bool(held)
        case Checked():
            return _check(message)
        case RoundStarted():
            failures = sum(len(assignment.failures) for assignment in message.assignments)
            return f"fix round {message.round} ({message.approach}): {count(failures, 'failure')}"
        case Dispute():
            return f"disputes {message.test}: {message.reason}"
        case Ruling():
            return f"{message.test} {message.decision}: {message.reason}"
        case ProofsSought():
            return f"plants faults to see that the tests notice; {message.criteria} to prove"
        case FaultsPlanted():
            caught = sum(planting.outcome == "caught" for planting in message.plantings)
            return f"proved {caught or 'no'} more of the criteria"
        case FaultsWritten():
            return f"wrote {count(sum(map(bool, message.faults.values())), 'fault')}"
        case GapsRaised():
            return f"back to QA: {', '.join(gap.criterion for gap in message.gaps)}"
        case Inspected() if message.inspections:
            found = message.inspections.items()
            return ", ".join(f"{id} {'is met' if it.met else 'is not met'}" for id, it in found)
        case Recalled() if message.lessons:
            return "recalled " + ", ".join(f"{it.kind} {it.id}" for it in message.lessons)
        case Learned() if message.kept:
            return f"kept {count(len(message.kept), 'lesson')}"
        case Review():
            return f"reviewed the source: {count(len(message.objections), 'objection')}"
        case QuestionSplit():
            return f"split the question into {count(len(message.parts), 'part')}"
        case Audited():
            faults = f"; {count(len(message.objections), 'fault')}" * bool(message.objections)
            return standing(message) + faults
        case Note() | Memo():
            return message.text
    return ""


def _check(checked: Checked) -> str:
    report = checked.report
    scope = {"visible": "check", "all": "full check", "final": "final check"}[checked.scope]
    coverage = f", {percent(report.coverage.percent)} covered" if report.coverage else ""
    shut = [g.name for g in checked.verdict.gates if not g.passed and g.name != "tests"]
    return f"{scope}: {tally(report.counts)}{coverage}" + f"; fails {', '.join(shut)}" * bool(shut)
