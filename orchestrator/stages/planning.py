"""From the spec to requirements, a design and tasks."""

from collections.abc import Awaitable, Callable

from greensand.orchestrator.stages.answers import settle_questions
from greensand.orchestrator.stages.participants import note
from greensand.orchestrator.stages.team import Team
from greensand.orchestrator.stages.writing.inherited import as_admitted
from greensand.roles import architect, product_manager, project_manager, qa
from greensand.roles.documents.plan import Design, Requirements, TaskGraph
from greensand.roles.languages.base import Language

# A person's change at review numbers the documents' steps anew, and so has them rewritten.


async def write_requirements(
    team: Team,
    name: str = "requirements",
    write: Callable[[str], Awaitable[Requirements]] | None = None,
) -> None:
    role, amendments = product_manager.PARTICIPANT, team.state.plan.amendments
    while True:
        settle_questions(team)
        version = sum(amendment.document == "requirements" for amendment in amendments)
        if team.pool.has(step := f"product_manager/{name}/{version}", Requirements):
            return
        team.pool.publish(role, step, await (write or team.tactics(role).requirements)(step))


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
