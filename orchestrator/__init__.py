"""Runs a build: settings, journal, budget, pipeline and delivery."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from greensand.orchestrator.api import (
        build,
        build_sync,
        replay,
        research,
        resume,
        update,
        verify,
    )
    from greensand.orchestrator.detached.launching import launch
    from greensand.orchestrator.detached.roots import Root
    from greensand.orchestrator.detached.watching import RunState, Watch
    from greensand.orchestrator.inputs.settings import Settings
    from greensand.orchestrator.runtime.journal import Entry
    from greensand.orchestrator.stages.result import Result
    from greensand.orchestrator.workflows.answers import answer
    from greensand.orchestrator.workflows.check import check
    from greensand.orchestrator.workflows.estimating import estimate
    from greensand.orchestrator.workflows.memos import tell

__all__ = [
    "Entry",
    "Result",
    "Root",
    "RunState",
    "Settings",
    "Watch",
    "answer",
    "build",
    "build_sync",
    "check",
    "estimate",
    "launch",
    "replay",
    "research",
    "resume",
    "tell",
    "update",
    "verify",
]

_HOMES = {
    "Entry": "runtime.journal",
    "Result": "stages.result",
    "Root": "detached.roots",
    "RunState": "detached.watching",
    "Settings": "inputs.settings",
    "Watch": "detached.watching",
    "answer": "workflows.answers",
    "check": "workflows.check",
    "estimate": "workflows.estimating",
    "tell": "workflows.memos",
    "launch": "detached.launching",
}


def __getattr__(name: str) -> object:
    if name in __all__:  # Loaded on first use, so that light commands start quickly.
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
