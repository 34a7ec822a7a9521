"""An engineer's own bounded loop: read, search, run, edit. It needs no native tool calls."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from greensand.roles.context import Context
from greensand.roles.documents.fixing import Assignment, Dispute
from greensand.roles.engineer import (
    FixOptions,
    Work,
    WorkingCopy,
    changes_in,
    disputes_in,
    failure_brief,
)
from greensand.roles.languages.base import Language
from greensand.roles.markdown import clip, fenced
from greensand.roles.ports import NoUsableReply, Request, Turn, Unusable
from greensand.roles.replies.blocks import code_blocks
from greensand.roles.replies.reasoning import strip_reasoning
from greensand.roles.secret_files import is_secret

_COMMAND = re.compile(r"^`?(READ|GREP|RUN|TEST|DONE)\b:?[ \t]*(.*?)`?[ \t]*$", re.MULTILINE)
_OUTPUT = 0.06  # of the window, for one command's output
_COMMANDS = 8  # a turn
_REMEMBERED = 3  # turns whose output stays in the prompt


@dataclass
class _Inquiry:
    context: Context
    copy: WorkingCopy
    assignment: Assignment
    options: FixOptions
    steps: int
    changed: dict[str, str] = field(default_factory=dict)

    @property
    def texts(self) -> dict[str, str]:
        written = {p: text for p, text in self.copy.files.items() if isinstance(text, str)}
        return {
            **self.context.existing,
            **written,
            **self.context.state.source.files,
            **self.changed,
        }

    @property
    def files(self) -> dict[str, str | bytes]:
        return {p: data for p, data in self.copy.files.items() if not is_secret(p)} | self.changed

    def may_write(self, path: str) -> bool:
        # In an existing project, the cause may lie where the architect did not look.
        is_new_test = (
            self.context.language.paths.is_test(path) and path not in self.context.existing
        )
        return path not in self.copy.taken and not is_new_test

    def parse(
        self, reply: str
    ) -> tuple[str, dict[str, str], list[tuple[str, str]], tuple[Dispute, ...]]:
        reply = prose = strip_reasoning(reply)
        for block in code_blocks(reply, self.context.language.syntax):
            if block.path or "<<<<<<<" in block.text:
                prose = prose.replace(block.text, "")
        files = changes_in(reply, self.context, self.texts, self.may_write)
        commands = _COMMAND.findall(prose)
        failures = self.assignment.failures if self.options.disputes else ()
        disputes = disputes_in(self.context, prose, failures)
        if not (files or commands or disputes):
            raise Unusable("The reply has no change and no command, such as READ path or DONE.")
        if ("DONE", "") in commands and not (
            files
            or self.changed
            or disputes
            or self.assignment.failures
            or self.context.state.plan.requirements.revision
        ):
            raise Unusable("You have changed nothing yet.")
        return reply, files, commands, disputes


async def investigate(
    context: Context,
    step: str,
    assignment: Assignment,
    copy: WorkingCopy,
    options: FixOptions,
    steps: int,
) -> Work:
    """With no failures in the assignment, this makes the designed change to an existing project."""
    session = _Inquiry(context, copy, assignment, options, steps)
    opening = context.richest(_openings(session, step))
    history: list[tuple[str, str]] = []
    disputes: list[Dispute] = []
    for turn in range(1, steps + 1):
        request = context.richest(_with_history(opening, f"{step}/turn-{turn}", history))
        try:
            reply, files, commands, disputed = await context.model.ask(request, session.parse)
        except NoUsableReply:
            break
        session.changed |= files
        disputes += disputed
        if any(verb == "DONE" for verb, _ in commands) or (disputed and not commands):
            break
        seen = [f"Changed {path}." for path in files]
        seen += [f"{v} {a}\n{await _observe(session, v, a)}" for v, a in commands[:_COMMANDS]]
        history.append((reply, "\n\n".join([*seen, f"Turns left: {steps - turn}."])))
    return Work(session.changed, tuple(disputes))


def _openings(session: _Inquiry, step: str) -> Iterator[Request]:
    context, assignment = session.context, session.assignment
    plan = context.state.plan
    maps = context.language.project_map
    for most, share, lean in ((6, 0.2, False), (2, 0.06, False), (1, 0.015, True)):
        room = context.room(share)
        places = maps.places(session.texts, assignment, plan.design, room)
        values = failure_brief(context, assignment.failures[:most], assignment.files, lean=lean) | {
            "steps": session.steps,
            "disputes": session.options.disputes and bool(assignment.failures),
            "project_map": maps.project_map(context.existing, plan.spec_text, room // 8),
            "excerpts": maps.excerpts(session.texts, places, room),
            "paths": assignment.files,
            "notes": " ".join(
                task.notes for task in plan.graph.tasks if task.id == assignment.task
            ),
            "edited": context.hand_edits,
            "may_change": "any source file"
            if context.existing
            else ", ".join(filter(session.may_write, plan.design.paths)),
        }
        stage = "fix" if assignment.failures else "write"
        yield context.request(
            step,
            "investigate",
            values,
            needs=400,
            wants=16_000,
            stage=stage,
            stronger=session.options.stalled,
        )


def _with_history(opening: Request, step: str, history: list[tuple[str, str]]) -> Iterator[Request]:
    for remembered in range(_REMEMBERED, 0, -1):
        turns = list(opening.turns)
        for age, (reply, seen) in zip(range(len(history), 0, -1), history, strict=True):
            turns += [
                Turn("assistant", reply),
                Turn("user", seen if age <= remembered else "(Output dropped.)"),
            ]
        yield replace(opening, step=step, turns=tuple(turns))


async def _observe(session: _Inquiry, verb: str, argument: str) -> str:
    copy, language, room = session.copy, session.context.language, session.context.room(_OUTPUT)
    if verb == "READ":
        try:
            title, text = language.project_map.excerpt(session.texts, argument, 2 * room)
        except LookupError as error:
            return str(error)
        return f"{title}\n{fenced(text)}"
    if verb == "GREP":
        return fenced(clip(_grep(session.texts, argument, language), room))
    options = await copy.options()
    if verb == "RUN":
        async with session.context.runner.shell(session.files, options) as shell:
            ran = await shell.run(argument, options.timeout)
        return f"{ran.limit or f'Exit code {ran.exit_code}'}\n{fenced(clip(ran.output, room))}"
    failing = [test for failure in session.assignment.failures for test in failure.tests]
    select = tuple(language.test_files.ids_from(argument) or failing)
    options = options.model_copy(update={"select": select, "lint": False, "coverage": False})
    report = await session.context.runner.check(session.files, options)
    lines = [f"{t.id}: {t.exception} {t.message}" for t in report.tests if t.failed]
    return fenced(
        clip("\n".join([f"{report.counts.passed} passed. {report.incomplete}", *lines]), room)
    )


def _grep(texts: Mapping[str, str], wanted: str, language: Language) -> str:
    if wanted[:1] in "'\"" and wanted[-1:] == wanted[:1]:
        wanted = wanted[1:-1]
    hits = [
        f"{path}:{number}: {line.strip()[:160]}"
        for path in sorted(
            texts,
            key=lambda path: (
                not language.syntax.is_code(path),
                language.paths.is_test(path),
                path,
            ),
        )
        if wanted in texts[path]
        for number, line in enumerate(texts[path].split("\n"), 1)
        if wanted in line
    ]
    return "\n".join([*hits[:30], f"({len(hits)} lines match)"])
