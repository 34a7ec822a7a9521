"""Runs a build: settings, journal, budget, pipeline and delivery."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from greensand.orchestrator.api import build, build_sync, replay, resume, update, verify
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
    "Settings",
    "answer",
    "build",
    "build_sync",
    "check",
    "estimate",
    "replay",
    "resume",
    "tell",
    "update",
    "verify",
]

_HOMES = {
    "Entry": "runtime.journal",
    "Result": "stages.result",
    "Settings": "inputs.settings",
    "answer": "workflows.answers",
    "check": "workflows.check",
    "estimate": "workflows.estimating",
    "tell": "workflows.memos",
}


def __getattr__(name: str) -> object:
    if name in __all__:  # Loaded on first use, so that light commands start quickly.
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
