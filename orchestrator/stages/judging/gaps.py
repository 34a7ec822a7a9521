"""The places in the source that no test runs or notices."""

from collections.abc import Iterator, Mapping

from greensand.orchestrator.stages.project import Project
from greensand.roles.spec_parts import words
from greensand.sandbox.results import CheckReport


def gaps_in(source: Mapping[str, str], report: CheckReport) -> Iterator[tuple[str, int, str]]:
    """Each place that no test runs or notices: its path, its line and an account of it."""
    for path, measured in report.coverage.files.items() if report.coverage else ():
        lines = source.get(path, "").split("\n")
        found = dict.fromkeys(measured.missing, "never runs")
        for start, end in measured.missing_branches:
            if end in measured.missing and start not in measured.missing and start <= len(lines):
                found[end] = f"never runs after `{lines[start - 1].strip()}`"
            elif end not in measured.missing:
                found.setdefault(start, "goes one way only")
        for line, what in sorted(found.items()):
            around = " ".join([path, *lines[max(0, line - 2) : line]])
            if line <= len(lines) and "__main__" not in around:
                yield path, line, f"{what}: {lines[line - 1].strip()}"
    for mutant in report.mutants or ():
        if not mutant.killed:
            change = f"{mutant.original.strip()}  ->  {mutant.mutated.strip()}"
            yield mutant.path, mutant.line, f"can be changed unnoticed: {change}"


def gaps_by_requirement(project: Project, report: CheckReport) -> dict[str, list[str]]:
    plan, source = project.state.plan, project.start.judged(project.state.source.files)
    found: dict[str, list[str]] = {}
    spans = {path: project.language.syntax.spans(text) for path, text in source.items()}
    for path, line, account in gaps_in(source, report):
        function = next((n for n, lines in reversed(spans[path].items()) if line in lines), "")
        ids = [
            r for module in plan.design.modules if module.path == path for r in module.requirements
        ]
        candidates = [r for r in plan.requirements.testable if r.id in ids or not ids]
        named = [r for r in candidates if words(function) <= words(" ".join([r.text, *r.quotes]))]
        for requirement in named or candidates:
            found.setdefault(requirement.id, []).append(f"{path}:{line} {function} {account}")
    return found
