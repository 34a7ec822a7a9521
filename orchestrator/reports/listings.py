"""The delivered source, line by line, with what the tests reached and what they let through."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from greensand.orchestrator.reports.story import every
from greensand.orchestrator.reports.wording import printable
from greensand.orchestrator.runtime.journal import Entry
from greensand.roles.documents.source import SourceChanged
from greensand.roles.languages.choice import language_of_name
from greensand.sandbox.results import CheckReport, FileCoverage, LintFinding, Mutant


@dataclass(frozen=True)
class Line:
    html: Markup
    coverage: str
    """`run`, `partial`, `missed`, or empty for a line that is not a statement."""
    survivors: list[Mutant]
    lint: list[LintFinding]


@dataclass(frozen=True)
class Listing:
    path: str
    lines: list[Line]
    percent: float | None
    survivors: int
    edited: bool
    """The file on disk is no longer the one that was checked, which is the one shown."""


def listings(entries: Sequence[Entry], report: CheckReport, out: Path) -> list[Listing]:
    versions: dict[str, list[str]] = {}
    for change in every(entries, SourceChanged):
        versions = {path: texts for path, texts in versions.items() if path not in change.removed}
        for path, text in change.files.items():
            versions.setdefault(path, []).append(text.replace("\r\n", "\n"))
    found = []
    for path, texts in sorted(versions.items()):
        delivered = _read(out, path)
        text = delivered if delivered is not None and delivered in texts else texts[-1]
        found.append(_listing(path, text, report, edited=delivered not in (None, text)))
    return found


def listing_of(path: str, text: str, entries: Sequence[Entry], report: CheckReport) -> Listing:
    """Any file, as it is now. The check's findings are laid only over the text that it checked."""
    text = text.replace("\r\n", "\n")
    written = [
        change.files[path] for change in every(entries, SourceChanged) if path in change.files
    ]
    is_checked = text in (version.replace("\r\n", "\n") for version in written)
    return _listing(path, text, report if is_checked else CheckReport(), edited=False)


def _read(out: Path, path: str) -> str | None:
    """A journal may come from anywhere, so its paths are not followed out of the project."""
    try:
        file = (out / path).resolve()
        inside = file.is_relative_to(out.resolve()) and file.is_file()
        return file.read_text("utf-8", errors="replace") if inside else None
    except (OSError, ValueError):
        return None


def _listing(path: str, text: str, report: CheckReport, edited: bool) -> Listing:
    coverage = report.coverage.files.get(path) if report.coverage else None
    marks = _marks(coverage) if coverage else {}
    survivors = [m for m in report.mutants or () if m.path == path and not m.killed]
    lint = [finding for finding in report.lint if finding.path == path]
    syntax = language_of_name(path).syntax
    lexer = get_lexer_by_name(syntax.FENCES[0] if syntax.is_code(path) else "text", stripnl=False)
    html = highlight(printable(text), lexer, HtmlFormatter(nowrap=True))
    lines = [
        Line(
            Markup(line),  # Pygments has escaped it.
            marks.get(number, ""),
            [mutant for mutant in survivors if mutant.line == number],
            [finding for finding in lint if finding.line == number],
        )
        for number, line in enumerate(html.removesuffix("\n").split("\n"), start=1)
    ]
    return Listing(path, lines, coverage.percent if coverage else None, len(survivors), edited)


def _marks(coverage: FileCoverage) -> dict[int, str]:
    return (
        dict.fromkeys(coverage.executed, "run")
        | {line: "partial" for line, _ in coverage.missing_branches}
        | dict.fromkeys(coverage.missing, "missed")
    )
