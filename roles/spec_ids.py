"""Ties requirements to the spec's own ids, and makes each of its scenarios a criterion."""

import re
from collections.abc import Sequence

from greensand.roles.documents.plan import Requirement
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


def traced(requirements: Sequence[Requirement], spec: str) -> tuple[Requirement, ...]:
    """A scenario that no criterion stands for is added as one, after those that are there."""
    units = {unit.id: unit for unit in units_of(spec) if unit.label and unit.asks}
    if not units:
        return tuple(requirements)
    cited = {id for requirement in requirements for id in requirement.units}
    last = max((int(requirement.id[1:]) for requirement in requirements), default=0)
    left = (unit for unit in units.values() if unit.is_criterion and unit.id not in cited)
    more = (
        Requirement(id=f"R{n}", quotes=(u.text,), text=_gist(u), units=(u.id,))
        for n, u in enumerate(left, last + 1)
    )
    both = [(r, [units[id] for id in r.units if id in units]) for r in (*requirements, *more)]
    sources = [[_source(c, own, units) for c in r.criteria] for r, own in both]
    covered = {unit.passage for found in sources for unit in found if unit}
    result = []
    for (requirement, own), found in zip(both, sources, strict=True):
        added = [unit for unit in own if unit.is_criterion and unit.passage not in covered]
        covered.update(unit.passage for unit in added)
        criteria = [*map(_labelled, requirement.criteria, found)]
        criteria += [_labelled(_gist(unit), unit) for unit in added]
        result.append(requirement.model_copy(update={"criteria": tuple(criteria)}))
    return tuple(result)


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
