"""A real MCP server, on the official SDK."""

import asyncio
import os
import sys

LIBRARY = {"command": sys.executable, "args": [__file__]}


def server():
    from mcp.server import MCPServer
    from mcp.server.mcpserver import Context
    from mcp.server.mcpserver.exceptions import ToolError

    library = MCPServer("library", log_level=None)

    @library.tool()
    def search(query: str, times: int = 1) -> str:
        """Search the manual."""
        if not query:
            raise ToolError("Give a query.")
        return f"The manual on {query}: round down. " * times

    @library.tool()
    def surroundings(context: Context) -> str:
        return repr([os.getcwd(), dict(context.headers or os.environ)])  # noqa: PTH109

    @library.tool()
    async def hang() -> None:
        await asyncio.Event().wait()

    @library.tool()
    def die() -> None:
        os._exit(1)

    return library


if __name__ == "__main__":
    server().run()
