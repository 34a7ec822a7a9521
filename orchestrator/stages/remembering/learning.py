"""At a run's end: which recalled lessons helped and, if it is green, what it learned."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from greensand.orchestrator.inputs.credentials import secrets_in
from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.runtime.errors import StorageError
from greensand.orchestrator.runtime.memory import likeness
from greensand.orchestrator.runtime.secrets import SECRET_NAME, redact
from greensand.orchestrator.stages.participants import MEMORY
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.remembering.cues import opening, signature
from greensand.orchestrator.stages.result import Result
from greensand.orchestrator.stages.team import Team
from greensand.roles.documents.fixing import RoundEnded, RoundStarted
from greensand.roles.documents.lessons import Learned, LessonKind, Recalled, Recollection
from greensand.roles.documents.source import SourceChanged
from greensand.roles.documents.spec import Amendment
from greensand.roles.documents.verdicts import Checked, Failure
from greensand.roles.secret_files import is_secret
from greensand.roles.state import State

_LONGEST = 2000  # characters. A longer fix is a rewrite, which teaches nothing.


@dataclass
class _Try:
    """One fix round, up to the check that judged it."""

    failures: list[tuple[Failure, str]]
    """Each with its signature."""
    before: Mapping[str, str]
    lessons: tuple[Recollection, ...] = ()
    is_over: bool = False
    after: Mapping[str, str] | None = None
    later: set[str] = field(default_factory=set)
    """What failed in that check, or in any since."""

    def mended(self, failure: Failure) -> bool:
        return self.later.isdisjoint(failure.tests or [failure.summary])


def learn(team: Team, project: Project, settings: Settings, result: Result) -> Result:
    """Trouble with the store is only a note, since the run itself is sound."""
    if team.memory is None or result.status not in ("passed", "failed"):
        return result
    earlier = [message for message in team.pool.messages if isinstance(message, Learned)]
    tries = [it for it in _tries(team, project) if it.after is not None]
    helped = dict(_verdicts(team, tries))
    helped = {id: did for id, did in helped.items() if all(id not in e.helped for e in earlier)}
    is_new = result.status == "passed" and not any(message.kept for message in earlier)
    lessons = [*_fixes(project, tries), *_decisions(team)] if is_new else []
    if not (helped or lessons):
        return result
    given = [value for name, value in settings.sandbox.env.items() if SECRET_NAME.search(name)]
    secrets = [*project.start.secrets, *filter(None, given)]
    try:
        team.memory.judge(helped)
        kept = team.memory.keep(
            (kind, _safe(cue, kind, secrets), _safe(text, kind, secrets))
            for kind, cue, text in lessons
        )
    except StorageError as error:
        return result.model_copy(
            update={"notes": tuple(dict.fromkeys([*result.notes, str(error)]))}
        )
    team.pool.publish(
        MEMORY, f"memory/{len(earlier) + 1}", Learned(kept=tuple(kept), helped=helped)
    )
    return result


def _tries(team: Team, project: Project) -> list[_Try]:
    then = replace(project, state=State(project.language))
    tries: list[_Try] = []
    for message in team.pool.messages:
        then.state.apply(message)
        source, last = then.state.source.current, tries[-1] if tries else None
        match message:
            case RoundStarted():
                failures = [f for assignment in message.assignments for f in assignment.failures]
                _failed(tries, failures)
                signed = [(failure, signature(then, failure)) for failure in failures]
                tries.append(_Try(signed, then.source_texts(source)))
            case Recalled() if last:
                last.lessons = message.lessons
            case RoundEnded() if last:
                last.is_over = True
            case SourceChanged(cause="edited") if last and last.after is None:
                tries.pop()  # Nobody can tell whose fix it was.
            case Checked() if last and last.is_over and message.version == source.version:
                last.after = last.after or then.source_texts(source)
                _failed(tries, list(message.verdict.failures))
    return tries


def _failed(tries: list[_Try], failures: list[Failure]) -> None:
    for each in tries:
        each.later.update(key for it in failures for key in it.tests or [it.summary])


def _verdicts(team: Team, tries: list[_Try]) -> Iterator[tuple[str, bool]]:
    """A fix helped if its failure went. A decision did unless the user had to speak again."""
    plan = team.state.plan
    for each in tries:
        for lesson in each.lessons:
            met = (failure for failure, _ in each.failures if failure.summary == lesson.about)
            yield lesson.id, all(map(each.mended, met))
    for lesson in team.state.recalled:
        if lesson.kind == "answer":
            asked = max(plan.questions, key=lambda q: likeness(q.text, lesson.about), default=None)
            yield lesson.id, not (asked and asked.differs)
        elif lesson.kind == "change":
            yield lesson.id, not _changes(team)


def _fixes(project: Project, tries: list[_Try]) -> Iterator[tuple[LessonKind, str, str]]:
    withdrawn = project.state.tests.withdrawn.keys()
    for each in tries:
        diffs = dict(_diffs(project, each.before, each.after or {}))
        for failure, cue in each.failures:
            diff = diffs.get(failure.path) or "\n".join(diffs.values())
            is_confirmed = each.mended(failure) and withdrawn.isdisjoint(failure.tests)
            if is_confirmed and 0 < len(diff) <= _LONGEST:
                yield "fix", cue, diff


def _diffs(
    project: Project, before: Mapping[str, str], after: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Of the files whose change was not undone later."""
    final = project.source_texts(project.state.source.current)
    for path, text in after.items():
        old = before.get(path, "")
        if (
            old in (text, final.get(path))
            or is_secret(path)
            or project.language.paths.is_test(path)
        ):
            continue
        lines = difflib.unified_diff(old.splitlines(), text.splitlines(), n=2, lineterm="")
        yield path, "\n".join([path, *list(lines)[2:]])


def _decisions(team: Team) -> Iterator[tuple[LessonKind, str, str]]:
    plan = team.state.plan
    for question in plan.questions:
        if question.differs:
            yield "answer", question.text, question.answer or ""
    for change in _changes(team):
        yield "change", opening(plan.spec.text), change[:_LONGEST]


def _changes(team: Team) -> list[str]:
    """Made at this run's review. An update also starts with the amendments of earlier runs."""
    return [
        message.text
        for entry in team.pool.entries
        if isinstance(message := entry.message, Amendment) and entry.step.startswith("resume/")
        if message.text.strip()
    ]


def _safe(text: str, kind: LessonKind, secrets: list[str]) -> str:
    # People paste a key with no quotes around it, as it would stand in a file of variables.
    found = secrets_in({"fix" if kind == "fix" else ".env": text.encode(errors="replace")})
    for secret in sorted({*secrets, *found}, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return redact(text)
