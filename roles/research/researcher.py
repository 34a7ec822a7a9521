"""A researcher searches and reads the sources for one part, and notes what bears on it."""

from collections.abc import Sequence

from greensand.roles.documents.spec import Memo, Spec
from greensand.roles.documents.work import Exchange
from greensand.roles.markdown import fenced
from greensand.roles.message import Record
from greensand.roles.outside import OutsideSession, OutsideTools
from greensand.roles.participant import Participant
from greensand.roles.ports import Tool, ToolCall, Unusable
from greensand.roles.research.desk import Desk
from greensand.roles.research.documents import (
    Citation,
    Noted,
    QuestionSplit,
    Retrieved,
    Subquestion,
)
from greensand.roles.research.library import cut
from greensand.roles.research.quotes import find_quote
from greensand.roles.research.reading import ReadingKit, shown
from greensand.roles.state import digest

PARTICIPANT = Participant("researcher", (Spec, Memo, QuestionSplit, Retrieved, Noted), (Exchange,))


class NoteCall(Record):
    """Keep a finding for the writer, who sees only the passages that are noted."""

    finding: str
    passage: str
    """Its id."""
    quote: str
    """The passage's own words that show it, in one piece."""
    contradicts: str = ""
    """The id of a passage that says otherwise, if there is one."""


class _ResearchersKit(ReadingKit):
    calls = {**ReadingKit.calls, "note": NoteCall}

    def __init__(self, desk: Desk, thread: str, part: str, outside: OutsideSession) -> None:
        super().__init__(desk, thread)
        self._part, self._outside = part, outside

    @property
    def tools(self) -> Sequence[Tool]:
        return (*super().tools, *self._outside.tools)

    async def answer(self, call: ToolCall) -> Exchange:
        if call.name not in {tool.name for tool in self._outside.tools}:
            return await super().answer(call)
        result = await self._outside.call(call)
        if result.failed:
            raise Unusable(fenced(result.text))
        # The query stays out of the source's name, where its words would count as the source's.
        found = cut(
            result.text, f"T{digest([call.name, result.text])[:8]}", f"the tool {call.name}"
        )
        return Retrieved(text=shown(found) or "No output.", passages=tuple(found))

    async def carry_out(self, call: Record) -> Exchange:
        if not isinstance(call, NoteCall):
            return await super().carry_out(call)
        passage = self.passage(call.passage)
        if not find_quote(call.quote, passage.text):
            raise Unusable(
                f"Those words do not stand in {passage.id}. Copy them, leaving none out."
            )
        other = self.passage(call.contradicts).id if call.contradicts.strip() else ""
        return Noted(
            text="Noted.",
            part=self._part,
            finding=call.finding,
            citation=Citation(passage=passage.id, quote=call.quote),
            contradicts=other,
        )


async def investigate(desk: Desk, outside: OutsideTools, part: Subquestion) -> None:
    name = f"researcher/{part.id}"
    async with outside.session() as session:
        kit = _ResearchersKit(desk, name, part.id, session)
        values = {"part": part, "has_outside": bool(session.tools), **desk.catalogue()}
        await desk.converse(name, name, values, kit)
