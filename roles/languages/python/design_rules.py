"""Accepts a design only if it can be built, stubbed and installed."""

import keyword
import re
from collections.abc import Mapping

from greensand.roles.documents.plan import Design, Module, Requirements
from greensand.roles.documents.spec import Spec
from greensand.roles.languages.designs import linked
from greensand.roles.languages.python.examples import names_lacking
from greensand.roles.languages.python.interfaces import check, homes
from greensand.roles.languages.python.packages import imported, screen
from greensand.roles.languages.python.paths import is_test, is_tool_setting, module_name, off_limits
from greensand.roles.languages.python.syntax import imports
from greensand.roles.ports import Unusable
from greensand.roles.replies.paths import clean_path
from greensand.roles.secret_files import is_secret


def accept(design: Design, requirements: Requirements, existing: Mapping[str, str]) -> Design:
    """The design in its normal form, or Unusable with what to change."""
    modules = [m.model_copy(update={"path": clean_path(m.path)}) for m in design.modules]
    modules = [m for m in modules if not _supplied(m.path, existing)]
    paths = [module.path for module in modules]
    for module in modules:
        _check_path(module, paths, existing)
        check(module.interfaces)
    known = {module_name(path): path for path in paths} | {path: path for path in paths}
    design = design.model_copy(
        update={
            "name": re.sub(r"[^a-z0-9]+", "-", design.name.lower()).strip("-") or "project",
            "commands": () if existing else design.commands,
            "version": "".join(re.findall(r"3\.\d+", design.version)[:1]),
        }
    )
    design = linked(design, modules, known, requirements)
    for command in design.commands:
        if not re.fullmatch(r"\w[\w.-]*", command.name, re.ASCII) or not (
            re.fullmatch(r"[\w.]+:[\w.]+", command.target) and command.target.split(":")[0] in known
        ):
            raise Unusable(f"Command {command.name!r} needs a plain name and a module's function.")
    return design


def check_names(
    design: Design, spec: Spec, given: Mapping[str, str], existing: Mapping[str, str]
) -> None:
    """The user's tests and the spec's examples cannot change, so the design needs their names."""
    modules = {module.name for module in design.modules}
    modules |= {name.rsplit(".", depth)[0] for name in modules for depth in (1, 2, 3)}
    absent = names_lacking(spec, existing) - homes(design).keys() - modules
    there = {part for path in existing for part in module_name(path).split(".")}
    foreign = screen(imported(given)).refused
    declared = {re.split(r"[^\w-]", p)[0].lower().replace("-", "_") for p in design.packages}
    sources = [*given.values(), *(example.source for example in spec.examples)]
    for module, name in (pair for source in sources for pair in imports(source)):
        top = module.partition(".")[0]
        if top in there:
            continue
        if top in modules or (top in foreign and top.lower() not in declared):
            provided = homes(design.model_copy(update={"modules": _named(design, module)}))
            if module not in modules:
                absent.add(module)
            elif name not in ("", "*", *provided) and f"{module}.{name}" not in modules:
                absent.add(f"{module}.{name}")
    if absent:
        raise Unusable(
            f"The user's tests or the spec's examples use {', '.join(sorted(absent))}. "
            "Add each as a module, or as an interface of the module that it is imported from."
        )


def _named(design: Design, name: str) -> tuple[Module, ...]:
    return tuple(module for module in design.modules if module.name == name)


def _supplied(path: str, existing: Mapping[str, str]) -> bool:
    """Architects often list what QA or delivery writes. That is not worth another call."""
    return is_test(path) or (
        not existing and (path in ("README.md", "pyproject.toml") or is_tool_setting(path))
    )


def _check_path(module: Module, paths: list[str], existing: Mapping[str, str]) -> None:
    path = module.path
    if why := off_limits(path):
        raise Unusable(f"{path} cannot be a module: {why}.")
    if is_secret(path) and existing:
        raise Unusable(f"{path} cannot be a module: it may hold secrets.")
    folded = [other.lower() for other in paths]
    clashes = [f"{path.lower()}/", f"{path.lower().removesuffix('.py')}/"]
    if folded.count(path.lower()) > 1 or any(other.startswith(tuple(clashes)) for other in folded):
        raise Unusable(f"{path} is listed twice, or clashes with a folder of the same name.")
    if existing:
        return
    names = module_name(path).split(".")
    if module.interfaces and not all(n.isidentifier() and not keyword.iskeyword(n) for n in names):
        raise Unusable(f"{path} cannot be imported. Use letters, digits and underscores.")
