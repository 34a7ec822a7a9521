"""From the spec to requirements, a design and tasks."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.stages.answers import settle_questions
from greensand.orchestrator.stages.participants import note
from greensand.orchestrator.stages.remembering.recall import recall_answers, recall_changes
from greensand.orchestrator.stages.team import Team
from greensand.orchestrator.stages.writing.inherited import as_admitted
from greensand.roles import architect, product_manager, project_manager, qa
from greensand.roles.documents.plan import Design, Requirements, TaskGraph
from greensand.roles.languages.base import Language
from greensand.roles.pictures import images_of
from greensand.roles.ports import NoUsableReply
from greensand.roles.spec_ids import traced

# A person's change at review numbers the documents' steps anew, and so has them rewritten.


async def write_requirements(
    team: Team,
    name: str = "requirements",
    write: Callable[[str], Awaitable[Requirements]] | None = None,
) -> None:
    role, amendments = product_manager.PARTICIPANT, team.state.plan.amendments
    write = write or partial(_first, team)
    while True:
        settle_questions(team)
        version = sum(amendment.document == "requirements" for amendment in amendments)
        if team.pool.has(step := f"product_manager/{name}/{version}", Requirements):
            return
        _name_unseen_images(team)
        recall_changes(team)
        document = await write(step)
        if recall_answers(team, document.questions):
            with suppress(NoUsableReply):
                document = await write(f"{step}/recalled")
        team.pool.publish(role, step, document)


async def _first(team: Team, step: str) -> Requirements:
    role = product_manager.PARTICIPANT
    document = await team.tactics(role).requirements(step)
    by_criterion = team.context(role).by_criterion
    return traced(document, team.state.plan.spec_text) if by_criterion else document


def _name_unseen_images(team: Team) -> None:
    context = team.context(product_manager.PARTICIPANT)
    shown = {picture.name for picture in context.pictures}
    if unseen := [file.path for file in images_of(team.state.plan.spec) if file.path not in shown]:
        why = (
            "They are damaged, or more than a prompt has room for"
            if context.model.sees_images
            else "The model is not known to take any: if it does, set `sees_images` for it"
        )
        note(team.pool, f"These images were not shown: {listed(unseen, 8)}. {why}.")


async def write_design(
    team: Team,
    name: str = "design",
    write: Callable[[str], Awaitable[tuple[Design, list[str]]]] | None = None,
) -> None:
    role, step = architect.PARTICIPANT, f"architect/{name}/{len(team.state.plan.amendments)}"
    if not team.pool.has(step, Design):
        design, problems = await (write or team.tactics(role).design)(step)
        for problem in problems:
            note(team.pool, problem)
        team.pool.publish(role, step, design)


async def write_tasks(team: Team) -> None:
    role, step = project_manager.PARTICIPANT, "project_manager/tasks"
    if not team.pool.has(step, TaskGraph):
        team.pool.publish(role, step, await team.tactics(role).tasks(step))


def adopt_claims(team: Team, language: Language) -> None:
    """The plan and the tests of the project's record stand in for new ones."""
    if not (claimed := team.state.proofs.claimed):
        return
    claims = claimed.claims
    team.pool.publish(
        product_manager.PARTICIPANT, "product_manager/requirements/0", claims.requirements
    )
    team.pool.publish(architect.PARTICIPANT, "architect/design/0", claims.design)
    team.pool.publish(qa.PARTICIPANT, "qa/recorded", as_admitted(language, claimed.files))
