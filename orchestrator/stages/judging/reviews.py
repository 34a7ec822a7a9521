"""Loads the roles that the user adds, and lets them review a version whose checks pass."""

import pkgutil
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from greensand.orchestrator.inputs.settings import ROLES, TeamSettings
from greensand.orchestrator.runtime.errors import BudgetExhausted, InvalidInput, ProviderError
from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.stages.team import Team
from greensand.roles.documents.spec import Amendment, Spec
from greensand.roles.documents.verdicts import Checked, Failure, Gate, Review, Verdict
from greensand.roles.participant import Participant
from greensand.roles.ports import NoUsableReply
from greensand.roles.replies.documents import parse_document, schema_of
from greensand.roles.reviewer import Reviewer
from greensand.roles.role import Role, Shape


def load_roles(team: TeamSettings, out: Path) -> list[Role]:
    roles: list[Role] = [Reviewer()] if team.reviewer else []
    roles += [_load(name, out) for name in team.roles]
    names = Counter([*ROLES, *(role.name for role in roles)])
    if twice := [name for name, times in names.items() if times > 1]:
        raise InvalidInput(f"Two roles are named `{twice[0]}`. Give yours another `name`.")
    return roles


def _load(name: str, out: Path) -> Role:
    here = Path.cwd()
    # Roles sit beside the user's settings. Nothing is ever imported from a generated project.
    if not here.is_relative_to(out.resolve()) and str(here) not in sys.path:
        sys.path.append(str(here))
    try:
        role = pkgutil.resolve_name(name)()
        if not isinstance(role, Role) or not isinstance(getattr(role, "name", None), str):
            raise TypeError("it is not a subclass of greensand.roles.Role with a `name`")
    except Exception as error:
        raise InvalidInput(
            f"The role `{name}` in team.roles cannot be loaded: {error}. Name it as `module:Class`."
        ) from error
    return role


async def review(team: Team) -> None:
    version = team.state.source.version
    for role in team.reviewers:
        if not team.pool.has(f"{role.name}/{version}", Review):
            await _review(team, role, version)


async def _review(team: Team, role: Role, version: str) -> None:
    participant = Participant(role.name, tuple(role.reads), (Review,))
    # Counted, since a replay's formatter may give the same code another digest.
    turn = 1 + sum(review.reviewer == role.name for review in team.state.loop.reviews)
    context, asked = team.context(replace(participant, reads=(Spec, Amendment))), 0

    async def ask(prompt: str, shape: type[Shape]) -> Shape:
        nonlocal asked
        asked += 1
        step = f"{role.name}/review-{turn}/{asked}"
        request = context.request(step, "ask", {"prompt": prompt}, schema=schema_of(shape))
        return await context.model.ask(request, partial(parse_document, cls=shape))

    try:
        found = await role.review(team.pool.inbox(participant), ask)
        texts = [found] if isinstance(found, str) else list(map(str, found or ()))
    except (BudgetExhausted, ProviderError, NoUsableReply):
        raise
    except Exception as error:
        raise NoUsableReply(
            f"The role `{role.name}` failed with {error!r}. Mend it, then resume."
        ) from error
    objections = tuple(
        Failure(
            summary=f"{role.name}: {text}",
            path=next(filter(text.startswith, team.state.source.files), ""),
        )
        for text in texts
    )
    team.pool.publish(
        participant,
        f"{role.name}/{version}",
        Review(reviewer=role.name, version=version, objections=objections),
    )


def with_reviews(team: Team, checked: Checked) -> Checked:
    return with_objections(team, checked) if checked.verdict.green else checked


def with_objections(team: Team, checked: Checked) -> Checked:
    """The check with a gate for each reviewing role. One that has not answered has not agreed."""
    gates = list(checked.verdict.gates)
    failures: list[Failure] = []
    answers = {
        r.reviewer: r.objections for r in team.state.loop.reviews if r.version == checked.version
    }
    for role in team.reviewers:
        objections = answers.get(role.name, ())
        texts = [objection.summary.removeprefix(f"{role.name}: ") for objection in objections]
        detail = (listed(texts) or "no objection") if role.name in answers else "not reviewed yet"
        gates.append(
            Gate(name=role.name, passed=role.name in answers and not objections, detail=detail)
        )
        failures += objections
    return checked.model_copy(
        update={"verdict": Verdict(gates=tuple(gates), failures=tuple(failures))}
    )
