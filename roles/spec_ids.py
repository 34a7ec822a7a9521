"""Ties requirements to the spec's own ids, and makes each of its scenarios a criterion."""

import re
from collections.abc import Collection, Sequence

from greensand.roles.documents.plan import Requirement, Requirements, free_id
from greensand.roles.documents.revision import CriterionChange
from greensand.roles.markdown import clip
from greensand.roles.spec_parts import words
from greensand.roles.spec_units import Unit, units_of

_MARK = re.compile(r"\s*\[?§(\d+)\]?[:.]?\s*")
_ALIKE = 0.6  # of a criterion's words


def own_ids(requirement: Requirement, spec: str) -> tuple[str, ...]:
    """The spec's ids and names for what the requirement rests on."""
    units = units_of(spec)
    cited = (units[id - 1] for id in requirement.units if 0 < id <= len(units))
    return tuple(dict.fromkeys(unit.label for unit in cited if unit.label and unit.asks))


def traced(document: Requirements, spec: str, new: Collection[int] | None = None) -> Requirements:
    """A scenario that no criterion stands for is added as one. In an update, only a `new` one."""
    units = {unit.id: unit for unit in units_of(spec) if unit.label and unit.asks}
    if not units:
        return document
    due = [u for u in units.values() if u.is_criterion and (new is None or u.id in new)]
    requirements, taken = {r.id: r for r in document.requirements}, document.taken
    revision = document.revision
    changes = {change.id: change for change in revision.changes} if revision else {}
    covered = set()
    for r in document.requirements:
        own, texts = [units[id] for id in r.units if id in units], {}
        for criterion in r.numbered if r.criteria else ():
            source = _source(criterion.text, own, units)
            is_fresh = revision is None or criterion.id in changes
            texts[criterion.id] = _labelled(criterion.text, source) if is_fresh else criterion.text
            covered |= {source.passage} if source else set()
        requirements[r.id] = r.with_criteria(texts)
    for unit in (unit for unit in due if unit.passage not in covered):
        r = next((r for r in requirements.values() if unit.id in r.units), None) or Requirement(
            id=free_id(taken), quotes=(unit.text,), text=_gist(unit), units=(unit.id,)
        )
        text = _labelled(_gist(unit), unit)
        if not r.criteria and r.units == (unit.id,):  # It is this scenario and no more.
            id, texts = f"{r.id}.1", {}
        else:
            id, texts = free_id(taken, r.id), {c.id: c.text for c in r.numbered}
        requirements[r.id] = r.with_criteria(texts | {id: text})
        changes.setdefault(id, CriterionChange(id=id, kind="added", text=text))
        taken.append(id)
    if revision:
        texts = {c.id: c.text for r in requirements.values() for c in r.numbered}
        told = (c.model_copy(update={"text": texts.get(c.id, c.text)}) for c in changes.values())
        revision = revision.model_copy(update={"changes": tuple(told)})
    fields = {"requirements": tuple(requirements.values()), "revision": revision}
    return document.model_copy(update=fields)


def _source(criterion: str, own: Sequence[Unit], units: dict[int, Unit]) -> Unit | None:
    """The unit that it names, or else the one of its requirement's that has most of its words."""
    if mark := _MARK.match(criterion):
        return units.get(int(mark[1]))
    if named := [unit for unit in own if criterion.startswith(f"[{unit.label}]")]:
        return named[0]
    said = words(criterion)
    shares = {unit: len(said & words(unit.text)) / (len(said) or 1) for unit in own}
    best = [unit for unit in own if shares[unit] == max(shares.values()) >= _ALIKE]
    return best[0] if len({unit.label for unit in best}) == 1 else None


def _labelled(criterion: str, unit: Unit | None) -> str:
    mark = _MARK.match(criterion)
    text = criterion[mark.end() :] if mark else criterion
    if not unit or text.startswith(f"[{unit.label}]"):
        return text or criterion
    return f"[{unit.label}] {text or _gist(unit)}"


def _gist(unit: Unit) -> str:
    """A scenario's steps, on one line."""
    _, title, steps = unit.text.partition(f": {unit.label.rpartition(' in ')[0] or unit.label}\n")
    text = re.sub(r"(?m)^\s*(?:[-*+] |`{3,}.*)|\*\*", "", steps if title else unit.text)
    return " ".join(clip(text, 300).split())
