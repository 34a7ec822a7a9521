"""Rules for a design that hold in every language."""

from collections.abc import Mapping, Sequence

from greensand.roles.documents.plan import Design, Module, Requirements
from greensand.roles.ports import Unusable


def linked(
    design: Design, modules: Sequence[Module], known: Mapping[str, str], wanted: Requirements
) -> Design:
    """With these modules, which cite only what exists. `known` maps a file's names to its path."""
    ids = {requirement.id for requirement in wanted.requirements}

    def link(module: Module) -> Module:
        uses = {known[n]: None for n in module.uses if n in known and known[n] != module.path}
        requirements = tuple(r.upper() for r in module.requirements if r.upper() in ids)
        return module.model_copy(update={"uses": tuple(uses), "requirements": requirements})

    if not modules:
        raise Unusable("`modules` must hold at least one source file.")
    modules = tuple(map(link, modules))
    met = {requirement for module in modules for requirement in module.requirements}
    if unmet := [r.id for r in wanted.testable if r.id not in met]:
        raise Unusable(f"No module lists {', '.join(unmet)} in its `requirements`.")
    return design.model_copy(update={"modules": modules})
