"""The closing summary: the verdict, what is unmet, the cost and the next command."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from greensand.cli.output import mark, styled
from greensand.orchestrator.reports import wording
from greensand.orchestrator.stages.result import CheckResult, Estimate, Result, TracedCriterion
from greensand.roles.documents.questions import Question

_MOST = 8
_LABEL = 14
_COLOURS = {"passed": "green", "failed": "red", "invalid": "red"}


def summary(result: CheckResult, folder: Path, *, wrap: bool) -> RenderableType:
    style = f"bold {_COLOURS.get(result.status, 'yellow')}"
    reason = ". ".join(filter(None, [wording.proved(result), result.reason]))
    verdict = Text.assemble((f"{wording.HEADLINES[result.status]}: ", style), styled(reason))
    rows = _findings(result)
    if isinstance(result, Result):
        rows = (
            (_criteria(result) if result.criteria else _requirements(result))
            | rows
            | _account(result, folder)
        )
    return _labelled(verdict, rows, wrap)


def estimated(estimate: Estimate, title: str, *, wrap: bool) -> RenderableType:
    rows = {name: [styled(words)] for name, words in wording.ranges(estimate).items()}
    rows["Rests on"] = [styled(line, "dim") for line in estimate.basis]
    rows["Notes"] = [styled(line, "yellow") for line in estimate.notes]
    return _labelled(styled(title, "bold"), rows, wrap)


def _labelled(verdict: Text, rows: dict[str, list[Text]], wrap: bool) -> RenderableType:
    cells = [
        (Text(f"  {'' if index else label}".ljust(_LABEL + 1), "dim"), line)
        for label, lines in rows.items()
        for index, line in enumerate(lines)
    ]
    if not wrap:
        return Group(verdict, *(label + line for label, line in cells))
    table = Table.grid()
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for row in cells:
        table.add_row(*row)
    return Group(verdict, table) if cells else verdict


def _criteria(result: Result) -> dict[str, list[Text]]:
    rows = {}
    for state, style in (("failed", "red"), ("unproved", "yellow"), ("inspected", "")):
        # Criteria that share a failing test are shown together, after those with their own.
        found: dict[str, list[TracedCriterion]] = {}
        for c in (c for c in result.criteria if c.state == state and result.tests):
            found.setdefault((c.breach and c.breach.test) or c.id, []).append(c)
        lines = []
        for group in sorted(found.values(), key=len)[:_MOST]:
            facts = wording.breach(group[0].breach) if group[0].breach else {}
            details = [f"{name}: {text}" for name, text in facts.items()] or [group[0].why]
            lines += _few([f"{criterion.id} {criterion.text}" for criterion in group], style)
            lines += [Text("  ") + line for line in _few(details, "dim")]
        rows[state.capitalize()] = lines + _more(len(found))
    return rows


def _shown_as_breaches(result: CheckResult) -> set[str]:
    criteria = result.criteria if isinstance(result, Result) else ()
    return {criterion.breach.test for criterion in criteria if criterion.breach}


def _requirements(result: Result) -> dict[str, list[Text]]:
    if not result.requirements or result.tests is None:
        return {}
    rest = [r for r in result.requirements if r.status != "met"]
    total = len(result.requirements)
    lines = [f"{r.id} {r.status}: {r.text}" for r in rest]
    return {"Requirements": [styled(f"{total - len(rest)} of {total} met"), *_few(lines, "yellow")]}


def _findings(result: CheckResult) -> dict[str, list[Text]]:
    rows = {name: [styled(value)] for name, value in wording.measures(result).items()}
    if result.lint:
        worst_first = sorted(result.lint, key=lambda finding: not finding.defect)
        lint = [f"{f.path}:{f.line} {f.code} {f.message}" for f in worst_first]
        rows.setdefault("Lint", []).extend(_few(lint, "dim"))
    if result.report and result.report.mutants:
        missed = [m for m in result.report.mutants if not m.killed]
        survivors = [
            f"survived: {m.path}:{m.line} `{m.original.strip()}` changed to `{m.mutated.strip()}`"
            for m in missed
        ]
        rows.setdefault("Mutants", []).extend(_few(survivors, "dim"))
    gates = [mark(True) + styled(f" {gate.name}") for gate in result.gates if gate.passed]
    rows["Gates"] = [Text("  ").join(gates)] if gates else []
    rows["Gates"] += [
        mark(False) + styled(f" {gate.name}: {wording.first_line(gate.detail)}")
        for gate in result.gates
        if not gate.passed
    ]
    shown = _shown_as_breaches(result)
    failures = [f for f in result.failures if not (f.tests and shown.issuperset(f.tests))]
    rows["Failing"] = _few([_failure(f.tests, f.summary) for f in failures], "red")
    rows["Notes"] = _few(result.notes, "yellow", width=600)
    return rows


def _failure(tests: Sequence[str], cause: str) -> str:
    if not tests or tests[0] in cause:
        return cause
    others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
    return f"{tests[0]}{others}: {cause}"


def _account(result: Result, folder: Path) -> dict[str, list[Text]]:
    shown = _shown_as_breaches(result)
    rulings = [r for r in result.rulings if r.decision != "upheld" or r.test not in shown]
    rows = {
        "Changes": _few([wording.change(change) for change in result.changes]),
        "Rulings": _few([f"{r.test} {r.decision}: {r.reason}" for r in rulings], "yellow"),
        "Questions": [line for it in result.questions for line in _question(it)],
        "Assumed": _few(result.assumptions),
        "Unanswered": _few([f"{it.question} {it.lacking}" for it in result.parts if it.lacking]),
        "Not read": _few(result.unread, "yellow"),
        "Left out": _few(result.uncovered, "yellow"),
    }
    if result.diverged is not None:
        outcome = "ended differently from" if result.diverged else "ended the same as"
        rows["Replay"] = [styled(f"{outcome} the recorded run", "yellow" * result.diverged)]
    if result.usage.calls:
        rounds = f", {wording.count(result.rounds, 'fix round')}" if result.rounds else ""
        label = "Spend" if result.diverged is None else "Recorded"
        rows[label] = [styled(wording.spend(result.usage) + rounds)]
    report = folder / ".greensand" / "report.html"
    if result.out and result.status != "invalid" and report.is_file():
        rows["Report"] = [styled(str(report))]
    if result.parts:
        rows["Answer"] = [styled(str(folder / name)) for name in ("report.md", "report.html")]
    if result.out and result.tests and (folder / "change.patch").is_file():
        rows["Patch"] = [styled(str(folder / "change.patch"))]
    if made := result.git:
        rows["Branch"] = [styled(f"{made.branch} at {made.commit[:8]}, not pushed")]
        rows["Pull request"] = [styled(made.pull_request)]
    if result.next_step:
        rows["Next"] = [styled(result.next_step, "bold")]
    return rows


def _question(question: Question) -> list[Text]:
    label = "answer" if question.differs else "default" if question.answer else "waits; default"
    answer = _few([f"{label}: {question.answer or question.default}"], "dim")
    return [*_few([f"{question.id}. {question.text}"]), Text("   ") + answer[0]]


def _few(lines: Sequence[str], style: str = "", width: int = 240) -> list[Text]:
    shown = [styled(wording.first_line(" ".join(x.split()), width), style) for x in lines[:_MOST]]
    return shown + _more(len(lines))


def _more(total: int) -> list[Text]:
    return [styled(f"and {total - _MOST} more (--json lists them)", "dim")] * (total > _MOST)
