"""`greensand mcp`."""

import signal
from pathlib import Path
from typing import Annotated

from typer import Option

from greensand.cli import options


def mcp(
    root: Annotated[
        Path, Option(metavar="DIR", help="No path that a client names can leave this folder.")
    ] = Path(),
    model: options.Model = None,
    api_base: options.ApiBase = None,
    max_tokens: options.MaxTokens = None,
    max_cost: options.MaxCost = None,
    max_time: options.MaxTime = None,
    max_rounds: options.MaxRounds = None,
) -> None:
    """Serve the sandbox and the workflows to another agent, over stdio.

    Each --max-* is the most that a client can have for one run.

    \b
    Example:
      claude mcp add greensand -- greensand mcp --max-cost 2
    """
    from greensand.orchestrator import Root
    from greensand.orchestrator.inputs.settings import load_settings
    from greensand.orchestrator.runtime.extras import from_extra

    with from_extra("mcp", "`greensand mcp`"):
        from greensand.servers.mcp.server import make_server

    settings = load_settings(
        model=model,
        api_base=api_base,
        max_tokens=max_tokens,
        max_cost=max_cost,
        max_time=max_time,
        max_rounds=max_rounds,
    )
    server = make_server(Root(root), settings)
    # An orderly stop would wait for a line on stdin. Containers end with the process anyway.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    server.run()
