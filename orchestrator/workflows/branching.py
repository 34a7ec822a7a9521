"""`--git`: a green run becomes a commit on a new branch, with the text for a pull request."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from greensand.orchestrator.inputs.settings import Settings
from greensand.orchestrator.reports import ci_formats, wording
from greensand.orchestrator.reports.story import latest
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.stages.delivery.repository import Repository
from greensand.orchestrator.stages.delivery.workspace import STATE, Workspace
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.result import Commit, Result, WorkflowName
from greensand.roles.message import Message

_TEXT = f"{STATE}/pull-request.md"
_VERBS = {"verify_and_fix": "Fix", "update": "Update"}


class BranchPoint(Message):
    """Where the run is to be committed. A replay's journal has none, so it commits nothing."""

    project: str = ""
    """Empty for a new one, which is in the run's own folder."""
    parent: Annotated[str, Field(pattern=r"^[0-9a-f]*$")] = ""
    """Where the branch starts if the project's own files are left alone."""


def branch_point(workflow: WorkflowName, out: Path, settings: Settings) -> BranchPoint:
    """Refuses, before anything is spent, what could not be committed by itself."""
    if workflow == "verify":
        raise InvalidInput(
            "`verify` alone changes nothing to commit. Add --fix, or leave out --git."
        )
    project = settings.from_project
    repository = _repository(project or out)
    if project and not (repository and repository.files(repository.prefix(project))):
        raise InvalidInput(f"git tracks nothing in {project}. Commit it first, or leave out --git.")
    if not repository:
        return BranchPoint()
    ours = set(out.resolve().rglob("*"))  # Of a run that spent nothing.
    changed = (path for path in repository.uncommitted() if STATE not in path.split("/"))
    if dirty := [path for path in changed if repository.top / path not in ours]:
        raise InvalidInput(
            f"--git needs a clean tree, and {repository.top} has changes: {listed(dirty, 5)}. "
            "Commit, stash or ignore what `git status` shows."
        )
    folder = str(project.resolve()) if project else ""
    return BranchPoint(project=folder, parent=repository.head())


def committed(
    result: Result, entries: Sequence[Entry], project: Project, workspace: Workspace
) -> Result:
    """The result, once a green one is on its branch. Doing it again adds nothing."""
    point = latest(entries, BranchPoint)
    if not point or result.status != "passed":
        return result
    try:
        return _commit(result, point, project, workspace)
    except InvalidInput as error:
        reason = f"Every gate passed, but nothing was committed. {error}"
        again = f"greensand resume {shlex.quote(result.out)}"
        return result.model_copy(update={"status": "failed", "reason": reason, "next_step": again})


def _commit(result: Result, point: BranchPoint, project: Project, workspace: Workspace) -> Result:
    folder = Path(point.project or workspace.root)
    repository = _repository(folder)
    if point.project and not repository:
        raise InvalidInput(
            f"{folder} is no longer in a git repository. Put it back, or resume with --no-git."
        )
    repository = repository or Repository.create(folder)
    prefix, parent = repository.prefix(folder), point.parent
    # What was judged, and not what the folder may hold by now.
    judged = project.start.changes(project.with_documents())
    changes = {prefix + path: file for path, file in judged.items()}
    workspace.store(workspace.root / STATE / ".gitignore", b"*\n")
    in_place = Path(result.out).resolve() == folder.resolve()
    if in_place:  # A journal that was once committed would never let the tree be clean.
        gone = [*repository.files(prefix, "--deleted"), *repository.files(prefix + STATE)]
        changes, parent = dict.fromkeys(gone) | changes, repository.head()
    verb = _VERBS.get(result.workflow, "Change" if point.project else "Build")
    subject = f"{verb} {_words(project.state.plan.requirements.title) or 'the project'}"
    name = "-".join(re.findall(r"[a-z\d]+", subject.lower())[:6])
    made = repository.commit(changes, parent, name, _message(subject, result), switch=in_place)
    if not made:
        return result.model_copy(update={"notes": (*result.notes, "There was nothing to commit.")})
    workspace.store(
        workspace.root / _TEXT, ci_formats.pull_request(result).encode(errors="replace")
    )
    text = Path(result.out, _TEXT)  # An update's journal is about to move there.
    commit = Commit(branch=made[0], commit=made[1], title=subject, pull_request=str(text))
    return result.model_copy(update={"git": commit})


def _repository(folder: Path) -> Repository | None:
    repository = Repository.around(folder)
    return None if repository and repository.ignores(folder) else repository


def _words(title: str) -> str:
    """A model wrote it, and a host obeys `[skip ci]`, `@name`, `closes #1` and `GH-1`."""
    return " ".join(re.findall(r"[^\W_]+", title))[:60].strip()


def _message(subject: str, result: Result) -> str:
    verdict = ". ".join(filter(None, [wording.proved(result), "Every gate passed."]))
    measures = (f"{name}: {text}" for name, text in wording.measures(result).items())
    spend = f"Spend: {wording.spend(result.usage)}"
    return "\n".join([subject, "", f"Passed: {verdict}", "", *measures, spend, ""])
