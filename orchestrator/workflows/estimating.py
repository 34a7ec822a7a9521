"""What a run may cost, from the size of its spec and from past runs. No model is called."""

import math
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from greensand.orchestrator.inputs.claims import read_claims
from greensand.orchestrator.inputs.later_spec import SpecKind, later_spec
from greensand.orchestrator.inputs.revised import Revised, changed_files, difference
from greensand.orchestrator.inputs.settings import Settings, load_settings
from greensand.orchestrator.inputs.start import Examined, Existing
from greensand.orchestrator.inputs.user_files import SpecSource, as_spec
from greensand.orchestrator.reports import wording
from greensand.orchestrator.reports.past_runs import BUILDS, VERIFYING, Experience
from greensand.orchestrator.runtime.budget import cost_of
from greensand.orchestrator.runtime.calls import Spend
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.orchestrator.runtime.models.profiles import SMALL_WINDOW
from greensand.orchestrator.runtime.settings import Price, choose_model
from greensand.orchestrator.stages.project import Project
from greensand.orchestrator.stages.result import Estimate, Range, Result, WorkflowName
from greensand.orchestrator.workflows.in_place import with_record
from greensand.roles.documents.proofs import Claims
from greensand.roles.documents.spec import Spec
from greensand.roles.languages.choice import language_of_spec
from greensand.roles.spec_sections import only
from greensand.roles.state import spec_text_of
from greensand.roles.tactics.choice import tactics_for

# Each build in `tools` lies within these of what the others predict. Real models may be far
# above them, and hardly below.
BELOW, ABOVE = 2.5, 4
PLANNERS = ("product_manager", "architect")
_PROMPT = 20_000  # tokens of a usual one, for prices that rise with its length


@dataclass(frozen=True)
class Extent:
    """The work, in characters of spec."""

    workflow: WorkflowName
    whole: int
    new: int
    """Those that the project's record does not account for."""
    done: Collection[str] = ()
    """The roles whose part is paid for."""


def estimate(
    spec: SpecSource | None,
    settings: Settings | None = None,
    *,
    workflow: WorkflowName = "build",
    project: str | os.PathLike[str] | None = None,
    kind: SpecKind = "auto",
) -> Estimate:
    """For a build, or another workflow on `project`. It raises InvalidInput for a bad input."""
    settings, given = settings or load_settings(), None if spec is None else as_spec(spec)
    with suppress(InvalidInput):
        settings = settings.model_copy(update={"model": choose_model(settings)})
    folder = Path(project) if project else settings.from_project
    settings = settings.model_copy(update={"from_project": folder})
    if folder and workflow == "update":
        revised, _ = with_record(Revised.read(folder, settings.language), folder)
        later, answers = later_spec(revised, given, kind)
        text = spec_text_of(later.text, answers.text if answers else "")
        return _estimate(
            Extent(workflow, len(text), _changed(revised.record, later, text)), settings
        )
    if not given or (workflow not in ("build", "alone") and not folder):
        raise InvalidInput(
            f"To estimate `{workflow}`, give the spec and the project that it takes."
        )
    size = new = len(given.text)
    if folder:
        start = (Existing if workflow == "build" else Examined).read(folder, settings.language)
        new = 0 if start.is_examined and read_claims(start, folder, given) else size
    else:  # What a build would refuse has no cost.
        language_of_spec(settings.language, only(given.text, "prose"))
    return _estimate(Extent(workflow, size, new), settings)


def with_estimate(result: Result, project: Project, settings: Settings) -> Result:
    """For a run that waits for its plan to be approved."""
    plan, record = project.state.plan, project.start.claims
    waits = result.status == "review" and settings.review and not plan.approved
    if not waits or result.packages or result.waiting:
        return result
    size = len(plan.spec_text)
    new = _changed(record, plan.spec, plan.spec_text) if record else size
    left = _estimate(Extent(result.workflow, size, new, PLANNERS), settings, result.usage)
    return result.model_copy(update={"estimate": left})


def _changed(record: Claims, spec: Spec, text: str) -> int:
    """For each place that differs, the longer of the old words and the new."""
    sides = difference(record, text).edits
    words = sum(max(sum(len(piece.key) for piece in side) for side in edit) for edit in sides)
    return words + sum(f.end - f.start for f in spec.files if f.path in changed_files(record, spec))


def _estimate(extent: Extent, settings: Settings, spent: Spend | None = None) -> Estimate:
    tactics, models, prices = _team(settings)
    ends = _ends(extent, BUILDS[tactics])
    if not ends[-1]:
        nothing, why = Range(low=0, likely=0, high=0), "The project's record is of this very spec"
        return Estimate(tokens=nothing, cost_usd=nothing, basis=(f"{why}, so no model is called.",))

    def shares(end: int) -> Iterator[tuple[Experience, str, float]]:
        """For each role, how many times the past run's tokens it takes."""
        for past, characters in ends[end]:
            total = sum(tokens.prompt + tokens.reply for tokens in past.roles.values())
            scale = past.likely_tokens(characters) * (1 / BELOW, 1, ABOVE)[end] / total
            yield from ((past, role, scale) for role in past.roles if role not in extent.done)

    def spread(measure: Callable[[Experience, str, int], float]) -> Range:
        low, likely, high = (
            float(
                f"{sum(scale * measure(past, role, end) for past, role, scale in shares(end)):.2g}"
            )
            for end in range(3)
        )
        return Range(low=low, likely=likely, high=high)

    def tokens(past: Experience, role: str, end: int) -> int:
        return past.roles[role].prompt + past.roles[role].reply

    def dollars(past: Experience, role: str, end: int) -> float:
        prompt, cached, reply = past.roles[role]
        return cost_of(prices[models[role]], prompt, reply, cached if end < 2 else 0)

    unpriced = sorted({models[role] for _, role, _ in shares(2)} - prices.keys())
    found = Estimate(
        tactics=tactics,
        tokens=spread(tokens),
        cost_usd=None if unpriced else spread(dollars),
        seconds=spread(lambda past, role, end: past.seconds_a_token * tokens(past, role, end)),
    )
    basis = [
        f"The spec's {extent.whole:,} characters, and no reading of what they ask.",
        *dict.fromkeys(past.source for past, _ in ends[-1]),
        f"The range is from {1 / BELOW:.0%} to {ABOVE} times the likely figure. It is no bound.",
        *_caveats(extent, settings),
        _on_prices(sorted(set(models.values())), unpriced),
        "Time is that of the past runs for each token, on another machine and model.",
    ]
    notes = tuple(_stops(found, settings, spent or Spend()))
    return found.model_copy(update={"basis": tuple(basis), "notes": notes})


def _team(settings: Settings) -> tuple[str, dict[str, str], dict[str, Price]]:
    """The engineers' tactics, each role's model, and the prices that are known."""
    from greensand.orchestrator.runtime.models.gateway import endpoints_of

    roles = (*PLANNERS, "qa", "engineer")
    if not settings.model:
        kind = tactics_for(settings.tactics, bool(settings.small_steps), True, 200_000)
        return kind, dict.fromkeys(roles, ""), {}
    models = {role: settings.models.get(role, settings.model) for role in roles}
    endpoints = endpoints_of(settings)
    profile = endpoints[models["engineer"]].profile
    small = profile.window <= SMALL_WINDOW if settings.small_steps is None else settings.small_steps
    prices = {name: price for name, it in endpoints.items() if (price := it.price(_PROMPT))}
    return tactics_for(settings.tactics, small, profile.calls_tools, profile.window), models, prices


def _ends(extent: Extent, building: Experience) -> list[list[tuple[Experience, int]]]:
    """What the work amounts to at least, likely and at most."""
    whole, new = extent.whole, extent.new
    judging = [(VERIFYING, whole)] if new else []
    if extent.workflow == "verify":
        return [judging] * 3
    if extent.workflow == "verify_and_fix":
        return [judging, [*judging, (building, 0)], [*judging, (building, whole)]]
    sizes = (new, math.isqrt(new * whole), max(new, whole))
    return [[(building, size)] if new else [] for size in sizes]


def _caveats(extent: Extent, settings: Settings) -> Iterator[str]:
    if extent.workflow == "update":
        yield (
            f"{extent.new:,} characters changed. The low end builds only those, and the high end "
            "the whole spec anew."
        )
    elif extent.workflow == "verify_and_fix":
        yield "At the low end nothing needs a fix. At the high end all is built anew."
    if settings.from_project:
        yield "The project's size is not counted. A large one costs more to read."
    if extent.done:
        yield "The requirements and the design are paid for, and left out."


def _on_prices(models: list[str], unpriced: list[str]) -> str:
    if unpriced == [""]:
        return "No model is set, so there is no price. Name one with --model."
    if unpriced:
        return f"No price is known for {', '.join(unpriced)}. Give one with the setting `prices`."
    return f"The prices of {', '.join(models)}. At the high end nothing comes from the cache."


def _stops(found: Estimate, settings: Settings, spent: Spend) -> Iterator[str]:
    ceilings = (
        ("--max-tokens", found.tokens, spent.tokens, settings.max_tokens, "{:,.0f}".format),
        ("--max-cost", found.cost_usd, spent.cost_usd or 0, settings.max_cost, wording.money),
        ("--max-time", found.seconds, 0, settings.max_time, wording.duration),
    )
    for option, spread, used, ceiling, words in ceilings:
        if spread and ceiling is not None and ceiling < used + spread.high:
            yield f"The run may stop at its {option} of {words(ceiling)}. `resume` can raise that."
