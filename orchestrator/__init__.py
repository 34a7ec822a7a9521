"""Runs a build: settings, journal, budget, pipeline and delivery."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from greensand.orchestrator.api import build, build_sync, replay, resume
    from greensand.orchestrator.project_check import check
    from greensand.orchestrator.result import Result
    from greensand.orchestrator.settings import Settings

__all__ = ["Result", "Settings", "build", "build_sync", "check", "replay", "resume"]

_HOMES = {"Result": "result", "Settings": "settings", "check": "project_check"}


def __getattr__(name: str) -> object:
    if name in __all__:  # Loaded on first use, so that light commands start quickly.
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
