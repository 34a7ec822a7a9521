"""Finds the lessons that match, and journals them so that resume and replay need no store."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from greensand.orchestrator.runtime.errors import StorageError
from greensand.orchestrator.runtime.memory import Memory
from greensand.orchestrator.stages.participants import MEMORY, note
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.remembering.cues import opening, signature
from greensand.orchestrator.stages.team import Team
from greensand.roles import engineer, product_manager
from greensand.roles.documents.fixing import RoundStarted
from greensand.roles.documents.lessons import Previewed, Recalled, Recollection
from greensand.roles.documents.questions import Question
from greensand.roles.documents.verdicts import Failure
from greensand.roles.questions import may_ask

_MOST = 3  # at a time
_FAILURES = 12  # of one engineer that are looked up


def recall_for_round(team: Team, project: Project, round_: RoundStarted) -> None:
    if team.tactics(engineer.PARTICIPANT).habits.learns:
        failures = [f for each in round_.assignments for f in each.failures[:_FAILURES]]
        _recall(team, f"round-{round_.round}", partial(_fixes, project, failures))


def recall_for_check(team: Team, project: Project, failures: tuple[Failure, ...]) -> None:
    """An engineer with tools meets most failures here, and mends them before any round."""
    if team.memory:
        step = f"memory/check-{len(team.pool.entries)}"
        team.pool.publish(MEMORY, step, Previewed(failures=failures))
        _recall(team, step, partial(_fixes, project, failures[:_FAILURES]))


def _fixes(project: Project, failures: Sequence[Failure], memory: Memory) -> Iterable[Recollection]:
    for failure in failures:
        for lesson in memory.recall("fix", signature(project, failure), 2):
            yield Recollection(**dict(lesson), about=failure.summary)


def recall_as_recorded(team: Team) -> None:
    """A replay has no store, and runs no engineer's check again."""
    for entry in team.replayed:
        if isinstance(entry.message, Recalled):
            team.pool.publish(MEMORY, entry.step, entry.message)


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
    """A lesson is recalled once in a run: if its failure stays, it did not help."""
    for entry in team.pool.entries:
        if entry.step == step and isinstance(entry.message, Recalled):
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
