"""Finds the lessons that match, and journals them so that resume and replay need no store."""

from collections.abc import Callable, Iterable, Sequence

from greensand.orchestrator.runtime.errors import StorageError
from greensand.orchestrator.runtime.memory import Memory
from greensand.orchestrator.stages.participants import MEMORY, note
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.remembering.cues import opening, signature
from greensand.orchestrator.stages.team import Team
from greensand.roles import engineer, product_manager
from greensand.roles.documents.fixing import RoundStarted
from greensand.roles.documents.lessons import Recalled, Recollection
from greensand.roles.documents.questions import Question
from greensand.roles.questions import may_ask

_MOST = 3  # at a time
_FAILURES = 12  # of one engineer that are looked up


def recall_fixes(team: Team, project: Project, round_: RoundStarted) -> None:
    def find(memory: Memory) -> Iterable[Recollection]:
        for assignment in round_.assignments:
            for failure in assignment.failures[:_FAILURES]:
                for lesson in memory.recall("fix", signature(project, failure), 2):
                    yield Recollection(**dict(lesson), about=failure.summary)

    if team.tactics(engineer.PARTICIPANT).habits.learns:
        _recall(team, f"round-{round_.round}", find)


def recall_changes(team: Team) -> None:
    """What the user asked for at the review of a spec like this one."""

    def find(memory: Memory) -> Iterable[Recollection]:
        cue = opening(team.state.plan.spec.text)
        return (Recollection(**dict(lesson)) for lesson in memory.recall("change", cue))

    role = product_manager.PARTICIPANT
    if may_ask(team.context(role)) and team.tactics(role).habits.learns:
        _recall(team, "memory/changes", find)


def recall_answers(team: Team, questions: Sequence[Question]) -> bool:
    """Whether the user has answered one of these before, and not as its default does."""

    def find(memory: Memory) -> Iterable[Recollection]:
        for question in questions:
            for lesson in memory.recall("answer", question.text, 1):
                if lesson.text != question.default:
                    yield Recollection(**dict(lesson), about=question.text)

    return bool(questions and _recall(team, "memory/answers", find, len(questions)))


def _recall(
    team: Team, step: str, find: Callable[[Memory], Iterable[Recollection]], most: int = _MOST
) -> tuple[Recollection, ...]:
    """A lesson is shown once in a run: if its failure stays, it did not help."""
    for entry in (*team.pool.entries, *team.replayed):
        if entry.step == step and isinstance(entry.message, Recalled):
            team.pool.publish(MEMORY, step, entry.message)
            return entry.message.lessons
    if team.memory is None:
        return ()
    shown, found = {lesson.text for lesson in team.state.recalled}, dict[str, Recollection]()
    try:
        for lesson in find(team.memory):
            if lesson.text not in shown:
                found.setdefault(lesson.text, lesson)
    except StorageError as error:
        note(team.pool, str(error))
    team.pool.publish(MEMORY, step, recalled := Recalled(lessons=tuple(found.values())[:most]))
    return recalled.lessons
