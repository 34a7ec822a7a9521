"""Runs one command, and installs the project for a smoke test."""

import os
import signal
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from . import limits
from .process import Channel, Child
from .startup import IMPORT_ROOTS, PROJECT, STATE
from .wire import Json
from .workspace import Workspace, remove

_BUILD = """
import contextlib, io, pkgutil, runpy, sys
backend, wheels, prefix = sys.argv[1:4]
sys.path[:0] = sys.argv[4:]
with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
    wheel = pkgutil.resolve_name(backend).build_wheel(wheels)
sys.argv[1:] = ["--no-compile-bytecode", "--prefix", prefix, f"{wheels}/{wheel}"]
runpy.run_module("installer", run_name="__main__")
"""


def run(command: Sequence[str], timeout: float, folder: str = PROJECT) -> Json:
    def work(channel: Channel) -> None:
        os.chdir(folder)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them; exec keeps that.
            signal.signal(number, signal.SIG_DFL)
        os.environ["PYTHONUNBUFFERED"] = "1"  # What it printed survives a kill.
        try:
            os.execvp(command[0], list(command))
        except (OSError, ValueError) as error:
            print(f"Cannot run {command[0]}: {getattr(error, 'strerror', error)}", flush=True)
            os._exit(127)

    events = limits.Events()
    with Child(work) as child:
        ended = child.wait(timeout)
    output, status = str(child.output), child.status
    limit = limits.TIME if not ended else events.blame(output, status) if status else ""
    code = status if ended and status is not None and status >= 0 else None
    return {"command": command, "exit_code": code, "output": output, "limit": limit}


def smoke(workspace: Workspace, command: Sequence[str], timeout: float) -> Json:
    """Build a wheel, install it, take the sources away, and run the command on what is left."""
    workspace.restore()
    remove(STATE)
    prefix, elsewhere = f"{STATE}/installed", os.environ["HOME"]
    os.makedirs(prefix)
    system = workspace.settings.get("build-system", {})
    backend = str(system.get("build-backend", "setuptools.build_meta:__legacy__"))
    build = [sys.executable, "-P", "-c", _BUILD, backend, STATE, prefix]
    installed = run([*build, *map(str, system.get("backend-path", []))], max(timeout, 60))
    if installed["exit_code"] != 0 or not command:
        return installed | {"command": ["pip", "install", "."]}
    paths = sysconfig.get_paths(vars={"base": prefix, "platbase": prefix})
    Path(IMPORT_ROOTS).write_text(f"{paths['purelib']}\n{paths['platlib']}")
    os.symlink(paths["scripts"], f"{STATE}/bin")
    os.chdir("/")
    remove(PROJECT)
    return run(command, timeout, elsewhere)
