"""Runs at the start of every Python in the container, so it imports next to nothing."""

import atexit
import os
import site
import sys

from ..supervisor.paths import TRAFFIC
from . import tracing
from .paths import CRASHED, PACKAGES, RUNNER, SITE, TOOLS


def start() -> None:
    if TOOLS in sys.path:
        return
    sys.path.append(TOOLS)
    if os.getpid() != 1:  # PID 1 judges the project, so it loads nothing of its environment.
        add_environment()
        atexit.register(_tell_of_a_crash)
        watch()


def watch() -> None:
    """Start whatever the check has asked for."""
    if os.path.exists(TRAFFIC):
        from . import observing

        observing.start()
    if tracing.is_wanted():
        tracing.start()


def _tell_of_a_crash() -> None:
    if hasattr(sys, "last_value") and os.access(os.path.dirname(CRASHED), os.W_OK):
        os.close(os.open(CRASHED, os.O_CREAT))


def add_environment() -> None:
    """After the standard library come the project, its dependencies, and last the image's own."""
    last = [path for path in sys.path if path.endswith(("-packages", RUNNER, TOOLS))]
    for folder in (SITE, PACKAGES):
        if folder not in sys.path and os.path.isdir(folder):
            site.addsitedir(folder)
    sys.path.sort(key=lambda path: path in last and path != SITE)
