"""What a research role works with, and its two ways of asking a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import BaseModel

from greensand.roles.ports import Model, ModelChanged, Request, Turn
from greensand.roles.prompting import render
from greensand.roles.replies.documents import parse_document, schema_of
from greensand.roles.research.dossier import Dossier
from greensand.roles.research.library import Holding
from greensand.roles.tactics.base import TacticsName
from greensand.roles.tactics.tools.spelt import SpeltTools
from greensand.roles.tactics.tools.thread import Logbook, Thread, Toolkit

D = TypeVar("D", bound=BaseModel)
_LISTED = 40  # sources that a prompt names


@dataclass(frozen=True)
class Desk:
    dossier: Dossier
    model: Model
    logbook: Logbook
    tactics: TacticsName = "auto"
    house_rules: str = ""

    def room(self, share: float) -> int:
        """The characters that fill this share of the model's window."""
        return round(share * min(self.model.window, 200_000) * 3)

    def catalogue(self, *, only_tables: bool = False) -> dict[str, object]:
        """The first of the sources, so that no prompt grows with their number."""
        held = [it for it in self.dossier.library.holdings if it.table or not only_tables]
        shown: list[Holding] = sorted(held, key=lambda it: not it.table)
        most = min(_LISTED, self.room(0.1) // 300)
        return {"holdings": shown[:most], "has_more": len(held) > most}

    def request(
        self, step: str, template: str, values: Mapping[str, object], **how: Any
    ) -> Request:
        system, *rest = render(f"research/{template}", dossier=self.dossier, **values)
        rules = f"\n\nHouse rules:\n{self.house_rules.strip()}" if self.house_rules else ""
        return Request(step, (Turn("system", system.text + rules), *rest), **how)

    async def ask(self, request: Request, shape: type[D]) -> D:
        request = replace(request, schema=schema_of(shape))
        return await self.model.ask(request, lambda reply: parse_document(reply, shape))

    async def converse(
        self, name: str, step: str, values: Mapping[str, object], toolkit: Toolkit
    ) -> None:
        """A step of the conversation `name`, which starts with the role's."""
        role, model = name.partition("/")[0], self.model
        opening = self.request(step, role, values, needs=1000, stage="write")

        def brief(fresh: bool) -> str:
            template = f"research/{role}_work"
            return render(template, dossier=self.dossier, fresh=fresh, **values)[0].text

        while True:
            is_own = model is self.model and self.tactics != "auto"
            calls_tools = self.tactics == "tools" if is_own else model.calls_tools
            speaker = model if calls_tools else SpeltTools(model)
            thread = Thread(
                name, step, speaker, opening, brief, self.logbook, toolkit, self.dossier.memos.copy
            )
            try:
                return await thread.run(afresh=True)
            except ModelChanged as change:
                model, step = change.model, f"{step}/anew"
