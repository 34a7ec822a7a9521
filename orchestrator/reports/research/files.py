"""The delivered files. The page and the Markdown number their evidence alike."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from greensand.orchestrator.inputs.sources import Sources
from greensand.orchestrator.reports import wording
from greensand.orchestrator.reports.page import templates
from greensand.orchestrator.reports.research.charts import svg
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.result import Result
from greensand.roles.languages.python.scripts import script_path
from greensand.roles.markdown import fenced, page
from greensand.roles.research.documents import (
    Calculation,
    Chart,
    ComputedFigure,
    Excerpt,
    TracedClaim,
)
from greensand.roles.research.dossier import Dossier, key_of
from greensand.roles.research.outputs import why_unsound
from greensand.roles.research.quotes import find_quote

_CHECKS = {
    "quote": "its quotes stand in their passages",
    "figure in passage": "its numbers stand in a passage that it cites",
    "figure from script": "a script gave its figures again in a fresh container, and others "
    "on changed data",
    "model": "a model that saw only the claim and its evidence found it supported",
}
_MARKS = {"failed": "Failed its checks", "unchecked": "Not checked by a model"}


class Quoted(NamedTuple):
    passage: Excerpt
    start: int
    end: int

    @property
    def words(self) -> str:
        return self.passage.text[self.start : self.end]


class Worked(NamedTuple):
    figure: ComputedFigure
    path: str
    calculation: Calculation


class _Layout:
    def __init__(self, result: Result, dossier: Dossier) -> None:
        self.result, self.question, self._outputs = result, dossier.question, dossier.outputs
        self.evidence: list[Quoted | Worked] = []
        self.marks = {claim.id: [*self._number(claim, dossier)] for claim in result.claims}
        self.charts = {
            id: (calculation, chart, svg(chart))
            for id, (calculation, chart) in self._outputs.items()
            if isinstance(chart, Chart) and any(id in part.charts for part in result.parts)
            if not why_unsound(chart, dossier.recalculated.get(key_of(calculation)))
        }
        used = [it.calculation for it in self.evidence if isinstance(it, Worked)]
        used += [calculation for calculation, _, _ in self.charts.values()]
        self.scripts = {script_path(it.name): it for it in used}

    def _number(self, claim: TracedClaim, dossier: Dossier) -> Iterator[int]:
        found: list[Quoted | Worked] = []
        for citation in claim.citations:
            if passage := dossier.passage(citation.passage):
                found.append(Quoted(passage, *find_quote(citation.quote, passage.text) or (0, 0)))
        for calculation, figure in filter(None, map(self._outputs.get, claim.figures)):
            if isinstance(figure, ComputedFigure):
                found.append(Worked(figure, script_path(calculation.name), calculation))
        for index, it in enumerate(found):
            self.evidence += [it] * (it not in self.evidence)
            yield from [self.evidence.index(it) + 1] * (it not in found[:index])

    def groups(self, part: str) -> list[tuple[int, list[TracedClaim]]]:
        """The part's plain claims, and then the sides of each disagreement."""
        own = (claim for claim in self.result.claims if claim.part == part)
        return [(key, list(group)) for key, group in groupby(own, lambda it: it.disagreement)]


def report_files(result: Result, dossier: Dossier) -> dict[str, str]:
    layout = _Layout(result, dossier)
    return {
        "report.md": wording.printable(page(_markdown(layout))),
        "report.html": _page(layout),
        **{f"charts/{id}.svg": drawn for id, (_, _, drawn) in layout.charts.items()},
        **{path: it.script for path, it in layout.scripts.items()},
        **{path: dossier.data(path) or "" for it in layout.scripts.values() for path in it.data},
    }


def answer_page(entries: Sequence[Entry], result: Result, workspace: Workspace) -> str:
    """The delivered page, made anew: a file in a run's folder may come from anyone."""
    dossier = Dossier(Sources.load(workspace.snapshot).library)
    for entry in entries:
        dossier.apply(entry.message)
    return _page(_Layout(result, dossier))


def _page(layout: _Layout) -> str:
    template = templates().get_template("research/page.html")
    html = template.render(
        layout=layout,
        result=layout.result,
        pictures={id: b64encode(it[2].encode()).decode() for id, it in layout.charts.items()},
        script_path=script_path,
        checks=_CHECKS,
        marks=_MARKS,
    )
    return wording.printable(html)


def _text(words: str) -> str:
    """One line, of which nothing is Markdown."""
    line = re.sub(r"[\\`*\[\]<>|~&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(words.split()))
    return re.sub(r"^(\d+(?=[.)] )|(?=[-+#=]))", r"\1\\", line)


def _markdown(layout: _Layout) -> Iterator[str]:
    result = layout.result
    yield f"# {_text(layout.question)}"
    yield f"**{wording.HEADLINES[result.status]}.** {_text(result.reason)}"
    yield from _claims(layout, "")
    for part in result.parts:
        yield f"## {_text(part.question)}"
        yield from _claims(layout, part.id)
        for id in filter(layout.charts.__contains__, part.charts):
            calculation, chart, _ = layout.charts[id]
            path = script_path(calculation.name)
            yield f"![{_text(chart.label)}](charts/{id}.svg)\n\nFrom [{path}]({path})."
        if part.lacking or part.state == "open":
            yield f"**Not answered by these sources.** {_text(part.lacking)}".strip()
    yield "## Evidence" if layout.evidence else ""
    yield "\n".join(f"{n}. {_evidence(it)}" for n, it in enumerate(layout.evidence, 1))
    if result.claims:
        yield "## Checks"
        yield _list([f"**{name}**: {meaning}." for name, meaning in _CHECKS.items()])
        rows = (f"| {_text(it.text)} | {', '.join(it.checks) or 'none'} |" for it in result.claims)
        yield "\n".join(["| Claim | Passed |", "|---|---|", *rows])
    for title, lines in (("Not read", result.unread), ("Notes", result.notes)):
        yield from [f"## {title}", fenced("\n".join(lines))] if lines else ()


def _claims(layout: _Layout, part: str) -> Iterator[str]:
    for is_dispute, claims in layout.groups(part):
        lines = []
        for claim in claims:
            numbers = ", ".join(map(str, layout.marks[claim.id]))
            line = _text(claim.text) + f" \\[{numbers}\\]" * bool(numbers)
            if mark := _MARKS.get(claim.state):
                line = f"**{mark}:** {line} {_text(' '.join(claim.faults))}".strip()
            lines.append(line)
        yield from ["**The sources disagree:**", _list(lines)] if is_dispute else lines


def _evidence(it: Quoted | Worked) -> str:
    if isinstance(it, Worked):
        return f"{_text(it.figure.label)}: {_text(it.figure.shown)}, from [{it.path}]({it.path})"
    quote = f'"{_text(it.words)}"' if it.words else "The quote does not stand there."
    return f"{_text(it.passage.place)} ({it.passage.id}): {quote}"


def _list(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
