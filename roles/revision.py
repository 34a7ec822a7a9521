"""The product manager brings the requirements in line with a changed spec. Ids stay."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from greensand.roles.context import Context
from greensand.roles.documents.plan import Illustration, Kind, Requirement, Requirements, free_id
from greensand.roles.documents.revision import CriterionChange, Removal, Revision
from greensand.roles.markdown import clip
from greensand.roles.message import Record
from greensand.roles.ports import Unusable
from greensand.roles.product_manager import IllustrationItem, illustrations_in
from greensand.roles.questions import QuestionItem, asking, may_ask
from greensand.roles.replies.documents import parse_document, schema_of
from greensand.roles.spec_diff import SpecDiff
from greensand.roles.spec_promises import aside, of_others, outside_of, undecided
from greensand.roles.spec_units import Citations, cited_units, spans, units_of

_REPEATED = 4  # new units in a row. More are only named, as the spec has them.


class _CriterionItem(Record):
    id: str = ""
    text: str


class _RevisedItem(Record):
    id: str = ""
    units: Citations = ()
    text: str = ""
    kind: Kind | None = None
    criteria: tuple[_CriterionItem, ...] = ()
    kept: tuple[str, ...] = ()


class _RemovedItem(Record):
    criteria: tuple[str, ...]
    units: Citations = ()
    feature: str = ""


class _RevisionReply(Record):
    requirements: tuple[_RevisedItem, ...] = ()
    removed: tuple[_RemovedItem, ...] = ()
    assumptions: tuple[str, ...] = ()
    outdated: tuple[int, ...] = ()
    background: Citations = ()
    outside: tuple[str, ...] = ()
    illustrations: tuple[IllustrationItem, ...] = ()
    questions: tuple[QuestionItem, ...] = ()


def carried_over(context: Context, old: Requirements, diff: SpecDiff) -> Requirements:
    """The same requirements, on those of their words that the spec still has."""
    plan = context.state.plan
    reasons = {each.code: each.reason for each in old.illustrations}
    moved = (
        _resting_on(plan.spec_text, r, (diff.kept[u] for u in r.units if u in diff.kept))
        for r in old.requirements
    )
    illustrations = (
        Illustration(line=example.line, code=example.source, reason=reasons[example.source])
        for example in plan.as_given.examples
        if example.source in reasons
    )
    texts = {unit.text for unit in units_of(plan.spec_text)}
    fields = {
        "requirements": tuple(moved),
        "illustrations": tuple(illustrations),
        "background": tuple(filter(texts.__contains__, old.background)),
        "uncovered": tuple(filter(texts.__contains__, old.uncovered)),
        "revision": Revision(),
    }
    return old.model_copy(update=fields)


async def revise(
    context: Context, step: str, old: Requirements, diff: SpecDiff, files: Sequence[str]
) -> Requirements:
    """`files` are the spec's attachments whose bytes have changed."""
    carried, edits = carried_over(context, old, diff), _shown(context, old, diff, files)
    shaken = [r.id for r in old.requirements if not diff.kept.keys() >= set(r.units)]
    values = {
        "edits": edits,
        "shaken": shaken,
        "apis": undecided(context.state.plan.spec_text),
        "assumptions": old.assumptions,
        "has_examples": bool(context.state.plan.as_given.examples),
        "may_ask": may_ask(context),
    }
    how = {"schema": schema_of(_RevisionReply), "wants": 6000 + 2 * len(edits), "stage": "plan"}
    request = context.richest(
        context.request(step, "revise", {**values, "requirements": shown}, **how)
        for shown in (carried.requirements, [r for r in carried.requirements if r.id in shaken])
    )
    return await context.model.ask(request, partial(_parse, context, carried, diff, shaken))


def _shown(context: Context, old: Requirements, diff: SpecDiff, files: Sequence[str]) -> str:
    lines = []
    for left, came in diff.edits:
        for piece in left:
            ids = [r.id for r in old.requirements if piece.unit and piece.unit.id in r.units]
            lines.append(f"Gone from {', '.join(ids) or 'the spec'}: {piece.text}")
        ids_come = [piece.unit.id for piece in came if piece.unit]
        if context.leads_with_spec and len(ids_come) > _REPEATED:
            lines.append(f"New: {spans(ids_come)}")
        else:
            lines += [f"New §{p.unit.id}: {p.text}" if p.unit else f"New: {p.text}" for p in came]
    return "\n".join([*lines, *(f"The file {path} has changed." for path in files)])


def _in_short(diff: SpecDiff) -> str:
    """For roles that have the new words in the spec."""
    lines = [f"Gone from the spec: {piece.text}" for left, _ in diff.edits for piece in left]
    return "\n".join(lines + [f"New in the spec: {spans(sorted(diff.added))}"] * bool(diff.added))


def _parse(
    context: Context,
    carried: Requirements,
    diff: SpecDiff,
    shaken: Sequence[str],
    text: str,
) -> Requirements:
    reply, spec = parse_document(text, _RevisionReply), context.state.plan.spec_text
    draft = _Draft(spec, carried)
    for removed in reply.removed:
        draft.remove(removed)
    for item in reply.requirements:
        draft.revise(item)
    draft.require_a_word_on([*shaken, *(item.id for item in reply.requirements)], reply)
    outside = outside_of(spec, [*carried.outside, *reply.outside])
    background = sorted(aside(spec, cited_units(spec, reply.background), outside))
    free = {unit.id for unit in (*background, *of_others(spec, outside))}
    draft.require_accounted(diff.added | draft.orphans, free)
    assumptions = [a for n, a in enumerate(carried.assumptions, 1) if n not in reply.outdated]
    fields = {
        "requirements": tuple(draft.requirements.values()),
        "assumptions": (*assumptions, *reply.assumptions),
        "background": (*carried.background, *(unit.text for unit in background)),
        "outside": outside,
        "illustrations": (*carried.illustrations, *illustrations_in(context, reply.illustrations)),
        "retired": (*carried.retired, *(c.id for c in draft.changes if c.kind == "removed")),
        "revision": Revision(
            changes=tuple(sorted(draft.changes, key=lambda change: _numbers(change.id))),
            removals=tuple(draft.removals),
            edits=clip(_in_short(diff), context.room(0.02)),
            binds_design=any(
                p.unit and p.unit.kind == "design" for a, b in diff.edits for p in a + b
            ),
        ),
    }
    revised = carried.model_copy(update=fields)
    if not revised.testable:
        raise Unusable("At least one requirement that a test can show must stay.")
    return asking(context, revised, reply.questions)


@dataclass
class _Draft:
    spec: str
    old: Requirements
    changes: list[CriterionChange] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)
    orphans: set[int] = field(default_factory=set)
    """Units that are still in the spec, though their requirement is gone."""
    spent: set[int] = field(default_factory=set)
    """Units that only take something away."""

    def __post_init__(self) -> None:
        self.requirements = {r.id: r for r in self.old.requirements}
        self._taken = self.old.taken

    def remove(self, item: _RemovedItem) -> None:
        gone = [c for c in self.old.criteria if {c.id, c.requirement} & set(item.criteria)]
        known = {name for criterion in gone for name in (criterion.id, criterion.requirement)}
        if unknown := set(item.criteria) - known:
            raise Unusable(f"There is no criterion {min(unknown)} to remove.")
        overruling = {unit.id for unit in cited_units(self.spec, item.units)}
        self.spent |= overruling
        for criterion in gone:
            r = self.requirements.get(criterion.requirement)
            if r and criterion in r.numbered:
                self.changes.append(CriterionChange(kind="removed", **dict(criterion)))
                if rest := {c.id: c.text for c in r.numbered if c != criterion}:
                    self.requirements[r.id] = r.with_criteria(rest)
                else:
                    self.orphans.update(() if overruling else r.units)
                    del self.requirements[r.id]
        if item.feature.strip() and gone:
            self.removals.append(Removal(feature=item.feature, criteria=tuple(c.id for c in gone)))

    def revise(self, item: _RevisedItem) -> None:
        if item.id and item.id not in {r.id for r in self.old.requirements}:
            raise Unusable(f'There is no requirement {item.id}. A new one has the id "".')
        if item.id and item.id not in self.requirements and not item.criteria:
            return
        old = self.requirements.get(item.id)
        id = item.id or free_id(self._taken)
        if not (old or item.text.strip()):
            raise Unusable("A new requirement needs its `text`.")
        texts = {criterion.id: criterion.text for criterion in old.numbered} if old else {}
        for criterion in item.criteria or (() if old else (_CriterionItem(text=item.text),)):
            self._put(id, criterion, texts)
        kind = None if item.kind == "unchanged" else item.kind  # That is for `--from` alone.
        r = old or Requirement(id=id, quotes=(), text="")
        r = r.model_copy(update={"text": item.text or r.text, "kind": kind or r.kind})
        units = [*r.units, *(unit.id for unit in cited_units(self.spec, item.units))]
        if not units:
            raise Unusable(f"{r.text!r} rests on no unit. Cite its `units`, or remove it.")
        self.requirements[id] = _resting_on(self.spec, r.with_criteria(texts), units)

    def _put(self, requirement: str, item: _CriterionItem, texts: dict[str, str]) -> None:
        if item.id and item.id not in texts:
            raise Unusable(f'{requirement} has no criterion {item.id}. A new one has the id "".')
        id = item.id or free_id(self._taken, requirement)
        self.changes.append(
            CriterionChange(
                id=id,
                kind="changed" if item.id else "added",
                text=item.text,
                before=texts.get(id, ""),
            )
        )
        texts[id] = item.text
        self._taken.append(id)

    def require_a_word_on(self, requirements: Sequence[str], reply: _RevisionReply) -> None:
        """Silence is no evidence that a criterion's tests still fit."""
        named = {change.id for change in self.changes}
        named.update(id for item in reply.requirements for id in item.kept)
        open_ = [c.id for c in self.old.criteria if c.requirement in requirements]
        if silent := [id for id in open_ if id not in named]:
            raise Unusable(f"Put each of {', '.join(silent)} in `criteria`, `kept` or `removed`.")

    def require_accounted(self, wanted: set[int], background: set[int]) -> None:
        known = self.spent.union(background, *(r.units for r in self.requirements.values()))
        units = [unit for unit in units_of(self.spec) if unit.asks and unit.id in wanted - known]
        if units:
            raise Unusable(
                f"Nothing accounts for {spans([unit.id for unit in units])}. Cite each in a "
                "requirement, a removal or the background, and send the whole object again. "
                "An operation or a response of a contract is never background."
            )


def _numbers(criterion: str) -> list[int]:
    return [int(number) for number in criterion[1:].split(".")]


def _resting_on(spec: str, requirement: Requirement, ids: Iterable[int]) -> Requirement:
    units = [units_of(spec)[id - 1] for id in sorted(set(ids))]
    fields = {"units": tuple(u.id for u in units), "quotes": tuple(u.text for u in units)}
    return requirement.model_copy(update=fields)
