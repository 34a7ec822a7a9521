"""The one place where a role's tactics are chosen."""

from dataclasses import replace
from functools import partial

from greensand.roles.context import Context
from greensand.roles.tactics.base import Preferences, Tactics
from greensand.roles.tactics.text.capable import Text
from greensand.roles.tactics.text.small import Small
from greensand.roles.tactics.tools.tactics import Tools
from greensand.roles.tactics.tools.thread import Logbook
from greensand.sandbox.errors import ProjectError

_TOOLS_WINDOW = 32_000


def choose_tactics(context: Context, preferences: Preferences, logbook: Logbook) -> Tactics:
    model, kind, explores = context.model, preferences.tactics, bool(context.existing)
    if kind == "auto":
        able = model.calls_tools and model.window >= _TOOLS_WINDOW
        kind = "small" if model.small else "tools" if able else "text"
    if kind == "tools":
        # A model that takes a step over works in its own way, whatever the first was told to.
        again = partial(
            choose_tactics, preferences=replace(preferences, tactics="auto"), logbook=logbook
        )
        return Tools(context, preferences, explores, logbook, again)
    if kind == "small" and not context.language.has_small_steps:
        raise ProjectError(
            f"The `small` tactics, for windows up to 8k, cannot write {context.language.name}. "
            "Name a model with a larger window, or give --tactics text."
        )
    if kind == "small":
        return Small(replace(context, shares_spec=False, by_criterion=False), preferences, explores)
    return Text(context, preferences, explores)
