"""What checks have in common, whatever the language."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from .wire import Json

DETAILED_FAILURES = 500
IMPORT_SECONDS = 10.0  # A short limit for one test must not stop the import of a large package.
TIME_RAN_OUT = "Time ran out"
TAMPERED = "The record of the tests was written to by other code, or too large."
_MOST_FINDINGS = 2_000


class FinishedRun(Protocol):
    """One run of a suite."""

    results: dict[str, Json]
    incomplete: str
    seconds: float


def missing(name: str) -> Json:
    return {"id": name, "outcome": "error", "exception": "not found", "message": "No such test."}


def changed_itself(paths: Sequence[str]) -> str:
    return f"The run changed the project's own {', '.join(paths[:5])}." if paths else ""


def differences(first: FinishedRun, again: FinishedRun) -> list[str]:
    """A test with a random id cannot be compared, so it counts only if it newly fails."""
    return [
        name
        for name, result in again.results.items()
        if result.get("exception") != "not run"
        and (
            result["outcome"] != first.results[name]["outcome"]
            if name in first.results
            else result["outcome"] in ("failed", "error")
        )
    ]


def rerun(
    report: Json, first: FinishedRun, options: Json, run: Callable[[bool], FinishedRun]
) -> None:
    """Adds to the report's flaky tests. `run` starts from a clean copy, in reverse if told to."""
    flaky = dict.fromkeys(report.get("flaky", ()))
    for number in range(0 if report["incomplete"] else options["reruns"]):
        again = run(number == 0)
        flaky |= dict.fromkeys(differences(first, again))
        if again.incomplete:
            report["incomplete"] = f"In a rerun: {again.incomplete}"
            break
    report["flaky"] = list(flaky)


def coverage(files: dict[str, Json]) -> Json:
    """Adds the shares to each file's lines and branches."""

    def percent(entries: Sequence[Json]) -> float:
        done = sum(len(it["executed"]) + len(it["executed_branches"]) for it in entries)
        left = sum(len(it["missing"]) + len(it["missing_branches"]) for it in entries)
        return 100 * done / (done + left) if done + left else 100

    shares = {path: entry | {"percent": percent([entry])} for path, entry in files.items()}
    return {"percent": percent(list(files.values())), "files": shares}


def listed_findings(findings: Iterable[Json]) -> tuple[list[Json], list[str]]:
    """Each once, defects first, and a warning if there are too many."""
    found = {(not finding["defect"], *finding.values()): finding for finding in findings}
    warning = f"Only {_MOST_FINDINGS:,} of {len(found):,} lint findings are listed."
    kept = [found[key] for key in sorted(found)[:_MOST_FINDINGS]]
    return kept, [warning] * (len(found) > len(kept))
