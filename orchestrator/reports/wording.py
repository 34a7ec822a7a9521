"""How the terminal, the page and the CI summary put figures and names, so that they agree."""

import math
import re
from collections.abc import Callable

from greensand.orchestrator.inputs.settings import ROLES
from greensand.orchestrator.runtime.calls import Spend
from greensand.orchestrator.runtime.phrases import count as count
from greensand.orchestrator.runtime.phrases import percent as percent
from greensand.orchestrator.stages.result import (
    Breach,
    CheckResult,
    Estimate,
    Range,
    Result,
    Status,
    WorkflowName,
    counted,
)
from greensand.roles.documents.revision import CriterionChange
from greensand.sandbox.results import TestCounts

HEADLINES: dict[Status, str] = {
    "passed": "Passed",
    "failed": "Failed",
    "invalid": "Error",
    "budget": "Out of budget",
    "provider_error": "Model unavailable",
    "sandbox_error": "Sandbox unavailable",
    "review": "Waiting for review",
    "interrupted": "Interrupted",
}

# What XML forbids, and the marks that make text read differently from how it runs.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text for a file, with each control character spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def first_line(text: str, width: int = 160) -> str:
    line = text.strip().partition("\n")[0]
    return line if len(line) <= width else f"{line[: width - 3]}..."


def cast(workflow: WorkflowName) -> tuple[str, ...]:
    """Its roles, in the order in which they work."""
    research = ("lead", "researcher", "analyst", "writer", "checker")
    return research if workflow == "research" else ROLES


def role_name(role: str) -> str:
    return "QA" if role == "qa" else role.replace("_", " ").capitalize()


def step_name(role: str, step: str) -> str:
    """For a place that already names the role."""
    return step.removeprefix(f"{role}/")


def money(dollars: float | None) -> str:
    if dollars is None:
        return "cost unknown"
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def tally(tests: TestCounts) -> str:
    parts = [f"{tests.passed} passed"]
    parts += [f"{tests.failed} failed"] if tests.failed else []
    parts += [count(tests.errors, "error")] if tests.errors else []
    parts += [f"{tests.skipped} skipped"] if tests.skipped else []
    return ", ".join(parts)


def spend(usage: Spend) -> str:
    return f"{count(usage.tokens, 'token')}, {count(usage.calls, 'call')}, {money(usage.cost_usd)}"


def ranges(estimate: Estimate) -> dict[str, str]:
    def spread(of: Range | None, words: Callable[[float], str]) -> str:
        if of is None or not of.high:
            return "none" if of else "unknown"
        return f"{words(of.low)} to {words(of.high)}, likely {words(of.likely)}"

    def roughly(seconds: float) -> str:
        return f"{seconds / 3600:.1f}h" if seconds >= 5400 else f"{math.ceil(seconds / 60)}m"

    return {
        "Tokens": spread(estimate.tokens, "{:,.0f}".format),
        "Cost": spread(estimate.cost_usd, money),
        "Time": spread(estimate.seconds, roughly),
    }


def measures(result: CheckResult) -> dict[str, str]:
    """What the last check found, by the name of the measure."""
    found = {}
    if result.tests is not None:
        found["Tests"] = tally(result.tests)
        found["Lint"] = count(len(result.lint), "finding") if result.lint else "clean"
    coverage = result.report.coverage if result.report else None
    if coverage and not coverage.files:
        found["Coverage"] = "no source to measure"
    elif result.coverage is not None:
        found["Coverage"] = percent(result.coverage)
    if mutants := result.mutants:
        found["Mutants"] = f"{mutants.killed} of {mutants.killed + mutants.survived} caught"
    return found


def proved(result: CheckResult) -> str:
    """The count of criteria, once any test has run."""
    criteria = result.criteria if isinstance(result, Result) and result.tests else ()
    return counted(criteria) if criteria else ""


def breach(found: Breach) -> dict[str, str]:
    rows = {"spec": found.words, "test": found.test, "expected": found.expected, "got": found.got}
    return {name: text for name, text in rows.items() if text}


def change(it: CriterionChange) -> str:
    was = f" (was: {it.before})" if it.before not in ("", it.text) else ""
    return f"{it.id} {it.kind}: {it.text}{was}"
