"""Tools for a model that cannot call them: it spells its calls out in a JSON document."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from greensand.roles.ports import (
    Conversation,
    Model,
    ModelTurn,
    Request,
    Tool,
    ToolCall,
    ToolResult,
    Turn,
    UserTurn,
    WindowFull,
)
from greensand.roles.prompting import render
from greensand.roles.replies.documents import parse_document


class _SpeltCall(BaseModel):
    tool: str
    arguments: dict[str, Any] = {}


class _SpeltTurn(BaseModel):
    calls: list[_SpeltCall] = []
    reply: str = ""


@dataclass(frozen=True)
class SpeltTools:
    model: Model

    @property
    def window(self) -> int:
        return self.model.window

    def converse(self, opening: Request, tools: Sequence[Tool]) -> Conversation:
        (how,) = render("tools/spelt", tools=tools)
        system, *rest = opening.turns
        turns = (replace(system, text=f"{system.text}\n\n{how.text}"), *rest)
        return _SpeltConversation(self.model, replace(opening, turns=turns))


@dataclass
class _SpeltConversation:
    model: Model
    request: Request
    turns: list[UserTurn | ModelTurn | ToolResult] = field(default_factory=list)

    @property
    def room(self) -> int:
        return self.model.window - sum(len(turn.text) for turn in self.request.turns) // 3

    def add(self, *turns: UserTurn | ToolResult) -> None:
        for turn in turns:
            label = f"Result of call {turn.call_id}:\n" if isinstance(turn, ToolResult) else ""
            self.turns.append(turn)
            self._append(Turn("user", label + turn.text))

    async def reply(self, step: str) -> ModelTurn:
        request = replace(self.request, step=step)
        if not self.model.fits(request):
            raise WindowFull(f"The prompt of {step} does not fit the model's window.")
        spelt = await self.model.ask(request, _read)
        calls = (
            ToolCall(id=str(number), name=call.tool, arguments=call.arguments)
            for number, call in enumerate(spelt.calls, 1)
        )
        self.turns.append(turn := ModelTurn(text=spelt.reply, calls=tuple(calls)))
        self._append(Turn("assistant", json.dumps(spelt.model_dump(), ensure_ascii=False)))
        return turn

    def _append(self, turn: Turn) -> None:
        *earlier, last = self.request.turns
        joined = [replace(last, text=f"{last.text}\n\n{turn.text}")]
        turns = (*earlier, *(joined if last.speaker == turn.speaker else [last, turn]))
        self.request = replace(self.request, turns=turns)


def _read(reply: str) -> _SpeltTurn:
    return parse_document(reply, _SpeltTurn)
