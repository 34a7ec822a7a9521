"""Sends each failure to the engineer who owns its file."""

from collections.abc import Sequence

from greensand.orchestrator.stages.judging.suite import AUTHORITY
from greensand.orchestrator.stages.project import Project
from greensand.roles.documents.fixing import Assignment
from greensand.roles.documents.verdicts import Failure


def assign(project: Project, failures: Sequence[Failure]) -> tuple[Assignment, ...]:
    """No two engineers hold one file, and each also gets the free files that its own rely on."""
    graph = project.state.plan.graph
    shares: dict[str, tuple[list[str], list[Failure]]] = {}
    for failure in sorted(failures, key=lambda failure: AUTHORITY.index(failure.origin)):
        suspects = _suspects(project, failure)
        owners = [owner.id for path in suspects if (owner := graph.owner(path))] or [
            graph.tasks[0].id
        ]
        # Without a traceback the cause is a guess, so such failures stay with one engineer.
        task = next((t for t in owners if t in shares and not failure.path), owners[0])
        paths, theirs = shares.setdefault(task, ([], []))
        paths += suspects
        theirs.append(failure)
    holders = {path: t.id for t in graph.tasks if t.id in shares for path in t.files}
    uses = {module.path: module.uses for module in project.state.plan.design.modules}
    assignments = []
    for task, (paths, theirs) in shares.items():
        own = [path for path, holder in holders.items() if holder == task]
        wanted = dict.fromkeys([*paths, *own, *(u for path in paths for u in uses.get(path, ()))])
        files = tuple(path for path in wanted if holders.setdefault(path, task) == task)
        assignments.append(Assignment(task=task, files=files, failures=tuple(theirs)))
    return tuple(assignments)


def _suspects(project: Project, failure: Failure) -> list[str]:
    """The files where the cause may lie, likeliest first."""
    design, syntax = project.state.plan.design, project.language.syntax
    if failure.path:
        return [failure.path]
    code = [module for module in design.modules if syntax.is_code(module.path)]
    names = project.language.interfaces.homes(design)
    called = {names[name] for name in syntax.names_used(failure.test_source) & names.keys()}
    reached = {m.path for m in code if project.language.paths.module_name(m.path) in called}
    meeting = [m for m in code if not set(m.requirements).isdisjoint(failure.requirements)]
    modules = meeting or [m for m in code if m.path in reached] or code
    ranked = sorted(
        modules, key=lambda m: (m.path not in reached, not m.interfaces, len(m.requirements))
    )
    return [module.path for module in ranked]
