"""A server's settings are the most that its clients can have."""

from collections.abc import Mapping
from typing import Any

from greensand.orchestrator.inputs.settings import Settings, resume_settings
from greensand.orchestrator.runtime.errors import InvalidInput

Amounts = Mapping[str, float | None]
_BUDGETS = ("max_tokens", "max_cost", "max_time", "max_rounds")
_WALLS = ("engine", "image", "runtime", "memory_mb", "processes", "cpus")


def capped(settings: Settings, asked: Amounts) -> tuple[dict[str, Any], list[str]]:
    """What is granted of the amounts that were given, and a sentence for each that was cut."""
    granted, notes = {}, []
    for name, amount in asked.items():
        most = getattr(settings, name)
        if amount is not None:
            granted[name] = amount if most is None else min(amount, most)
            notes += (
                [f"{name} is cut to the server's {most:,.10g}."] if granted[name] < amount else []
            )
    return granted, notes


def lowered(settings: Settings, asked: Amounts) -> tuple[Settings, list[str]]:
    granted, notes = capped(settings, asked)
    counts_all = {"cache_read_weight": 1} if "max_tokens" in granted else {}
    return settings.model_copy(update=granted | counts_all), notes


def for_resume(
    settings: Settings, stored: Mapping[str, Any], asked: Amounts
) -> tuple[dict[str, Any], list[str]]:
    """The budgets to change in a stored run, which may have come with anyone's repository."""
    run = resume_settings(stored)
    ours = _reach(settings)
    if other := [name for name, value in _reach(run).items() if value and value != ours[name]]:
        raise InvalidInput(
            f"This run has another `{other[0]}` than the server. If it can be trusted, a person "
            "can go on with `greensand resume`."
        )
    amounts = {name: asked.get(name) for name in _BUDGETS}
    for name in _BUDGETS:
        had, most = getattr(run, name), getattr(settings, name)
        if amounts[name] is None and most is not None and (had is None or had > most):
            amounts[name] = most if had is None else had
    return capped(settings, amounts)


def _reach(settings: Settings) -> dict[str, object]:
    """What decides where keys go, what a call is taken to cost, and what happens on the host."""
    named = {name: getattr(settings, name) for name in ("api_base", "model_options", "prices")}
    return named | {
        "git": settings.git,
        "team.roles": settings.team.roles,
        "team.prompts": {role: path.absolute() for role, path in settings.team.prompts.items()},
        **{f"sandbox.{name}": getattr(settings.sandbox, name) for name in _WALLS},
    }
