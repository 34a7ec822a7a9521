"""`python -m greensand_runner MODE` serves one job, or a series of programs."""

import errno
import gc
import os
import sys

from . import process, wire


def serve_programs(modules: list[str]) -> None:
    from . import programs

    programs.preload(modules)
    gc.enable()
    while True:
        job, _ = wire.receive()
        wire.send(programs.run(job["source"], job["timeout"]))


def serve_project() -> None:
    from . import check, commands, warm
    from .workspace import Workspace

    warm.up(until=wire.waiting)
    gc.enable()
    job, files = wire.receive()
    try:
        workspace = Workspace(files, job["executable"])
    except OSError as error:
        hint = " Raise the sandbox's scratch_mb." if error.errno == errno.ENOSPC else ""
        wire.send({"refused": f"The project cannot be unpacked: {error}.{hint}"})
    else:
        if "command" in job:
            wire.send(commands.run(job["command"], job["timeout"]))
        else:
            wire.send(check.check(workspace, job["options"]))
    wire.waiting(60)  # An engine may drop unread output when the container ends.
    os._exit(0)


if __name__ == "__main__":
    gc.disable()  # Imports make no garbage, and looking for it costs a tenth of their time.
    process.become_init()
    if sys.argv[1:2] == ["programs"]:
        serve_programs(sys.argv[2:])
    serve_project()
