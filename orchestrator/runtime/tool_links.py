"""A connection to one MCP server. Only a run that has one loads this, and with it the SDK."""

import asyncio
import json
import logging
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from greensand.orchestrator.runtime.tool_settings import ToolServerSettings

# The SDK logs with tracebacks what it also raises, and Python would print that.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class LinkFailed(ConnectionError):
    """Its text completes "The MCP server ..."."""


class ToolLink:
    """It connects when it is used, and again after the server died or hung."""

    def __init__(self, settings: ToolServerSettings) -> None:
        self._settings = settings
        self._holder: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[Client | LinkFailed]

    async def listing(self) -> dict[str, types.Tool]:
        tools: dict[str, types.Tool] = {}
        async with self._client() as client:
            page = await client.list_tools()
            while True:
                tools |= {tool.name: tool for tool in page.tools}
                if not page.next_cursor:
                    return tools
                page = await client.list_tools(cursor=page.next_cursor)

    async def call(self, tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The result as text, and whether it is an error."""
        async with self._client() as client:
            result = await client.call_tool(tool, arguments)
        text = "\n\n".join(map(_text_of, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        return text, result.is_error

    async def aclose(self) -> None:
        if holder := self._holder:
            self._holder = None
            holder.cancel()
            await asyncio.wait([holder])

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Client]:
        if not self._holder or self._holder.done():
            self._ready = asyncio.get_running_loop().create_future()
            self._holder = asyncio.create_task(self._hold(self._ready))
        try:
            async with asyncio.timeout(self._settings.timeout):
                client = await asyncio.shield(self._ready)
            if isinstance(client, LinkFailed):
                raise client
            async with asyncio.timeout(self._settings.timeout):
                yield client
        except LinkFailed:
            raise
        except TimeoutError:
            await self.aclose()
            raise LinkFailed(f"did not answer in {self._settings.timeout:g} s") from None
        except Exception as error:
            if isinstance(error, ConnectionClosedError) or not isinstance(error, MCPError):
                await self.aclose()
            raise LinkFailed(f"failed: {_cause(error)}") from None

    async def _hold(self, ready: "asyncio.Future[Client | LinkFailed]") -> None:
        """In a task of its own, since a transport that breaks cancels the task that opened it."""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with _connected(self._settings, log) as client:
                    ready.set_result(client)
                    await asyncio.Event().wait()
            except Exception as error:
                log.seek(0)
                said = log.read()[-400:].strip()
                if not ready.done():
                    why = f"{_cause(error)}. It said: {said}" if said else _cause(error)
                    ready.set_result(LinkFailed(f"cannot be reached: {why}"))


@asynccontextmanager
async def _connected(settings: ToolServerSettings, log: TextIO) -> AsyncIterator[Client]:
    if settings.url:
        headers = {header: _value(name) for header, name in settings.header_variables.items()}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=None) as http,
            Client(streamable_http_client(settings.url, http_client=http)) as client,
        ):
            yield client
    else:
        program = StdioServerParameters(
            command=os.path.expanduser(settings.command or ""),  # noqa: PTH111
            args=list(settings.args),
            env=settings.env | {name: _value(name) for name in settings.env_vars},
            # In a project's folder, `npx NAME` or `python -m NAME` could run that project's code.
            cwd=Path.home(),
        )
        async with Client(stdio_client(program, log)) as client:
            yield client


def _value(variable: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise LookupError(f"the variable {variable} is not set")
    return value


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).rstrip(".") or type(error).__name__


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"{resource.uri}\n{resource.text}"
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[{block.type}, left out as it is not text]"
