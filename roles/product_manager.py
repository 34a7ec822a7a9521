"""The product manager turns the spec into requirements. Its rulings are in `rulings`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic.json_schema import SkipJsonSchema

from greensand.roles.context import Context, once_more, together
from greensand.roles.documents.fixing import Dispute, Ruling
from greensand.roles.documents.lessons import Recalled
from greensand.roles.documents.plan import Design, Illustration, Kind, Requirement, Requirements
from greensand.roles.documents.spec import Amendment, Memo, Spec
from greensand.roles.markdown import clip
from greensand.roles.message import Record
from greensand.roles.participant import Participant
from greensand.roles.ports import NoUsableReply, Unusable
from greensand.roles.prompting import render
from greensand.roles.questions import QuestionItem, asking, may_ask
from greensand.roles.replies.documents import parse_document, schema_of
from greensand.roles.spec_parts import (
    Part,
    joined,
    opening,
    parts_of,
    quoted_in,
    uncovered,
    words,
)
from greensand.roles.spec_promises import aside, of_others, outside_of, undecided
from greensand.roles.spec_units import (
    Citations,
    Unit,
    cited_units,
    numbered,
    passages_under,
    units_of,
)

PARTICIPANT = Participant(
    "product_manager",
    reads=(Spec, Amendment, Memo, Requirements, Design, Dispute, Ruling, Recalled),
    publishes=(Requirements, Ruling),
)
_PIECE = 4000  # characters of a spec that is too long for one reply, whatever the window
_UNSAID = {"requirements": {"__all__": {"quotes"}}}


class _RequirementItem(Record):
    units: Citations = ()
    quotes: SkipJsonSchema[tuple[str, ...]] = ()
    """The first release's way to cite."""
    text: str
    criteria: tuple[str, ...] = ()
    kind: Kind = "behaviour"


class IllustrationItem(Record):
    code: str
    reason: str


class _RequirementsReply(Record):
    title: str = ""
    requirements: tuple[_RequirementItem, ...]
    assumptions: tuple[str, ...] = ()
    background: Citations = ()
    outside: tuple[str, ...] = ()
    illustrations: tuple[IllustrationItem, ...] = ()
    questions: tuple[QuestionItem, ...] = ()

    @property
    def quotes(self) -> list[str]:
        return [quote for item in self.requirements for quote in item.quotes]

    @property
    def units(self) -> list[str]:
        return [unit for item in self.requirements for unit in item.units]


class _Restated(Record):
    requirement: str | None


async def write_whole(context: Context, step: str, *, whole_spec: bool) -> Requirements:
    """`whole_spec` sends the reply back once if it leaves a part of the spec out."""
    reply = await _ask(context, step, context.state.plan.spec_text, whole_spec)
    document = _numbered(context, [reply], whole_spec and context.by_criterion)
    return asking(context, document, reply.questions)


async def write_in_pieces(context: Context, step: str) -> Requirements:
    spec = context.state.plan.spec_text
    if len(spec) <= _PIECE:
        return await restate(context, step, lenient=False)
    replies = await together(
        _ask(context, f"{step}/piece-{n}", piece, whole_spec=False, piece=True)
        for n, piece in enumerate(_pieces(parts_of(spec)), 1)
    )
    return _numbered(
        context, [reply.model_copy(update={"title": "", "background": ()}) for reply in replies]
    )


async def restate(context: Context, step: str, *, lenient: bool) -> Requirements:
    """A call for each part. With `lenient`, one that cannot be restated stands in its own words."""
    parts = parts_of(context.state.plan.spec_text)
    lead = opening(parts)
    replies = await together(
        _restate(context, f"{step}/part-{n}", part, lead if n == 1 else (), lenient)
        for n, part in enumerate(parts[len(lead) :], 1)
    )
    return _numbered(context, replies)


def verbatim(context: Context) -> Requirements:
    """Each part of the spec is a requirement as it stands."""
    parts = parts_of(context.state.plan.spec_text)
    items = (
        _RequirementItem(quotes=(part.prose,), text=part.prose)
        for part in parts[len(opening(parts)) :]
    )
    return _numbered(context, [_RequirementsReply(requirements=tuple(items))])


def _numbered(
    context: Context, replies: Sequence[_RequirementsReply], complete: bool = False
) -> Requirements:
    spec = context.state.plan.spec_text
    items = tuple(item for reply in replies for item in reply.requirements)
    whole = replies[0].model_copy(update={"requirements": items})
    outside = outside_of(spec, whole.outside)
    background = aside(spec, cited_units(spec, whole.background), outside) if whole.units else ()
    if complete:  # What nobody accounts for stands as it is.
        items += tuple(
            _RequirementItem(units=(str(unit.id),), quotes=(unit.text,), text=clip(unit.text, 400))
            for unit in _unaccounted(spec, whole)
        )
        whole = whole.model_copy(update={"requirements": items})
    document = Requirements(
        title=whole.title or spec.lstrip("# ").split("\n")[0][:60],
        requirements=tuple(
            Requirement(
                id=f"R{n}",
                units=tuple(unit.id for unit in _units(spec, item)),
                **item.model_dump(exclude={"units"}),
            )
            for n, item in enumerate(items, 1)
        ),
        assumptions=tuple(line for reply in replies for line in reply.assumptions),
        uncovered=tuple(_left_out(context, spec, whole).values()),
        background=tuple(unit.text for unit in sorted(background)),
        outside=outside,
        illustrations=illustrations_in(context, whole.illustrations),
    )
    if not document.testable:
        raise NoUsableReply("The product manager found nothing in the spec that a test could show.")
    return document


def illustrations_in(
    context: Context, items: Sequence[IllustrationItem]
) -> tuple[Illustration, ...]:
    return tuple(
        Illustration(line=example.line, code=example.source, reason=item.reason)
        for item in items
        for example in context.state.plan.as_given.examples
        if example.source.startswith(item.code.strip("`> \n") or "\0")
    )


def _units(spec: str, item: _RequirementItem) -> list[Unit]:
    return cited_units(spec, item.units) or passages_under(spec, item.quotes)


def _unaccounted(spec: str, reply: _RequirementsReply) -> list[Unit]:
    known = {unit for item in reply.requirements for unit in _units(spec, item)}
    numbers = [text for text in reply.background if re.fullmatch(r"[§\d ,\u2013-]+", text)]
    quotes = [text for text in reply.background if text not in numbers]
    if not reply.units:
        quotes += [part.prose for part in opening(parts_of(spec))]
    background = passages_under(spec, quotes)
    with suppress(Unusable):
        background += cited_units(spec, numbers)
    known |= aside(spec, background, outside_of(spec, reply.outside))
    known |= of_others(spec, outside_of(spec, reply.outside))
    return [unit for unit in units_of(spec) if unit.asks and unit not in known]


def _left_out(context: Context, spec: str, reply: _RequirementsReply) -> dict[str, str]:
    """The words that the reply does not account for, under the names by which to cite them."""
    if reply.units or context.by_criterion:
        return {f"§{unit.id} {unit.text}": unit.text for unit in _unaccounted(spec, reply)}
    return {part.text: part.prose for part in uncovered(spec, [*reply.quotes, *reply.background])}


async def _ask(
    context: Context, step: str, spec: str, whole_spec: bool, piece: bool = False
) -> _RequirementsReply:
    context = replace(context, shares_spec=False) if piece else context
    values = {
        "spec": context.unless_shared(numbered(spec)),
        "piece": piece,
        "apis": undecided(spec),
        "may_ask": may_ask(context) and not piece,
        "has_examples": bool(context.state.plan.as_given.examples),
        "amended": bool(context.state.plan.amendments) and not piece,
        "project_map": context.language.project_map.project_map(
            context.existing, spec, context.room(0.02)
        ),
    }
    how = {
        "schema": schema_of(_RequirementsReply),
        "needs": 300 + len(spec) // 20,
        "wants": 6000 + len(spec),
    }
    request = context.request(step, "requirements", values, stage="plan", **how)
    parse = partial(_parse, spec=spec, changing=bool(context.existing))
    reply = await context.model.ask(request, partial(parse, whole=not piece))
    if whole_spec and (missed := _left_out(context, spec, reply)):
        (objection,) = render("left_out", missed=[clip(text, 300) for text in missed])
        back = once_more(request, reply.model_dump(exclude=_UNSAID), objection.text)
        with suppress(NoUsableReply):
            return _merged(reply, await context.model.ask(back, partial(parse, whole=False)))
    if piece:  # Its numbers are its own, so only the words hold for the whole spec.
        items = tuple(item.model_copy(update={"units": ()}) for item in reply.requirements)
        return reply.model_copy(update={"requirements": items})
    return reply


def _merged(first: _RequirementsReply, more: _RequirementsReply) -> _RequirementsReply:
    """An item with the text of an earlier one adds to it. A reply in quotes is whole."""
    if more.requirements and not more.units:
        return more
    items = {item.text: item for item in first.requirements}
    for item in more.requirements:
        old = items.setdefault(item.text, item)
        fields = ("units", "quotes", "criteria")
        both = {f: tuple(dict.fromkeys([*getattr(old, f), *getattr(item, f)])) for f in fields}
        items[item.text] = old.model_copy(update=both)
    lists = ("assumptions", "background", "outside", "illustrations", "questions")
    both = {f: tuple(dict.fromkeys([*getattr(first, f), *getattr(more, f)])) for f in lists}
    return first.model_copy(update={"requirements": tuple(items.values()), **both})


def _parse(text: str, spec: str, changing: bool, whole: bool) -> _RequirementsReply:
    reply = parse_document(text, _RequirementsReply)
    items = []
    for item in reply.requirements:
        quotes = [unit.text for unit in cited_units(spec, item.units)]
        quotes = quotes or [quote for quote in item.quotes if quoted_in(quote, spec)]
        if not quotes:
            raise Unusable(
                f"The requirement {item.text!r} rests on nothing that stands in the spec. "
                "Cite its `units`, or leave out what the spec does not ask for."
            )
        kind = "behaviour" if item.kind == "unchanged" and not changing else item.kind
        items.append(item.model_copy(update={"quotes": tuple(quotes), "kind": kind}))
    if reply.units:
        cited_units(spec, reply.background)
    if whole and all(item.kind == "untestable" for item in items):
        raise Unusable("`requirements` must hold at least one that a test can show.")
    return reply.model_copy(update={"requirements": tuple(items)})


def _pieces(parts: Sequence[Part]) -> list[str]:
    groups: list[list[Part]] = [[]]
    for part in parts:
        if groups[-1] and len(joined([*groups[-1], part])) > _PIECE:
            groups.append([])
        groups[-1].append(part)
    return [joined(group) for group in groups]


async def _restate(
    context: Context, step: str, part: Part, lead: Sequence[Part], lenient: bool
) -> _RequirementsReply:
    def parse(text: str) -> str:
        restated = parse_document(text, _Restated).requirement or ""
        if restated and len(words(restated) & words(part.text)) < len(words(restated)) / 4:
            raise Unusable("That is not about the last text. Restate that text alone.")
        return restated

    how = {"schema": schema_of(_Restated), "needs": 80, "wants": 300 + len(part.prose)}
    request = context.bare_request(
        step, "small/requirement", {"part": part.prose}, stage="plan", **how
    )
    try:
        text = await context.model.ask(request, parse)
    except NoUsableReply:
        if not lenient:
            raise
        text = part.prose
    if ">>>" in part.text:  # What has an example is never mere background.
        text = text or part.prose
    quotes = tuple(source.prose for source in (*lead, part))
    return _RequirementsReply(
        requirements=(_RequirementItem(quotes=quotes, text=text),) if text else ()
    )
