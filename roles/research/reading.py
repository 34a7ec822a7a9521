"""The tools with which researchers and the analyst search and read the sources."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from greensand.roles.documents.work import Exchange
from greensand.roles.markdown import clip, fenced
from greensand.roles.message import Record
from greensand.roles.ports import Tool, ToolCall, Unusable
from greensand.roles.research.desk import Desk
from greensand.roles.research.documents import Excerpt, Remarked
from greensand.roles.research.library import PASSAGE
from greensand.roles.tactics.tools.definitions import tools_of, understood

_MOST_CALLS = 60  # in one conversation


class SearchCall(Record):
    """Find the passages that best match some words. It matches words, not meaning."""

    query: str


class ReadCall(Record):
    """Read a passage and those that follow it."""

    passage: str
    """Its id, such as S1.1 for the start of the source S1."""


def shown(passages: Iterable[Excerpt]) -> str:
    """A fence that no source can close keeps its text apart from ours."""
    return "\n\n".join(f"[{it.id}]\n" + fenced(f"From {it.place}:\n{it.text}") for it in passages)


class ReadingKit:
    calls: ClassVar[Mapping[str, type[Record]]] = {"search": SearchCall, "read": ReadCall}

    def __init__(self, desk: Desk, thread: str) -> None:
        self.desk, self.dossier, self._thread = desk, desk.dossier, thread
        self.at_once = max(2, min(6, desk.room(0.1) // PASSAGE))

    @property
    def tools(self) -> Sequence[Tool]:
        return tools_of(self.calls)

    def told(self, text: str) -> Exchange:
        return Exchange(text=text)

    def objection(self) -> str:
        return ""

    async def take(self, reply: str) -> Exchange:
        return Remarked(remark=clip(reply, 1000))

    async def use(self, call: ToolCall) -> Exchange:
        used = sum(bool(it.call_id) for _, it in self.desk.logbook.history(self._thread))
        try:
            if used >= _MOST_CALLS * (2 if call.name == "note" else 1):
                raise Unusable("You have had your share of this tool. End with a reply.")
            result = await self.answer(call)
        except Unusable as error:
            result = Exchange(text=str(error), failed=True)
        subject = clip(next(map(str, call.arguments.values()), ""), 300)
        return result.model_copy(update={"call_id": call.id, "tool": call.name, "subject": subject})

    async def answer(self, call: ToolCall) -> Exchange:
        return await self.carry_out(understood(call, self.calls))

    async def carry_out(self, call: Record) -> Exchange:
        if isinstance(call, SearchCall):
            found = await self.dossier.library.search(call.query, self.at_once)
            return Exchange(text=shown(found) or "No passage holds any of these words.")
        assert isinstance(call, ReadCall)
        source, _, first = self.passage(call.passage).id.rpartition(".")
        after = (self.dossier.passage(f"{source}.{int(first) + n}") for n in range(self.at_once))
        later = self.dossier.passage(f"{source}.{int(first) + self.at_once}")
        ending = f"The source goes on at {later.id}." if later else "The source ends here."
        return Exchange(text=f"{shown(filter(None, after))}\n\n{ending}")

    def passage(self, id: str) -> Excerpt:
        id = id.strip(" []")
        if found := self.dossier.passage(id) or self.dossier.passage(f"{id}.1"):
            return found
        raise Unusable(f"There is no passage {clip(id, 40)}. Give an id that a search showed.")
