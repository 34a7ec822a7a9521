"""What a script printed, and whether its runs in fresh containers bear that out."""

import math
from typing import Any

from pydantic import TypeAdapter, ValidationError

from greensand.roles.ports import Unusable
from greensand.roles.research.documents import Chart, ComputedFigure, Output, Recalculated

_KINDS: dict[str, type[Output]] = {'"figure"': ComputedFigure, '"chart"': Chart}


def read_outputs(printed: str) -> tuple[Output, ...]:
    """Other lines are the script's own business."""
    found: dict[str, Output] = {}
    for line in printed.splitlines():
        kind = next((kind for key, kind in _KINDS.items() if f"{key}:" in line), None)
        if not (kind and line.startswith("{")):
            continue
        try:
            output: Output = TypeAdapter(kind).validate_json(line)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise Unusable(f"Cannot read the line {line[:200]}: {where} {fault['msg']}.") from None
        if isinstance(output, Chart) and {*map(len, output.series.values())} != {len(output.x)}:
            raise Unusable(f"Each series of `{output.label}` needs one value for each of `x`.")
        if found.setdefault(output.label, output) is not output:
            raise Unusable(f"Two results have the label `{output.label}`. Tell them apart.")
    return tuple(found.values())


def alike(one: Any, other: Any, tolerance: float = 1e-9) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=tolerance, abs_tol=1e-12)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        pairs = zip(one, other, strict=False)
        return len(one) == len(other) and all(alike(a, b, tolerance) for a, b in pairs)
    return bool(one == other)


def counterparts(output: Output, others: tuple[Output, ...]) -> list[Output]:
    return [it for it in others if (type(it), it.label) == (type(output), output.label)]


def moves(output: Output, altered: tuple[Output, ...], by: float = 1e-4) -> bool:
    """Whether its value, or each of its series, came out otherwise on some changed data."""
    others = [other.values for other in counterparts(output, altered)]
    return all(
        any(not alike([value], values[index : index + 1], by) for values in others)
        for index, value in enumerate(output.values)
    )


def why_unsound(output: Output, runs: Recalculated | None) -> str:
    if not runs:
        return "its script has not been run again"
    if not any(alike(it.values, output.values) for it in counterparts(output, runs.again)):
        return "its script did not give it again in a fresh container"
    if not counterparts(output, runs.altered):
        return "its script gave no result under that label once its data was changed"
    if not moves(output, runs.altered):
        return "it stays the same when its data is changed, so it is not computed from the data"
    return ""
