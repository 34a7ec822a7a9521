"""Finds a strategy by its name or its import path."""

import pkgutil
import sys
from pathlib import Path
from typing import cast

from greensand.evals.running.attempt import Strategy
from greensand.orchestrator.runtime.errors import InvalidInput

REFERENCE = "reference"
BUILT_IN = {
    "solo": "greensand.evals.running.strategies.baselines:solo",
    "loop": "greensand.evals.running.strategies.baselines:loop",
    "agent": "greensand.evals.running.strategies.team:agent",
    "team": "greensand.evals.running.strategies.team:team",
}


def load_strategy(name: str) -> Strategy:
    path = BUILT_IN.get(name, name)
    if ":" not in path:
        raise InvalidInput(
            f"There is no strategy {name!r}. Choose from {', '.join([*BUILT_IN, REFERENCE])}, "
            "aot, a graph's .toml file, or your own as module:function."
        )
    # A console script does not look in the current folder by itself.
    if name not in BUILT_IN and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        strategy = pkgutil.resolve_name(path)
    except Exception as error:
        raise InvalidInput(
            f"Cannot load the strategy {name} ({type(error).__name__}: {error}). Write "
            "module:function, with the module installed or in the current folder."
        ) from error
    if not callable(strategy):
        raise InvalidInput(
            f"The strategy {name} is not a function. Name one that takes an Attempt."
        )
    return cast(Strategy, strategy)
