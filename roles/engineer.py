"""Engineers write a task's files and fix its failures. They never see the tests, only failures."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

from greensand.roles.brief import brief, design_for, requirements_of
from greensand.roles.context import Context
from greensand.roles.documents.fixing import Approach, Assignment, Dispute, RoundStarted, Ruling
from greensand.roles.documents.lessons import Recalled
from greensand.roles.documents.plan import Design, Module, Requirements, Task, TaskGraph
from greensand.roles.documents.source import SourceChanged
from greensand.roles.documents.spec import Amendment, Memo, Spec
from greensand.roles.documents.verdicts import Failure, Verdict
from greensand.roles.documents.work import Exchange, SourceEdited
from greensand.roles.participant import Participant
from greensand.roles.ports import Request, Unusable
from greensand.roles.replies.code import parse_changes
from greensand.roles.replies.reasoning import strip_reasoning
from greensand.roles.safe_edits import check_change
from greensand.sandbox.options import CheckOptions

PARTICIPANT = Participant(
    "engineer",
    reads=(
        *(Spec, Amendment, Memo, Requirements, Design, TaskGraph),
        *(SourceChanged, SourceEdited, RoundStarted, Ruling, Recalled),
    ),
    publishes=(SourceChanged, Exchange, Dispute),
)
_OTHER_FILES = 0.24  # of the window, for source shown beside the files at fault
_DISPUTE = re.compile(r"^[\s>*`-]*DISPUTE[*`:]*\s+(\S.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Work:
    files: dict[str, str] = field(default_factory=dict)
    disputes: tuple[Dispute, ...] = ()


@dataclass(frozen=True)
class FixOptions:
    approach: Approach = "edit"
    disputes: bool = True
    afresh: bool = False
    """Write the file at fault again without seeing it."""
    temperature: float = 0.2
    retries: int | None = None

    @property
    def stalled(self) -> bool:
        return self.approach != "edit"


class WorkingCopy(Protocol):
    """The project as an engineer may have it now: no held-back tests."""

    @property
    def files(self) -> Mapping[str, str | bytes]: ...

    @property
    def taken(self) -> frozenset[str]:
        """Files that other engineers hold in this round."""

    async def options(self) -> CheckOptions:
        """For a job with the packages and services that the project needs."""

    async def check(self) -> Verdict:
        """The visible checks, once QA's first tests are there."""


def users_files(context: Context) -> set[str]:
    """A person's edits and an existing project's files, which are never thrown away."""
    return {*context.state.source.edited, *context.existing}


async def write(context: Context, step: str, task: Task, paths: Sequence[str]) -> dict[str, str]:
    plan = context.state.plan
    earlier = [path for t in plan.graph.tasks if t.id in task.after for path in t.files]
    requirements = requirements_of(plan, task.requirements)
    packs = task == plan.graph.tasks[0] and task.files[0] in paths
    values = {"paths": paths, "notes": task.notes, "packages": plan.design.packages, "packs": packs}
    request = context.richest(
        context.request(
            step,
            "write",
            brief(context, requirements, paths, lean=lean) | values | {"files": files},
            needs=300 * len(paths),
            wants=16_000,
            stage="write",
        )
        for files, lean in (
            (within(context.state.source.files, earlier, context.room(_OTHER_FILES)), False),
            ({}, False),
            ({}, True),
        )
    )
    return await context.model.ask(request, partial(_whole_files, context=context, paths=paths))


async def write_piece(context: Context, step: str, path: str) -> dict[str, str]:
    """The smaller piece: one file, after a worked example."""
    return await _piece(context, step, path, "write", {}, stage="write")


async def fix_piece(
    context: Context, step: str, assignment: Assignment, options: FixOptions
) -> Work:
    """The smaller piece: one whole file, for the first two failures."""
    path, source = assignment.files[0], context.state.source.files
    shown = {path: source[path]} if path in source and not options.afresh else {}
    values = {"files": shown, "failures": assignment.failures[:2]}
    how = {
        "temperature": options.temperature,
        "retries": options.retries,
        "stronger": options.stalled,
    }
    return Work(await _piece(context, f"{step}/small", path, "fix", values, **how))


async def _piece(
    context: Context, step: str, path: str, template: str, values: Mapping[str, object], **how: Any
) -> dict[str, str]:
    template = f"{context.language.prompts}/small/{template}"
    context = replace(context, shares_spec=False)
    request = context.richest(
        context.request(step, template, {**shown, **values}, needs=300, wants=2000, **how)
        for shown in _small_briefs(context, path)
    )
    return await context.model.ask(request, partial(_whole_files, context=context, paths=[path]))


def _small_briefs(context: Context, path: str) -> Iterator[dict[str, object]]:
    plan = context.state.plan
    design, outline = design_for(plan.design, [path]), context.language.interfaces.outline
    module = next((m for m in design.modules if m.path == path), Module(path=path))
    requirements = requirements_of(plan, module.requirements)
    others = "\n".join(f"# {m.name}\n{outline(m)}" for m in design.modules if m is not module)
    for lean in (False, True):
        values = brief(
            context, requirements, [path], whole_spec=len(plan.design.modules) == 1, lean=lean
        )
        shown = values["design"]
        assert isinstance(shown, Design)
        spec = str(values["spec"]) or "\n".join(requirement.text for requirement in requirements)
        yield {
            "spec": "\n".join([spec, *shown.contract]),
            "path": path,
            "signatures": outline(module) or module.purpose,
            "others": others,
        }


def _whole_files(text: str, context: Context, paths: Sequence[str]) -> dict[str, str]:
    language, only = context.language, paths[0] if len(paths) == 1 else None
    files = changes_in(text, context, {}, partial(_is_free, context, paths), only)
    files = dict.fromkeys(filter(language.paths.is_marker, paths), "") | files
    if absent := [path for path in paths if path not in files]:
        raise Unusable(
            f"The reply lacks {', '.join(absent)}. Give each file's path on a line, then the "
            "whole file in a fenced block."
        )
    language.source_rules.require_interfaces(files, context.state.plan.design)
    return files


def _is_free(context: Context, own: Sequence[str], path: str) -> bool:
    """Beside its own files, an engineer who cannot run tests may add any that is no test."""
    others = context.state.plan.graph.owner(path) or context.language.paths.is_test(path)
    return path in own or not (others or path in context.existing)


async def fix(context: Context, step: str, assignment: Assignment, options: FixOptions) -> Work:
    def parse(text: str) -> Work:
        source = {**context.existing, **context.state.source.files}
        only = assignment.files[0] if len(assignment.files) == 1 else None
        files = changes_in(
            text, context, source, partial(_is_free, context, assignment.files), only
        )
        context.language.source_rules.require_interfaces(files, context.state.plan.design)
        work = Work(
            files, disputes_in(context, text, assignment.failures) if options.disputes else ()
        )
        if not work.files and not work.disputes:
            way_out = ", or dispute a failing test by its id" if options.disputes else ""
            raise Unusable(f"The reply changes nothing. Change a file{way_out}.")
        return work

    request = context.richest(_fix_requests(context, step, assignment, options))
    return await context.model.ask(request, parse)


def _fix_requests(
    context: Context, step: str, assignment: Assignment, options: FixOptions
) -> Iterator[Request]:
    source = {**context.existing, **context.state.source.files}
    first, *others = assignment.files
    afresh = [first] if options.afresh and first not in users_files(context) else []
    for most, room, lean in ((8, context.room(_OTHER_FILES), False), (3, 0, False), (1, 0, True)):
        failures = assignment.failures[:most]
        files = within(source, others, room)
        if not afresh and first in source:
            files = {first: source[first]} | files
        values = failure_brief(context, failures, [first, *files], lean=lean)
        values |= {
            "files": files,
            "afresh": afresh,
            "stalled": options.stalled,
            "disputes": options.disputes,
        }
        yield context.request(
            step,
            "fix",
            values,
            needs=400,
            wants=16_000,
            temperature=options.temperature,
            stronger=options.stalled,
        )


def failure_brief(
    context: Context, failures: Sequence[Failure], paths: Sequence[str], *, lean: bool
) -> dict[str, object]:
    plan = context.state.plan
    ids = [requirement for failure in failures for requirement in failure.requirements]
    if not failures or not all(failure.requirements for failure in failures):
        ids += [
            r for module in plan.design.modules if module.path in paths for r in module.requirements
        ]
    if plan.requirements.revision and not failures:
        ids = [requirement.id for requirement in plan.requirements.in_hand]
    return brief(context, requirements_of(plan, ids), paths, lean=lean) | {
        "failures": failures,
        "rulings": [ruling for ruling in context.state.loop.rulings if ruling.decision == "upheld"],
        "packages": plan.design.packages,
    }


def changes_in(
    text: str,
    context: Context,
    source: Mapping[str, str],
    may_write: Callable[[str], bool],
    only: str | None = None,
) -> dict[str, str]:
    """The new text of each file that a reply changes, if the engineer may change it so."""
    language, plan = context.language, context.state.plan
    files = parse_changes(
        text,
        source,
        language.syntax,
        default_path=only,
        expected=plan.design.paths,
        real_path=context.originals.real_path,
        check=partial(check_change, context),
    )
    files = language.source_rules.accept(
        files, lambda p: may_write(p) and p not in context.protected
    )
    for path, new in files.items():
        language.source_rules.vet(path, new, source.get(path, ""), plan.design, context.existing)
    return files


def disputes_in(context: Context, text: str, failures: Sequence[Failure]) -> tuple[Dispute, ...]:
    """A test's name may hold a colon too, so each is tried as the one before the reason."""
    is_called, found = context.language.test_files.is_called, {}
    for line in _DISPUTE.findall(strip_reasoning(text)):
        for colon in re.finditer(r":\s+(?=\S)", line):
            name, reason = line[: colon.start()].strip("*`\"'"), line[colon.end() :].strip()
            for failure in failures:
                for test in failure.tests:
                    if failure.origin and is_called(test, name):
                        found[test] = Dispute(test=test, origin=failure.origin, reason=reason)
    return tuple(found.values())


def within(source: Mapping[str, str], paths: Sequence[str], room: int) -> dict[str, str]:
    files = {}
    for path in paths:
        if path in source and len(source[path]) < room:
            files[path] = source[path]
            room -= len(source[path])
    return files
