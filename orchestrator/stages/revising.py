"""From a project's record and its changed spec to requirements, a design and one task."""

from greensand.orchestrator.inputs.revised import changed_files, difference
from greensand.orchestrator.stages import planning
from greensand.orchestrator.stages.participants import ORCHESTRATOR, note
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.team import Team
from greensand.orchestrator.stages.writing.source import announce
from greensand.roles import architect, engineer, product_manager, project_manager, revision
from greensand.roles.documents.plan import Design, Requirements, Task, TaskGraph
from greensand.roles.documents.source import SourceChanged
from greensand.roles.redesign import redesign
from greensand.roles.spec_ids import traced
from greensand.roles.state import digest


def keep_plan(team: Team, project: Project) -> None:
    role, record = product_manager.PARTICIPANT, project.start.record
    diff = difference(record, team.state.plan.spec_text)
    requirements = revision.carried_over(team.context(role), record.requirements, diff)
    team.pool.publish(role, "product_manager/unchanged", requirements)
    team.pool.publish(architect.PARTICIPANT, "architect/unchanged", record.design)


async def revise_requirements(team: Team, project: Project) -> None:
    record, plan = project.start.record, team.state.plan

    async def write(step: str) -> Requirements:
        changes = difference(record, plan.spec_text), changed_files(record, plan.spec)
        context = team.context(product_manager.PARTICIPANT)
        revised = await revision.revise(context, step, record.requirements, *changes)
        return traced(revised, plan.spec_text, changes[0].added)

    await planning.write_requirements(team, "revision", write)


async def revise_design(team: Team, project: Project) -> None:
    old = project.start.record.design

    async def write(step: str) -> tuple[Design, list[str]]:
        if not _needs_work(team):
            return old, []
        return await redesign(team.context(architect.PARTICIPANT), step, old)

    await planning.write_design(team, "redesign", write)


def _needs_work(team: Team) -> bool:
    """New words for the same behaviour need none."""
    changed = team.state.plan.requirements.revision
    return bool(changed and (changed.changes or changed.binds_design))


def write_task(team: Team, project: Project) -> bool:
    """False if there is nothing for an engineer to do."""
    plan = team.state.plan
    ids = tuple(requirement.id for requirement in plan.requirements.in_hand)
    gone = [
        *dropped_files(project),
        *(f"`{name}` in {path}" for path, name in dropped_names(project)),
    ]
    notes = f"Delete {', '.join(gone)}." if gone else ""
    files = tuple(path for path in plan.design.paths if path in plan.design.touched)
    task = Task(id="T1", files=files or plan.design.paths, requirements=ids, notes=notes)
    team.pool.publish(
        project_manager.PARTICIPANT, "project_manager/tasks", TaskGraph(tasks=(task,))
    )
    if not _needs_work(team):
        note(team.pool, "The product manager found that no criterion changes, so no code did.")
        announce(team, f"engineer/write/{task.id}", engineer.Work(), task.id)
    return _needs_work(team)


def dropped_files(project: Project) -> list[str]:
    paths = project.state.plan.design.paths
    return [path for path in project.start.record.design.paths if path not in paths]


def dropped_names(project: Project) -> list[tuple[str, str]]:
    """The public names that the design has lost, each with its file."""
    old, homes = project.start.record.design, project.language.interfaces.homes
    kept = homes(project.state.plan.design)
    return [
        (module.path, name)
        for module in old.modules
        for name in homes(old.model_copy(update={"modules": (module,)}))
        if name not in kept
    ]


def delete_dropped_files(team: Team, project: Project) -> None:
    """An engineer without tools cannot. A file with a person's work in it is never deleted so."""
    theirs = project.start.edited | team.state.source.files.keys()
    if removed := tuple(path for path in dropped_files(project) if path not in theirs):
        change = SourceChanged(files={}, removed=removed, cause="written")
        team.pool.publish(ORCHESTRATOR, "dropped", change)


def name_replaced_edits(team: Team, project: Project) -> None:
    """The documents are drawn from the spec and the record, so an edit of one cannot last."""
    start, ours = project.start, project.record()
    for path, known in start.record.documents.items():
        text = start.texts.get(path)
        if text and digest(text) != known and not path.endswith("/spec.md") and path in ours:
            advice = "Put it in the spec. Your version is in .greensand/original.zip."
            note(team.pool, f"Your edit of {path} is not kept, as that is derived. {advice}")
