"""Picks the part of the spec and the plan that one step needs, so prompts do not grow with size."""

from collections.abc import Collection, Iterable, Sequence

from greensand.roles.context import Context
from greensand.roles.documents.plan import Design, Module, Requirement
from greensand.roles.documents.spec import WRITTEN
from greensand.roles.markdown import clip
from greensand.roles.spec_parts import words, words_for
from greensand.roles.spec_sections import without
from greensand.roles.state import PlanState

_SHORT_SPEC = 0.06  # of the window
_SHARED = 0.025  # of the window, for text that every prompt may repeat


def brief(
    context: Context,
    requirements: Sequence[Requirement],
    paths: Collection[str],
    *,
    whole_spec: bool = False,
    lean: bool = False,
) -> dict[str, object]:
    """Template values for work on `paths`. `lean` is for a window that the rest would overflow."""
    plan = context.state.plan
    design = design_for(plan.design, paths, lean=lean)
    topic = " ".join(
        [*(f"{r.text} {' '.join(r.criteria)}" for r in requirements)]
        + [f"{m.name} {' '.join(i.signature for i in m.interfaces)}" for m in design.modules]
    )
    room = context.room(_SHARED / 4 if lean else _SHARED)
    if context.leads_with_spec or lean:
        spec = ""
    elif whole_spec and len(plan.spec_text) <= context.room(_SHORT_SPEC):
        spec = plan.spec_text
    else:
        background = nearest(
            [*plan.requirements.uncovered, *plan.requirements.background], topic, room
        )
        spec = words_for(plan.spec_text, requirements, background)
        if data := without(plan.spec_text, *WRITTEN, "contract").strip():
            spec += f"\n{clip(data, 2 * room)}"
    return {
        "spec": spec,
        "requirements": requirements,
        "services": context.services,
        "assumptions": nearest(plan.requirements.assumptions, topic, room),
        "design": design.model_copy(update={"contract": nearest(design.contract, topic, 2 * room)}),
    }


def design_for(design: Design, paths: Collection[str], *, lean: bool = False) -> Design:
    """These modules and the ones that they use."""
    used = {path for module in design.modules if module.path in paths for path in module.uses}
    modules = [
        _bare(module) if lean and module.path not in paths else module
        for module in design.modules
        if module.path in paths or module.path in used
    ]
    return design.model_copy(update={"modules": tuple(modules)})


def _bare(module: Module) -> Module:
    interfaces = tuple(i.model_copy(update={"doc": ""}) for i in module.interfaces)
    return module.model_copy(update={"purpose": "", "interfaces": interfaces})


def requirements_of(plan: PlanState, ids: Iterable[str]) -> list[Requirement]:
    wanted = set(ids)
    return [r for r in plan.requirements.requirements if r.id in wanted]


def paths_of(design: Design, ids: Collection[str]) -> list[str]:
    """The modules that meet these requirements, or all if the design does not say."""
    paths = [m.path for m in design.modules if not set(m.requirements).isdisjoint(ids)]
    return paths or list(design.paths)


def nearest(lines: Sequence[str], topic: str, room: int) -> tuple[str, ...]:
    """All the lines if they fit in `room` characters, or else those closest to the topic."""
    if sum(map(len, lines)) <= room:
        return tuple(lines)
    wanted = words(topic)
    kept = set()
    for line in sorted(lines, key=lambda line: -len(words(line) & wanted) / (len(words(line)) + 1)):
        if len(line) <= room:
            kept.add(line)
            room -= len(line)
    return tuple(line for line in lines if line in kept)
