"""The spec as the report shows it: each unit in the worst state of the criteria that rest on it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from greensand.orchestrator.stages.result import TracedCriterion
from greensand.roles.documents.plan import Requirements
from greensand.roles.documents.spec import Spec
from greensand.roles.spec_units import units_of

_WORST_FIRST = ("failed", "unproved", "inspected", "proved")


class Highlight(NamedTuple):
    text: str
    state: str = ""
    """Empty for what asks for nothing."""
    criterion: str = ""


def listing(spec: Spec) -> dict[str, object]:
    """What `greensand spec --json` prints."""
    return spec.model_dump(mode="json", exclude={"files"}) | {
        "files": [file.path for file in spec.files],
        "kinds": {file.path: file.kind for file in spec.files},
        "units": [
            {"id": unit.id, "text": unit.text, "file": spec.file_at(unit.start)}
            | ({"spec_id": unit.label} if unit.label else {})
            for unit in units_of(spec.text)
        ],
    }


def stretches(
    spec: str, plan: Requirements | None, criteria: Sequence[TracedCriterion]
) -> Iterator[Highlight]:
    units = {r.id: r.units for r in plan.requirements} if plan else {}
    best_first = sorted(criteria, key=lambda c: _WORST_FIRST.index(c.state))[::-1]
    worst = {unit: c for c in best_first for unit in units.get(c.id.partition(".")[0], ())}
    done = 0
    for unit in units_of(spec):
        if criterion := worst.get(unit.id):
            yield Highlight(spec[done : unit.start])
            yield Highlight(unit.text, criterion.state, criterion.id)
            done = unit.start + len(unit.text)
    yield Highlight(spec[done:])
