"""The product manager's questions: as a reply holds them, and as part of the spec once answered."""

import re
from collections.abc import Sequence
from contextlib import suppress

from greensand.roles.context import Context
from greensand.roles.documents.plan import Requirement, Requirements, free_id
from greensand.roles.documents.questions import Question
from greensand.roles.documents.revision import CriterionChange
from greensand.roles.documents.spec import Amendment
from greensand.roles.markdown import plain
from greensand.roles.message import Record
from greensand.roles.ports import Unusable
from greensand.roles.spec_units import Citations, cited_units, units_of

MOST = 5


class QuestionItem(Record):
    """One of a reply's `questions`. `prompts/parts/questions.md` describes it."""

    units: Citations = ()
    question: str = ""
    default: str = ""


def may_ask(context: Context) -> bool:
    """Once in a run, and never about code that is only to be judged."""
    return not (context.examining or context.state.plan.questions)


def asking(context: Context, document: Requirements, items: Sequence[QuestionItem]) -> Requirements:
    """The document with its questions. The default of one too many is an assumption."""
    if not may_ask(context):  # A default that is given again must not undo an answer.
        return document
    usable = list(
        {i.question: i for i in items if i.question.strip() and i.default.strip()}.values()
    )
    questions = tuple(
        Question(
            id=number,
            text=one_line(item.question),
            default=one_line(item.default),
            requirement=_nearest(context.state.plan.spec_text, document, item),
        )
        for number, item in enumerate(usable[:MOST], 1)
    )
    assumed = (*document.assumptions, *(item.default for item in usable[MOST:]))
    return document.model_copy(update={"questions": questions, "assumptions": assumed})


def one_line(text: str) -> str:
    """With no control character, and no lone surrogate."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text).split())


def _nearest(spec: str, document: Requirements, item: QuestionItem) -> str:
    cited = set[int]()
    with suppress(Unusable):  # A wrong number is not worth another call.
        cited = {unit.id for unit in cited_units(spec, item.units)}
    sharing = (r for r in document.testable if r.kind != "unchanged" and cited & {*r.units})
    nearest = max(sharing, key=lambda r: len(cited & {*r.units}), default=None)
    return nearest.id if nearest else ""


def as_amendment(questions: Sequence[Question]) -> Amendment:
    """A table, so that a question and its answer are one unit."""
    head = ["## Questions and answers", "", "| Question | Answer |", "|---|---|"]
    typed = [question.answer or "" for question in questions if question.differs]
    return Amendment(
        text="\n".join([*head, *map(_row, questions)]),
        document="requirements" if typed else "design",
        typed="\n\n".join(typed),
    )


def _row(question: Question) -> str:
    answer = question.answer if question.differs else f"{question.default} (default)"
    cells = (plain(cell or "").replace("|", "\\|") for cell in (question.text, answer))
    return f"| {' | '.join(cells)} |"


def under_defaults(document: Requirements, spec: str) -> Requirements:
    """Each default becomes a criterion that rests on its row of the spec, with no model."""
    requirements, taken, added = {r.id: r for r in document.requirements}, document.taken, []
    for question in document.questions:
        row = _row(question)
        units = tuple(unit.id for unit in units_of(spec) if unit.text == row)
        old = requirements.get(question.requirement)
        r = old or Requirement(id=free_id(taken), quotes=(), text=question.default)
        texts = {criterion.id: criterion.text for criterion in old.numbered} if old else {}
        if question.default not in texts.values():
            taken.append(id := free_id(taken, r.id))
            texts[id] = question.default
            added.append(CriterionChange(id=id, kind="added", text=question.default))
        more = {"quotes": (*r.quotes, row), "units": (*r.units, *units)}
        requirements[r.id] = r.with_criteria(texts).model_copy(update=more)
    revision = document.revision
    settled = {
        "requirements": tuple(requirements.values()),
        "questions": (),
        "revision": revision
        and revision.model_copy(update={"changes": (*revision.changes, *added)}),
    }
    return document.model_copy(update=settled)
