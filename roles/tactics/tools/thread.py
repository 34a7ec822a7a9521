"""One step of a conversation with tools. All that the model is told goes through the logbook,
so a resumed or replayed step takes the same turns and runs no command again."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Protocol

from greensand.roles.documents.work import Edited, Exchange
from greensand.roles.ports import (
    Conversation,
    ModelTurn,
    Request,
    Tool,
    ToolCall,
    ToolResult,
    UserTurn,
    WindowFull,
)
from greensand.roles.state import digest

_NEARLY_FULL = 0.2  # of the window is left
_WARN_AT, _END_AT = 3, 6  # turns in a row that bring nothing new
_SENT_BACK = 2
_MEMOS = "/memos"
_GO_ON = "Your reply was cut off. Go on, in smaller pieces."
_WARNING = "Your last turns brought nothing new. Try another way, or end with a reply."
_ENDED = "The step was ended, as its last turns brought nothing new."
_SUMMARISE = (
    "This conversation is nearly full. Call no tool. Write the notes from which you will go on in "
    "a new one: what is done, what you learnt, and what is left. The files and the spec stay."
)


class Logbook(Protocol):
    floor: asyncio.Lock
    """Held while a step works on the files."""

    def recall(self, key: str) -> Exchange | None: ...

    def replayed(self, key: str) -> Exchange | None:
        """What the run that is being replayed has for it."""

    def is_past(self, step: str) -> bool:
        """Whether the model's turn is on record, so that nothing can be said before it."""

    def history(self, thread: str) -> Sequence[tuple[str, Exchange]]: ...

    def record(self, key: str, exchange: Exchange) -> None: ...


class Toolkit(Protocol):
    """A role's tools, and its say in how a step ends."""

    @property
    def tools(self) -> Sequence[Tool]: ...

    def told(self, text: str) -> Exchange:
        """A briefing, with whatever else the model must hear."""

    async def use(self, call: ToolCall) -> Exchange: ...

    async def take(self, reply: str) -> Exchange:
        """Take a reply that calls no tool."""

    def objection(self) -> str:
        """Why the step cannot end yet, if it cannot."""


class Conversing(Protocol):
    """All that a thread needs of a model."""

    @property
    def window(self) -> int: ...

    def converse(self, opening: Request, tools: Sequence[Tool]) -> Conversation: ...


@dataclass
class Thread:
    name: str
    step: str
    model: Conversing
    opening: Request
    brief: Callable[[bool], str]
    """The step's work, told in full to a conversation that is new."""
    logbook: Logbook
    toolbox: Toolkit
    memos: Callable[[], Sequence[str]]
    ends_on_pass: bool = False
    """A check that passes at the end of a turn ends the step, which saves the closing turn."""

    def __post_init__(self) -> None:
        self._conversation, self._after = self.model.converse(self.opening, self.toolbox.tools), ""

    async def run(self, *, afresh: bool) -> None:
        if not afresh:
            await self._recollect()
        await self._tell(f"{self.step}/brief", partial(self._briefing, ""))
        seen, idle, sent_back, is_over = set[str](), 0, 0, False
        for number in count(1):
            key = f"{self.step}/turn-{number}"
            step = key if number > 1 else self.step
            if not await self._pass_on_memos(step) and is_over:
                return
            turn, is_over = await self._reply(step), False
            if turn.calls or turn.cut_off:
                results = await self._answer(key, turn)
                is_done = results[-1].tool == "check" and not any(r.failed for r in results)
                if is_over := is_done and self.ends_on_pass and not turn.cut_off:
                    continue
                news = _fingerprint(results)
                idle = idle + 1 if news in seen else 0
                seen.add(news)
            elif is_over := not await self._object(key, turn, may=sent_back < _SENT_BACK):
                continue
            else:
                sent_back += 1
            if idle in (_WARN_AT, _END_AT):
                await self._say(f"{key}/idle", _ENDED if idle == _END_AT else _WARNING, failed=True)
            if idle == _END_AT:
                return

    async def _recollect(self) -> None:
        """Take up the conversation of the earlier steps."""
        history = self.logbook.history(self.name)
        keys = [key for key, _ in history]
        own = f"{self.step}/brief"
        earlier = [exchange for _, exchange in history[: keys.index(own) if own in keys else None]]
        openings = (n for n, it in enumerate(earlier) if not (it.after or keys[n].endswith(_MEMOS)))
        start = max(openings, default=0)
        for exchange in earlier[start:]:
            if exchange.after != self._after:
                await self._conversation.reply(exchange.after)
                self._after = exchange.after
            self._add(exchange)
        last = next(
            (t for t in reversed(self._conversation.turns) if isinstance(t, ModelTurn)), None
        )
        answered = {exchange.call_id for exchange in earlier if exchange.after == self._after}
        for call in last.calls if last else ():  # A step that was overtaken left these open.
            if call.id not in answered:
                self._conversation.add(ToolResult(call_id=call.id, text="Not run.", failed=True))

    async def _reply(self, step: str) -> ModelTurn:
        notes = ""
        try:
            if self._after and self._conversation.room < _NEARLY_FULL * self.model.window:
                await self._say(f"{step}/full", _SUMMARISE)
                notes = (await self._conversation.reply(f"{step}/summary")).text
            else:
                return await self._turn(step)
        except WindowFull:
            if not self._after:
                raise
        self.__post_init__()
        await self._tell(f"{step}/afresh", partial(self._briefing, notes or "None. See the files."))
        await self._pass_on_memos(f"{step}/on")
        return await self._turn(f"{step}/on")

    async def _pass_on_memos(self, step: str) -> bool:
        """Tell the conversation a person's notes that it has not had. True if there were any."""
        key, book = step + _MEMOS, self.logbook
        new = [] if book.is_past(step) else [m for m in self.memos() if not self._has_heard(m)]
        if any_ := bool(new or book.recall(key) or book.replayed(key)):
            await self._say(key, "\n\n".join(new))
        return any_

    def _has_heard(self, text: str) -> bool:
        return any(isinstance(t, UserTurn) and text in t.text for t in self._conversation.turns)

    async def _turn(self, step: str) -> ModelTurn:
        turn = await self._conversation.reply(step)
        self._after = step
        return turn

    async def _briefing(self, notes: str) -> Exchange:
        text = self.brief(not self._after)
        return self.toolbox.told(f"{text}\n\n# Your notes so far\n{notes}" if notes else text)

    async def _answer(self, key: str, turn: ModelTurn) -> list[Exchange]:
        results = [
            await self._tell(f"{key}/{number}", partial(self.toolbox.use, call))
            for number, call in enumerate(turn.calls, 1)
        ]
        return results or [await self._say(f"{key}/cut", _GO_ON)]

    async def _object(self, key: str, turn: ModelTurn, *, may: bool) -> bool:
        """Take the files of a closing reply. True if the model was told why it cannot end so."""

        async def objection() -> Exchange:
            text = self.toolbox.objection() if may else ""
            return Exchange(text=text, failed=bool(text))

        taken = await self._tell(f"{key}/end", partial(self.toolbox.take, turn.text))
        return may if taken.failed else (await self._tell(f"{key}/objection", objection)).failed

    async def _say(self, key: str, text: str, *, failed: bool = False) -> Exchange:
        async def said() -> Exchange:
            return Exchange(text=text, failed=failed)

        return await self._tell(key, said)

    async def _tell(self, key: str, make: Callable[[], Awaitable[Exchange]]) -> Exchange:
        if not (exchange := self.logbook.recall(key)):
            place = {"thread": self.name, "after": self._after}
            exchange = self.logbook.replayed(key) or (await make()).model_copy(update=place)
            self.logbook.record(key, exchange)
        self._add(exchange)
        return exchange

    def _add(self, exchange: Exchange) -> None:
        if exchange.call_id:
            result = ToolResult(
                call_id=exchange.call_id, text=exchange.text, failed=exchange.failed
            )
            self._conversation.add(result)
        elif exchange.text:
            self._conversation.add(UserTurn(text=exchange.text))


def _fingerprint(results: Sequence[Exchange]) -> str:
    """The same for turns that differ only in timings and addresses."""
    said = [f"{r.subject if not r.failed else ''} {r.text}" for r in results]
    diffs = [result.model_dump()["changes"] for result in results if isinstance(result, Edited)]
    return digest([re.sub(r"\d+\.\d+ ?m?s|0x[0-9a-f]+", "", " ".join(said)), diffs])
