"""Puts the tools on the SDK's server."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from greensand.orchestrator import Root, Settings
from greensand.orchestrator.workflows.base import EXPECTED
from greensand.servers.mcp.replies import short
from greensand.servers.mcp.run_tools import RunTools
from greensand.servers.mcp.sandbox_tools import SandboxTools

_INSTRUCTIONS = """\
greensand runs code in throwaway containers with no network, and builds or judges a project by a \
spec. `check` and `run` are quick and cost nothing. `build`, `update`, `verify` and `research` \
call a model that the user pays for, and take minutes: they return a run's id for `status`. Paths \
are relative to {root}, and cannot leave it."""
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False)
_CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True)

Handler = Callable[..., Awaitable[Any]]


def make_server(root: Root, settings: Settings) -> MCPServer:
    sandbox, runs = SandboxTools(root, settings), RunTools(root, settings)
    server = MCPServer(
        "greensand",
        version=version("greensand"),
        instructions=_INSTRUCTIONS.format(root=root.folder),
        lifespan=lambda _: sandbox.kept_warm(),
        log_level=None,
    )
    tools: dict[Handler, ToolAnnotations] = {
        sandbox.check: _READS,
        sandbox.run: _READS,
        runs.build: _ADDS,
        runs.update: _CHANGES,
        runs.verify: _ADDS,
        runs.research: _ADDS,
        runs.status: _READS,
        runs.cancel: _ADDS,
        runs.resume: _CHANGES,
    }
    for tool, hints in tools.items():
        words = " ".join((inspect.getdoc(tool) or "").split())
        server.add_tool(_explained(tool), description=words, annotations=hints)
    return server


def _explained(tool: Handler) -> Handler:
    """The SDK keeps the text of any other error from the client."""

    @functools.wraps(tool)
    async def call(**arguments: Any) -> Any:
        try:
            return await tool(**arguments)
        except EXPECTED as error:
            raise ToolError(short(str(error), 2000)) from None

    return call
