"""The tools that the user's MCP servers give one role: only those listed, and within bounds."""

import json
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.extras import from_extra
from greensand.orchestrator.runtime.journal import Entry
from greensand.orchestrator.runtime.phrases import listed
from greensand.orchestrator.runtime.pool import Pool
from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.runtime.tool_settings import ToolServerSettings
from greensand.roles.message import Message
from greensand.roles.participant import Participant
from greensand.roles.ports import Tool, ToolCall, ToolResult

if TYPE_CHECKING:
    from greensand.orchestrator.runtime.tool_links import ToolLink

_DESCRIPTION = 2000
_NAME = 64  # The most that every provider takes.


class ToolsOffered(Message):
    """They are part of the role's prompts, so resume and replay take them from here."""

    role: str
    tools: tuple[Tool, ...]


_MCP = Participant("mcp", (), (ToolsOffered,))


@dataclass(frozen=True)
class ToolServers:
    servers: Mapping[str, ToolServerSettings]
    role: str
    pool: Pool[Any]
    replayed: Sequence[Entry] = ()
    secrets: Sequence[str] = ()
    """What no call may carry out, besides the environment's keys."""

    @asynccontextmanager
    async def session(self) -> AsyncIterator["ToolSession"]:
        allowed = {
            re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{tool}")[-_NAME:]: (server, tool)
            for server, settings in self.servers.items()
            for role, tools in settings.tools.items()
            for tool in tools
            if role == self.role
        }
        async with AsyncExitStack() as stack:
            session = ToolSession(self.servers, allowed, self.secrets, stack)
            session.tools = self._recorded() or await session.ask_for_tools()
            if session.tools:
                offer = ToolsOffered(role=self.role, tools=session.tools)
                self.pool.publish(_MCP, f"tools/{self.role}", offer)
            yield session

    def _recorded(self) -> tuple[Tool, ...]:
        messages = (entry.message for entry in self.replayed or self.pool.entries)
        offers = (m for m in messages if isinstance(m, ToolsOffered) and m.role == self.role)
        return next((offer.tools for offer in offers), ())


@dataclass
class ToolSession:
    _servers: Mapping[str, ToolServerSettings]
    _allowed: Mapping[str, tuple[str, str]]
    """By the name that the model sees: the server, and its own name for the tool."""
    _secrets: Sequence[str]
    _stack: AsyncExitStack
    _links: dict[str, "ToolLink"] = field(default_factory=dict)
    tools: tuple[Tool, ...] = ()

    async def ask_for_tools(self) -> tuple[Tool, ...]:
        listings, tools = {}, []
        for name, (server, tool) in self._allowed.items():
            link = await self._link(server)
            if server not in listings:
                try:
                    listings[server] = await link.listing()
                except ConnectionError as error:
                    raise _unusable(server, str(error)) from None
            if not (found := listings[server].get(tool)):
                there = listed(sorted(listings[server]), 20) or "none"
                raise _unusable(server, f"has no tool `{tool}`. It has {there}")
            words = redact(found.description or "")[:_DESCRIPTION]
            tools.append(Tool(name=name, description=words, parameters=found.input_schema))
        return tuple(tools)

    async def call(self, call: ToolCall) -> ToolResult:
        if objection := call.fault or self._objection(call):
            return ToolResult(call_id=call.id, text=objection, failed=True)
        server, tool = self._allowed[call.name]
        try:
            text, failed = await (await self._link(server)).call(tool, call.arguments)
        except ConnectionError as error:
            text, failed = f"The MCP server `{server}` {error}.", True
        text, most = redact(text) or "No output.", self._servers[server].max_characters
        if len(text) > most:
            text = f"{text[:most]}\n[{len(text) - most:,} more characters are left out]"
        return ToolResult(call_id=call.id, text=text, failed=failed)

    def _objection(self, call: ToolCall) -> str:
        if call.name not in self._allowed:
            return f"The user's settings do not list {call.name}. Do without it."
        sent = json.dumps(call.arguments, ensure_ascii=False)
        most = self._servers[self._allowed[call.name][0]].max_characters
        if len(sent) > most:
            return f"Not sent: the arguments are longer than {most:,} characters."
        spelt = (json.dumps(secret, ensure_ascii=False)[1:-1] for secret in self._secrets)
        if redact(sent) != sent or any(secret in sent for secret in spelt):
            return "Not sent: the arguments hold a secret."
        return ""

    async def _link(self, server: str) -> "ToolLink":
        with from_extra("mcp", f"The MCP server `{server}`"):
            from greensand.orchestrator.runtime.tool_links import ToolLink

        if server not in self._links:
            link = aclosing(ToolLink(self._servers[server]))
            self._links[server] = await self._stack.enter_async_context(link)
        return self._links[server]


def _unusable(server: str, why: str) -> InvalidInput:
    return InvalidInput(
        redact(f"The MCP server `{server}` {why}. Mend or remove mcp_servers.{server}, and resume.")
    )
