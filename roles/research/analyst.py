"""The analyst computes figures and charts, with scripts that run in the sandbox."""

import re
from collections.abc import Sequence
from typing import Protocol

from greensand.roles.documents.spec import Memo, Spec
from greensand.roles.documents.work import Exchange
from greensand.roles.markdown import clip, fenced
from greensand.roles.message import Record
from greensand.roles.participant import Participant
from greensand.roles.ports import Unusable
from greensand.roles.research.desk import Desk
from greensand.roles.research.documents import (
    Calculated,
    Calculation,
    Noted,
    Objection,
    QuestionSplit,
    Recalculated,
    Retrieved,
)
from greensand.roles.research.outputs import read_outputs, why_unsound
from greensand.roles.research.reading import ReadingKit
from greensand.sandbox.results import CommandResult

PARTICIPANT = Participant(
    "analyst", (Spec, Memo, QuestionSplit, Retrieved, Noted, Calculated), (Exchange,)
)
_DATA = re.compile(r"(?:tables|passages)/[\w.-]+\.(?:csv|txt)")
_CLIPPED = re.compile(r"\[\.\.\. [\d,]+ bytes left out \.\.\.\]")


class Laboratory(Protocol):
    @property
    def packages(self) -> Sequence[str]: ...

    async def run(self, calculation: Calculation) -> CommandResult: ...

    async def recalculate(self, calculation: Calculation) -> Recalculated:
        """Run it again, and on changed data."""


class ScriptCall(Record):
    """Run a Python script in a fresh sandbox. The figures and charts that it prints are kept."""

    name: str
    """Such as yearly_growth. A script of the same name is replaced."""
    script: str


class _AnalystsKit(ReadingKit):
    calls = {**ReadingKit.calls, "run": ScriptCall}

    def __init__(self, desk: Desk, thread: str, laboratory: Laboratory) -> None:
        super().__init__(desk, thread)
        self._laboratory = laboratory

    async def carry_out(self, call: Record) -> Exchange:
        if not isinstance(call, ScriptCall):
            return await super().carry_out(call)
        name = re.sub(r"[^a-z0-9]+", "_", call.name.lower().partition(".")[0])[:40] or "script"
        data = tuple(sorted({*_DATA.findall(call.script)}))
        if missing := [path for path in data if self.dossier.data(path) is None]:
            raise Unusable(f"There is no file {missing[0]}.")
        calculation = Calculation(name=name, script=call.script, data=data, outputs=())
        ran = await self._laboratory.run(calculation)
        printed = fenced(clip(ran.output, min(6000, self.desk.room(0.1))) or "No output.")
        if ran.exit_code != 0:
            raise Unusable(f"{ran.limit or f'Exit code {ran.exit_code}'}\n{printed}")
        if _CLIPPED.search(ran.output):
            raise Unusable(f"It printed too much, so nothing is kept.\n{printed}")
        if not (outputs := read_outputs(ran.output)):
            return Exchange(text=printed)
        calculation = calculation.model_copy(update={"outputs": outputs})
        runs = await self._laboratory.recalculate(calculation)
        faults = [why_unsound(output, runs) for output in outputs]
        lines = [
            f"{name}.{number} {f'cannot be used: {why}' if why else 'is kept'}. {output.label[:80]}"
            for number, (output, why) in enumerate(zip(outputs, faults, strict=True), 1)
        ]
        text = "\n".join([*lines, printed])
        return Calculated(text=text, failed=any(faults), calculation=calculation)


async def compute(
    desk: Desk, step: str, laboratory: Laboratory, objections: Sequence[Objection] = ()
) -> None:
    values = {"packages": laboratory.packages, "objections": objections}
    kit = _AnalystsKit(desk, step, laboratory)
    await desk.converse(step, step, values | desk.catalogue(only_tables=True), kit)
