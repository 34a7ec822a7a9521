"""The units of a contract that no role may set aside: operations, responses and whole schemas."""

from collections.abc import Collection, Iterable

from greensand.roles.spec_sections import sections_of
from greensand.roles.spec_units import Unit, units_of

UNDECIDED = "That holds unless the project only calls this API."
_KINDS = ("```operation\n", "```response\n", "```schema\n")


def promises(spec: str, outside: Collection[str] = ()) -> set[Unit]:
    return {u for u in _in_contracts(spec) if u.text.startswith(_KINDS)} - of_others(spec, outside)


def aside(spec: str, background: Iterable[Unit], outside: Collection[str]) -> set[Unit]:
    """Those of these that may be background."""
    return set(background) - promises(spec, outside)


def outside_of(spec: str, named: Collection[str]) -> tuple[str, ...]:
    """Those of the named files that a role may declare to be an outside service's."""
    return tuple(path for path in undecided(spec) if path in named)


def of_others(spec: str, outside: Collection[str]) -> set[Unit]:
    """Those of APIs that the project only calls, which ask nothing of it."""
    spans = [range(s.start, s.end) for s in sections_of(spec) if s.path in outside]
    return {
        unit
        for unit in _in_contracts(spec)
        if unit.text.startswith("```called\n") or any(unit.start in span for span in spans)
    }


def undecided(spec: str) -> list[str]:
    """The API files that do not say whether the project serves them."""
    if not any(unit.kind == "prose" for unit in units_of(spec)):
        return []  # There is nothing else to build.
    contracts = (section for section in sections_of(spec) if section.kind == "contract")
    return [it.path for it in contracts if UNDECIDED in spec[it.body : it.end]]


def _in_contracts(spec: str) -> list[Unit]:
    return [unit for unit in units_of(spec) if unit.kind == "contract"]
