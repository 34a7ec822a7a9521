"""What an update takes from the project's folder at its start, and leaves there on green."""

import shlex
from dataclasses import replace
from pathlib import Path

from greensand.orchestrator.inputs.claims import PATH, claims_in, with_tests
from greensand.orchestrator.inputs.revised import Revised
from greensand.orchestrator.inputs.start import Start
from greensand.orchestrator.runtime.errors import InvalidInput, StorageError
from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.stages.delivery import landing
from greensand.orchestrator.stages.delivery.workspace import Workspace
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.result import Result
from greensand.orchestrator.workflows.build import Build
from greensand.orchestrator.workflows.earlier_run import Recording
from greensand.roles.documents.proofs import Claimed, Claims
from greensand.roles.spec_units import passages_under
from greensand.roles.state import State, digest


def with_record(project: Revised, folder: Path) -> tuple[Revised, Claimed]:
    claims = claims_in(project, folder)
    if not (claims and claims.text) and not (claims := _from_journal(project, folder)):
        raise InvalidInput(
            f"{folder} has no record ({PATH}) to compare a spec with. To make one, run `greensand "
            f"verify SPEC --project {folder} -o OUT` with the spec that it meets today, and apply "
            "OUT/change.patch. Or ask for the change with `greensand build --from`."
        )
    # A person may have deleted tests. QA then writes what their criteria lack.
    there = tuple(filter(project.texts.__contains__, claims.tests))
    claims = claims.model_copy(update={"tests": there})
    return replace(project, claims=claims), with_tests(claims, project, folder)


def _from_journal(project: Start, folder: Path) -> Claims | None:
    """The first release left no record, but its journal has all that one holds."""
    workspace, state = Workspace(folder), State(project.language)
    if not workspace.journal.is_file() or workspace.snapshot.exists():
        return None
    for entry in Recording.of(workspace).entries:
        state.apply(entry.message)
    if not state.tests.cases:
        return None
    plan, cited = state.plan, []
    for r in plan.requirements.requirements:
        units = r.units or tuple(unit.id for unit in passages_under(plan.spec_text, r.quotes))
        cited.append(r.model_copy(update={"units": units}))
    plan.requirements = plan.requirements.model_copy(update={"requirements": tuple(cited)})
    claims = Project(state, Start(project.language)).claims()
    workspace.load()  # That release rendered some files otherwise, which is no edit.
    ours = project.texts.keys() - workspace.edits({}, ()).keys()
    written, documents = (
        {path: digest(project.texts[path]) if path in ours else "" for path in paths}
        for paths in (claims.written, claims.documents)
    )
    return claims.model_copy(update={"written": written, "documents": documents})


def landed(run: Build, attempt: Workspace, result: Result) -> Result:
    """A green update's files go to the project that its folder lies beside."""
    folder, start = landing.project_beside(attempt.root), run.project.start
    if not (folder and result.workflow == "update" and result.status == "passed"):
        return result
    try:
        others = landing.land(folder, start, run.project.with_documents())
    except StorageError as error:
        step = f"greensand resume {shlex.quote(result.out)}"
        return result.model_copy(
            update={"status": "failed", "reason": str(error), "next_step": step}
        )
    news = f"{listed(others)} changed in {folder} during the update. That is kept, and not checked."
    return result.model_copy(
        update={"out": str(folder), "notes": (*result.notes, *[news] * bool(others))}
    )


def tidy_away(attempt: Workspace, result: Result) -> Result:
    """Once the journal is closed."""
    if result.out != str(attempt.root):
        landing.move_run(attempt, Path(result.out))
    return result
