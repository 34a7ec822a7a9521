"""The `memory` commands."""

from datetime import datetime
from textwrap import indent
from typing import Annotated

import typer

from greensand.cli.output import JsonOption, print_json, show

app = typer.Typer(rich_markup_mode=None, help="See or delete what runs have learned.")

Scope = Annotated[
    str | None, typer.Option("--scope", metavar="NAME", help="Only this one, as `list` shows it.")
]


@app.command("list")
def list_lessons(scope: Scope = None, as_json: JsonOption = False) -> None:
    """Show the lessons, the newest first."""
    from greensand.orchestrator.runtime.memory import FORMAT, Memory, usual_path
    from greensand.orchestrator.runtime.phrases import count

    memory = Memory(usual_path())
    lessons = [lesson for lesson in memory.everything() if scope in (None, lesson.scope)]
    if as_json:
        listed = [lesson.model_dump() for lesson in lessons]
        print_json({"format": FORMAT, "path": str(memory.path), "lessons": listed})
        return
    for it in lessons:
        day = datetime.fromtimestamp(it.learned).date()
        show(f"{it.id}  {it.kind}  {day}  helped {count(it.helped, 'time')}  {it.scope}", "bold")
        show(f"{indent(it.cue, '  ')}\n{indent(it.text, '    ')}\n")
    show(f"{count(len(lessons), 'lesson')} in {memory.path}")


@app.command()
def forget(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    scope: Scope = None,
    everything: Annotated[bool, typer.Option("--all", help="Those of every scope.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete these lessons, those of one scope, or all."""
    from greensand.orchestrator.runtime.errors import InvalidInput
    from greensand.orchestrator.runtime.memory import FORMAT, Memory, usual_path
    from greensand.orchestrator.runtime.phrases import count

    if sum(map(bool, (ids, scope, everything))) != 1:
        raise InvalidInput("Say what to forget: either the lessons' ids, or --scope, or --all.")
    memory = Memory(usual_path())
    known = {lesson.id for lesson in memory.everything() if scope in (None, lesson.scope)}
    if (wrong := set(ids or ()) - known) or (scope and not known):
        what = f"lesson {min(wrong)}" if wrong else f"scope {scope}"
        raise InvalidInput(f"There is no {what}. See `greensand memory list`.")
    if chosen := sorted(set(ids or known)):
        memory.forget(chosen)
    if as_json:
        print_json({"format": FORMAT, "forgotten": chosen})
    else:
        show(f"Forgot {count(len(chosen), 'lesson')}.")
