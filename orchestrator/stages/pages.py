"""Renders the run's documents as Markdown, with diagrams drawn from their data."""

import re
from collections.abc import Iterable

from greensand.roles.documents.plan import Design, Requirements, TaskGraph
from greensand.roles.languages.base import Language
from greensand.roles.markdown import clip, fenced, page, plain
from greensand.roles.spec_ids import own_ids
from greensand.roles.spec_sections import with_answers
from greensand.roles.state import PlanState

NAMES = ("spec.md", "requirements.md", "design.md", "tasks.md")
_KINDS = {
    "behaviour": "",
    "declarative": " (declarative)",
    "unchanged": " (as before)",
    "untestable": " (cannot be tested)",
}


def documents(plan: PlanState, language: Language) -> dict[str, str]:
    pages = {"spec.md": with_answers(plan.spec.text, plan.answers)}
    if plan.requirements.requirements:
        pages["requirements.md"] = _requirements(plan.requirements, plan.spec_text)
    if plan.design.modules:
        pages["design.md"] = _design(plan.design, language)
    if plan.graph.tasks:
        pages["tasks.md"] = _tasks(plan.graph)
    return pages


def _requirements(document: Requirements, spec: str) -> str:
    blocks = [f"# Requirements: {plain(document.title)}"]
    for r in document.requirements:
        blocks += [
            f"## {r.id}{_KINDS[r.kind]}",
            plain(r.text),
            plain(f"In the spec: {', '.join(ids)}") if (ids := own_ids(r, spec)) else "",
            _list(f"{c.id}: {c.text}" for c in r.numbered if r.criteria),
        ]
        blocks += [f"> {plain(clip(quote, 400))}" for quote in r.quotes]
    blocks += _section("Assumptions", document.assumptions)
    aside = (f"Line {each.line}: {each.reason}" for each in document.illustrations)
    blocks += _section("Examples that are only illustrations", aside)
    blocks += _section("Parts of the spec that no requirement rests on", document.uncovered)
    return page(blocks)


def _design(design: Design, language: Language) -> str:
    edges = [(module.path, used) for module in design.modules for used in module.uses]
    blocks = [f"# Design: {plain(design.name)}", plain(design.summary)]
    blocks += [_diagram({path: path for path in design.paths}, edges)]
    blocks += _section("Contract", design.contract)
    blocks += _section("Commands", [f"`{c.name}` runs `{c.target}`" for c in design.commands])
    blocks += _section("Packages", design.packages)
    blocks += _section("Extras", [f"{e.name}: {', '.join(e.packages)}" for e in design.extras])
    blocks += _section("Services", design.services)
    for module in design.modules:
        meets = f" Meets {', '.join(module.requirements)}." if module.requirements else ""
        blocks += [f"## `{module.path}`", plain(module.purpose.rstrip(".") + ".") + meets]
        if module.interfaces:
            blocks.append(fenced(language.interfaces.outline(module), language.syntax.FENCES[0]))
    return page(blocks)


def _tasks(graph: TaskGraph) -> str:
    labels = {task.id: f"{task.id}: {', '.join(task.files)}" for task in graph.tasks}
    blocks = [
        "# Tasks",
        _diagram(labels, [(a, task.id) for task in graph.tasks for a in task.after]),
    ]
    rows = ["| Task | Files | Requirements | Notes |", "|---|---|---|---|"]
    for task in graph.tasks:
        files = ", ".join(f"`{path}`" for path in task.files)
        cells = [task.id, files, ", ".join(task.requirements), plain(task.notes)]
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return page([*blocks, "\n".join(rows)])


def _diagram(labels: dict[str, str], edges: Iterable[tuple[str, str]]) -> str:
    nodes = {key: f"n{number}" for number, key in enumerate(labels)}
    lines = ["flowchart LR"]
    for key, label in labels.items():
        safe = re.sub(r"[^\w ./,:-]", lambda match: f"#{ord(match[0])};", label)
        lines.append(f'    {nodes[key]}["{safe}"]')
    lines += [f"    {nodes[start]} --> {nodes[end]}" for start, end in edges]
    return fenced("\n".join(lines), "mermaid")


def _section(title: str, items: Iterable[str]) -> list[str]:
    return [f"## {title}", body] if (body := _list(items)) else []


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {plain(item)}" for item in items)
