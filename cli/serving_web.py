"""`greensand serve`."""

import gc
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from greensand.cli.output import say, show
from greensand.cli.signals import Interrupted


def serve(
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="On 127.0.0.1. 0 is any that is free.")
    ] = 8700,
    root: Annotated[
        Path, Option(metavar="DIR", help="Where runs are looked for, and new ones go.")
    ] = Path(),
) -> None:
    """Open a web page on which to build, try and change projects.

    \b
    Example:
      greensand serve --root projects
    """
    from greensand.cli.review import is_attended
    from greensand.orchestrator.runtime.extras import from_extra

    with from_extra("web", "The web page"):
        from greensand.servers.web import app

    def announce(address: str) -> None:
        say("greensand is at this address. Keep it to yourself: it holds the token.")
        show(address)
        sys.stdout.flush()
        say("Ctrl-C closes the page. Runs go on without it.")
        if is_attended():
            typer.launch(address)

    gc.set_threshold(100_000)  # Reading a long journal makes many objects, and no garbage.
    with suppress(Interrupted):  # It is the way to end this command.
        app.serve(root, port, announce)
