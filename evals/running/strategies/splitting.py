"""Atom of Thoughts: settle the parts of a task that stand alone, and restate what is left."""

from contextlib import suppress
from dataclasses import replace

from greensand.evals.running.strategies.coder import Coder
from greensand.roles.message import Record
from greensand.roles.ports import NoUsableReply, Unusable
from greensand.roles.replies.documents import parse_document, schema_of


class _Atom(Record):
    question: str
    needs: tuple[int, ...] = ()
    answer: str = ""


class _Atoms(Record):
    parts: tuple[_Atom, ...]


async def contracted(coder: Coder, task: str, rounds: int) -> str:
    """A simpler task. Each round sees only the last one's, so prompts do not grow."""
    model = coder.attempt.model()
    with suppress(NoUsableReply):
        for number in range(1, rounds + 1):
            request = coder.request("split", f"/{number}", task=task)
            parts = await model.ask(replace(request, schema=schema_of(_Atoms)), _parse)
            known, left = ([p for p in parts if bool(p.needs) == needs] for needs in (False, True))
            if not left:
                return "\n".join([task, *(f"- {p.question} {p.answer}" for p in known)]).strip()
            request = coder.request("contract", f"/{number}", task=task, known=known, left=left)
            task = await model.ask(request, str.strip)
            if all(not parts[need - 1].needs for part in left for need in part.needs):
                break  # No part that is left waits for another.
    return task


def _parse(text: str) -> tuple[_Atom, ...]:
    parts = parse_document(text, _Atoms).parts
    if not parts:
        raise Unusable("`parts` is empty.")
    for number, part in enumerate(parts, 1):
        if not all(0 < need < number for need in part.needs):
            raise Unusable(f"Part {number} may need only earlier parts, counted from 1.")
        if not (part.needs or part.answer.strip()):
            raise Unusable(f"Part {number} needs no other, so give its `answer`.")
    return parts
