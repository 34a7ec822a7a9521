"""Adds the user's tools to a role's own."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from greensand.roles.documents.work import Exchange
from greensand.roles.markdown import clip
from greensand.roles.outside import OutsideSession
from greensand.roles.ports import Tool, ToolCall
from greensand.roles.tactics.tools.thread import Toolkit


@dataclass(frozen=True)
class WithOutside:
    own: Toolkit
    outside: OutsideSession
    room: int
    """Characters for one result."""

    @property
    def tools(self) -> Sequence[Tool]:
        return (*self.own.tools, *self.outside.tools)

    async def use(self, call: ToolCall) -> Exchange:
        if call.name not in (tool.name for tool in self.outside.tools):
            return await self.own.use(call)
        result = await self.outside.call(call)
        return Exchange(
            call_id=call.id,
            tool=call.name,
            subject=clip(json.dumps(call.arguments, ensure_ascii=False), 2000),
            text=clip(result.text, self.room),
            failed=result.failed,
        )

    def told(self, text: str) -> Exchange:
        return self.own.told(text)

    async def take(self, reply: str) -> Exchange:
        return await self.own.take(reply)

    def objection(self) -> str:
        return self.own.objection()
