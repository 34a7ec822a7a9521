"""At a run's end: which recalled lessons helped and, if it is green, what it learned."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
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
from greensand.roles.documents.lessons import Learned, LessonKind, Previewed, Recalled, Recollection
from greensand.roles.documents.source import SourceChanged
from greensand.roles.documents.spec import Amendment
from greensand.roles.documents.verdicts import Checked, Failure
from greensand.roles.secret_files import is_secret
from greensand.roles.state import State

_LONGEST = 2000  # characters. A longer fix is a rewrite, which teaches nothing.


@dataclass
class _Try:
    """A fix round, or an engineer's work after a check of their own, up to the next check."""

    failures: list[tuple[Failure, str]]
    """Each with its signature."""
    before: Mapping[str, str]
    is_over: bool
    """Whether the next check judges it."""
    lessons: tuple[Recollection, ...] = ()
    after: Mapping[str, str] | None = None
    later: set[str] = field(default_factory=set)
    """What failed in that check, or in any since."""
    outlasting: set[str] = field(default_factory=set)
    """Those of them that still failed once the engineers had done."""

    def mended(self, failure: Failure) -> bool:
        return self.later.isdisjoint(_keys(failure))


def _keys(failure: Failure) -> Sequence[str]:
    return failure.tests or [failure.summary]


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

    def begin(failures: Sequence[Failure], *, is_over: bool) -> None:
        signed = [(failure, signature(then, failure)) for failure in failures]
        tries.append(_Try(signed, then.source_texts(then.state.source.current), is_over))

    def judge(failures: Sequence[Failure], *, is_done: bool = True) -> None:
        keys = [key for failure in failures for key in _keys(failure)]
        for each in tries:
            if each.is_over:
                each.after = each.after or then.source_texts(then.state.source.current)
                each.later.update(keys)
                each.outlasting.update(keys if is_done else ())

    for message in team.pool.messages:
        then.state.apply(message)
        match message:
            case RoundStarted():
                judge(failures := [f for each in message.assignments for f in each.failures])
                begin(failures, is_over=False)
            case RoundEnded():
                for each in tries:
                    each.is_over = True
            case Previewed():
                judge(message.failures, is_done=False)
                begin(message.failures, is_over=True)
            case Checked() if message.version == then.state.source.version:
                judge(message.verdict.failures)
            case Recalled() if tries:
                tries[-1].lessons = message.lessons
            case SourceChanged(cause="edited"):  # Nobody can tell whose fix it was.
                tries[:] = [each for each in tries if each.after is not None]
    return tries


def _verdicts(team: Team, tries: list[_Try]) -> Iterator[tuple[str, bool]]:
    """A fix helped if its failure went. A decision did unless the user had to speak again."""
    plan = team.state.plan
    for each in tries:
        for lesson in each.lessons:
            met = (failure for failure, _ in each.failures if failure.summary == lesson.about)
            keys = (key for failure in met for key in _keys(failure))
            yield lesson.id, each.outlasting.isdisjoint(keys)
    for lesson in team.state.recalled:
        if lesson.kind == "answer":
            asked = max(plan.questions, key=lambda q: likeness(q.text, lesson.about), default=None)
            yield lesson.id, not (asked and asked.differs)
        elif lesson.kind == "change":
            yield lesson.id, not _changes(team)


def _fixes(project: Project, tries: list[_Try]) -> Iterator[tuple[LessonKind, str, str]]:
    withdrawn, is_test = project.state.tests.withdrawn.keys(), project.language.paths.is_test
    for each in tries:
        diffs = dict(_diffs(project, each.before, each.after or {}))
        tests = [
            {path: text for path, text in (files or {}).items() if is_test(path)}
            for files in (each.before, each.after)
        ]
        for failure, cue in each.failures:
            diff = diffs.get(failure.path) or "\n".join(diffs.values())
            test_gave_way = not withdrawn.isdisjoint(failure.tests) or (
                failure.origin == "engineer" and tests[0] != tests[1]
            )
            if each.mended(failure) and not test_gave_way and 0 < len(diff) <= _LONGEST:
                yield "fix", cue, diff


def _diffs(
    project: Project, before: Mapping[str, str], after: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Of the files whose change was not undone later. Writing a designed module is no fix."""
    final = project.source_texts(project.state.source.current)
    unwritten = set(project.state.plan.design.paths) - before.keys()
    for path, text in after.items():
        old, is_private = (
            before.get(path, ""),
            is_secret(path) or project.language.paths.is_test(path),
        )
        if not (old in (text, final.get(path)) or path in unwritten or is_private):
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
