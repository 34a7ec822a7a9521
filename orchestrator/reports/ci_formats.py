"""JUnit XML, Cobertura XML and the Markdown of a GitHub step summary."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from posixpath import basename, dirname
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from greensand.orchestrator.reports import wording
from greensand.orchestrator.stages.result import CheckResult, Result, TracedCriterion
from greensand.roles.languages.choice import language_of_name
from greensand.sandbox.results import FileCoverage, Outcome, TestResult

_JUNIT_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped", "xfailed": "skipped"}
_VERDICT, _CRITERION = "verdict", "\0"
# GitHub drops a whole summary that is over 1 MiB.
_SUMMARY_ROWS = 50
_PULL_REQUEST = 60_000  # characters: GitHub refuses a longer one


def junit(result: CheckResult) -> str:
    tests = list(result.report.tests if result.report else ())
    if isinstance(result, Result) and result.workflow.startswith("verify") and tests:
        tests = list(map(_as_a_test, result.criteria))
    if result.status != "passed" and not any(t.failed for t in tests):
        # A viewer that sees only passing tests would show a run that did not pass as green.
        tests.append(
            TestResult(
                id=_VERDICT,
                outcome="failed" if result.status == "failed" else "error",
                exception=result.status,
                message=result.reason,
            )
        )
    tags = Counter(_JUNIT_TAGS.get(test.outcome) for test in tests)
    totals = {
        "name": "greensand",
        "tests": len(tests),
        "failures": tags["failure"],
        "errors": tags["error"],
        "time": f"{sum(test.seconds for test in tests):.3f}",
    }
    root = _element(None, "testsuites", totals)
    suite = _element(root, "testsuite", totals | {"skipped": tags["skipped"]})
    for test in tests:
        _testcase(suite, test)
    return _document(root)


def _as_a_test(criterion: TracedCriterion) -> TestResult:
    facts = wording.breach(criterion.breach) if criterion.breach else {}
    lines = [f"{name}: {text}" for name, text in facts.items()]
    lines += [criterion.breach.test_source] if criterion.breach else []
    outcomes: dict[str, Outcome] = {"failed": "failed", "unproved": "error"}
    return TestResult(
        id=f"{_CRITERION}{criterion.id} {criterion.text}",
        outcome=outcomes.get(criterion.state, "passed"),
        exception=criterion.state,
        message=criterion.why,
        traceback="\n".join(lines),
        output=f"{criterion.state}: {criterion.why}",
    )


def _testcase(suite: Element, test: TestResult) -> None:
    reader = language_of_name(test.id).test_files
    is_ours = test.id == _VERDICT or test.id.startswith(_CRITERION)
    own_names = "greensand", test.id.removeprefix(_CRITERION)
    owner, name = own_names if is_ours else reader.junit_names(test.id)
    attributes = {
        "classname": owner,
        "name": name,
        "file": owner if is_ours else reader.file_of(test.id),
        "time": f"{test.seconds:.3f}",
    }
    case = _element(suite, "testcase", attributes)
    if tag := _JUNIT_TAGS.get(test.outcome):
        message = wording.first_line(test.message) or test.exception or test.outcome
        problem = _element(case, tag, {"type": test.exception, "message": message})
        problem.text = wording.printable(test.traceback or test.message)
    if test.output:
        SubElement(case, "system-out").text = wording.printable(test.output)


def cobertura(result: CheckResult, source: str = ".") -> str:
    """`source` is the folder that the files' names are relative to."""
    files = result.report.coverage.files if result.report and result.report.coverage else {}
    totals = _totals(files.values())
    about = {"version": "greensand", "timestamp": int(time.time() * 1000)}
    root = _element(None, "coverage", about | totals | _rates(files.values()))
    SubElement(SubElement(root, "sources"), "source").text = wording.printable(source)
    packages = SubElement(root, "packages")
    folders: dict[str, dict[str, FileCoverage]] = {}
    for path in sorted(files):
        folders.setdefault(dirname(path), {})[path] = files[path]
    for folder, members in folders.items():
        name = {"name": folder.replace("/", ".") or "."}
        package = _element(packages, "package", name | _rates(members.values()))
        classes = SubElement(package, "classes")
        for path, file in members.items():
            _class(classes, path, file)
    return _document(root)


def _class(classes: Element, path: str, file: FileCoverage) -> None:
    names = {"name": basename(path), "filename": path}
    entry = _element(classes, "class", names | _rates([file]))
    SubElement(entry, "methods")
    lines = SubElement(entry, "lines")
    taken = Counter(line for line, _ in file.executed_branches)
    missed = Counter(line for line, _ in file.missing_branches)
    hits = dict.fromkeys(file.missing, 0) | dict.fromkeys(file.executed, 1)
    for number in sorted(hits):
        line = _element(lines, "line", {"number": number, "hits": hits[number]})
        if ways := taken[number] + missed[number]:
            share = 100 * taken[number] // ways
            line.set("branch", "true")
            line.set("condition-coverage", f"{share}% ({taken[number]}/{ways})")


def _totals(files: Iterable[FileCoverage]) -> dict[str, int]:
    totals = {"lines-covered": 0, "lines-valid": 0, "branches-covered": 0, "branches-valid": 0}
    for file in files:
        totals["lines-covered"] += len(file.executed)
        totals["lines-valid"] += len(file.executed) + len(file.missing)
        totals["branches-covered"] += len(file.executed_branches)
        totals["branches-valid"] += len(file.executed_branches) + len(file.missing_branches)
    return totals


def _rates(files: Iterable[FileCoverage]) -> dict[str, str]:
    files = list(files)
    totals = _totals(files)

    def rate(kind: str) -> str:
        valid = totals[f"{kind}-valid"]
        # A file with no branches has missed none, but no files at all is no coverage.
        return f"{totals[f'{kind}-covered'] / valid if valid else bool(files):.4g}"

    return {"line-rate": rate("lines"), "branch-rate": rate("branches"), "complexity": "0"}


def _element(parent: Element | None, tag: str, attributes: Mapping[str, object]) -> Element:
    element = Element(tag, {k: wording.printable(str(v)) for k, v in attributes.items()})
    if parent is not None:
        parent.append(element)
    return element


def _document(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def step_summary(result: CheckResult) -> str:
    icon = {"passed": "✅", "failed": "❌"}.get(result.status, "⚠️")
    measures = wording.measures(result)
    if isinstance(result, Result):
        folder = {"Folder": result.out} if result.out else {}
        measures = folder | measures | {"Spend": wording.spend(result.usage)}
    blocks = [
        f"### {icon} greensand: {wording.HEADLINES[result.status]}"
        + (f", {count}" if (count := wording.proved(result)) else ""),
        _literal(result.reason),
        _table(list(measures), [list(measures.values())] if measures else []),
        _table(
            ["Gate", "Result", "Detail"],
            [[g.name, "passed" if g.passed else "failed", g.detail] for g in result.gates],
        ),
        _table(["Failure", "Tests"], [[f.summary, ", ".join(f.tests)] for f in result.failures]),
    ]
    if isinstance(result, Result):
        unmet_first = sorted(result.requirements, key=lambda r: r.status == "met")
        blocks += [
            _table(
                ["Criterion", "Change", "Text"], [[c.id, c.kind, c.text] for c in result.changes]
            ),
            _table(
                ["Criterion", "State", "Text", "Why"],
                [[c.id, c.state, c.text, _why(c)] for c in result.criteria if c.state != "proved"],
            ),
            _table(
                ["Requirement", "Status", "Text"],
                [[r.id, r.status, r.text] for r in unmet_first if not result.criteria],
            ),
            _table(
                ["Disputed test", "Ruling", "Reason"],
                [[r.test, r.decision, r.reason] for r in result.rulings],
            ),
            _table(
                ["Question", "Answer", "By"],
                [
                    [q.text, q.answer or "", "a person" if q.differs else "default"]
                    for q in result.questions
                    if q.answer
                ],
            ),
            f"Next: {_literal(result.next_step)}" if result.next_step else "",
        ]
    blocks.append(_table(["Note"], [[note] for note in result.notes]))
    return "\n\n".join(filter(None, blocks)) + "\n\n"


def pull_request(result: Result) -> str:
    """The step summary, with what was assumed and what was proved."""
    proved = [[c.id, c.text, ", ".join(c.tests)] for c in result.criteria if c.state == "proved"]
    blocks = [
        step_summary(result.model_copy(update={"out": ""})).strip(),
        _table(["Assumed"], [[line] for line in result.assumptions]),
        _table(["Proved", "Criterion", "Tests"], proved),
    ]
    text = "\n\n".join(filter(None, blocks)) + "\n"
    return text[: text.rfind("\n", 0, _PULL_REQUEST) + 1]


def _why(criterion: TracedCriterion) -> str:
    found = criterion.breach
    return (
        f"{criterion.why} Expected {found.expected}, got {found.got}"
        if found and found.test
        else criterion.why
    )


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    cells = [[_literal(cell).replace("|", r"\|") for cell in row] for row in rows[:_SUMMARY_ROWS]]
    if len(rows) > _SUMMARY_ROWS:
        cells.append([f"and {len(rows) - _SUMMARY_ROWS} more"])
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *cells])


def _literal(text: str) -> str:
    """Anything but plain words goes in a code span: GitHub links even escaped URLs and @names."""
    text = wording.first_line(" ".join(wording.printable(text).split()), 400)
    if re.fullmatch(r"(?:[^\W_]|[ ,;%'()]|[.:](?![^\s\d]))*", text):
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"
