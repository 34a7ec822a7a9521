"""The project manager splits the design into tasks: no cycle, and one owner for each file."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from graphlib import CycleError, TopologicalSorter

from greensand.roles.context import Context
from greensand.roles.documents.plan import Design, Task, TaskGraph
from greensand.roles.documents.spec import Amendment, Memo, Spec
from greensand.roles.message import Record
from greensand.roles.participant import Participant
from greensand.roles.ports import NoUsableReply, Unusable
from greensand.roles.replies.documents import parse_document, schema_of

PARTICIPANT = Participant(
    "project_manager", reads=(Spec, Amendment, Memo, Design), publishes=(TaskGraph,)
)


class _TaskItem(Record):
    id: str
    files: tuple[str, ...]
    after: tuple[str, ...] = ()
    notes: str = ""


class _TasksReply(Record):
    tasks: tuple[_TaskItem, ...]


async def write_tasks(context: Context, step: str) -> TaskGraph:
    design = context.state.plan.design
    if len(design.modules) > 1:
        how = {"schema": schema_of(_TasksReply), "needs": 100 + 30 * len(design.modules)}
        request = context.request(step, "tasks", {"design": design}, stage="plan", **how)
        with suppress(NoUsableReply):
            return await context.model.ask(request, partial(_parse, design=design))
    return task_for_each_file(design)


def task_for_each_file(design: Design) -> TaskGraph:
    return _graph(design, [_TaskItem(id=path, files=(path,)) for path in design.paths])


def one_task(design: Design) -> TaskGraph:
    return _graph(design, [_TaskItem(id="all", files=design.paths)])


def _parse(text: str, design: Design) -> TaskGraph:
    items = parse_document(text, _TasksReply).tasks
    owners = Counter(path for item in items for path in item.files)
    if wrong := [path for path in design.paths if owners[path] != 1]:
        raise Unusable(f"Each of these must be in exactly one task: {', '.join(wrong)}.")
    if extra := sorted(owners.keys() - design.paths):
        raise Unusable(f"These files are not in the design: {', '.join(extra)}.")
    order = {item.id: item.after for item in items}
    if len(order) < len(items) or any(a not in order for item in items for a in item.after):
        raise Unusable("Each `id` must be unique, and `after` may hold only those ids.")
    try:
        TopologicalSorter(order).prepare()
    except CycleError as error:
        raise Unusable(f"These tasks wait for each other: {' -> '.join(error.args[1])}.") from error
    return _graph(design, [item for item in items if item.files])


def _graph(design: Design, items: Sequence[_TaskItem]) -> TaskGraph:
    """A task's requirements are its files', so the graph covers all that the design does."""
    ids = {item.id: f"T{n}" for n, item in enumerate(items, 1)}
    tasks = []
    for item in items:
        met = (r for m in design.modules if m.path in item.files for r in m.requirements)
        tasks.append(
            Task(
                id=ids[item.id],
                files=item.files,
                requirements=tuple(dict.fromkeys(met)),
                after=tuple(ids[other] for other in item.after if other in ids),
                notes=item.notes,
            )
        )
    return TaskGraph(tasks=tuple(tasks))
