"""The one place where a role's tactics are chosen."""

from dataclasses import replace
from functools import partial

from greensand.roles.context import Context
from greensand.roles.tactics.base import Preferences, Tactics, TacticsName
from greensand.roles.tactics.text.capable import Text
from greensand.roles.tactics.text.small import Small
from greensand.roles.tactics.tools.tactics import Tools
from greensand.roles.tactics.tools.thread import Logbook
from greensand.sandbox.errors import ProjectError

_TOOLS_WINDOW = 32_000


def tactics_for(wanted: TacticsName, small: bool, calls_tools: bool, window: int) -> TacticsName:
    if wanted != "auto":
        return wanted
    return "small" if small else "tools" if calls_tools and window >= _TOOLS_WINDOW else "text"


def choose_tactics(context: Context, preferences: Preferences, logbook: Logbook) -> Tactics:
    model, explores = context.model, bool(context.existing)
    kind = tactics_for(preferences.tactics, model.small, model.calls_tools, model.window)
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
