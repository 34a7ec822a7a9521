"""Accepts a design only if it can be built, stubbed and installed."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from greensand.roles.documents.plan import Command, Design, Module, Requirements
from greensand.roles.documents.spec import Spec
from greensand.roles.languages.designs import linked
from greensand.roles.languages.typescript.interfaces import declared, name_of
from greensand.roles.languages.typescript.manifest import other_runner
from greensand.roles.languages.typescript.outlines import outline_of
from greensand.roles.languages.typescript.paths import (
    MANIFEST,
    is_code,
    is_collected,
    is_product,
    is_test,
    off_limits,
    resolved,
    stem,
)
from greensand.roles.languages.typescript.syntax import import_lines
from greensand.roles.ports import Unusable
from greensand.roles.replies.paths import clean_path
from greensand.roles.secret_files import is_secret


def accept(design: Design, requirements: Requirements, existing: Mapping[str, str]) -> Design:
    """The design in its normal form, or Unusable with what to change."""
    modules = [m.model_copy(update={"path": clean_path(m.path)}) for m in design.modules]
    modules = [m for m in modules if not _supplied(m.path, existing)]
    paths = [module.path for module in modules]
    for module in modules:
        _check(module, paths, existing)
    known = {name: path for path in paths for name in (stem(path), f"{stem(path)}.js", path)}
    has_page = not existing and any(path.endswith(".html") for path in paths)
    scope = re.match(r"@[a-z0-9-]+/|", design.name)
    name = re.sub(r"[^a-z0-9]+", "-", design.name[scope.end() if scope else 0 :].lower()).strip("-")
    fields = {
        "name": (scope[0] if scope else "") + (name or "project"),
        "commands": () if existing else tuple(_command(each, known) for each in design.commands),
        "services": tuple({*design.services, *["browser"] * has_page}),
        "contract": tuple(dict.fromkeys([*design.contract, *_habits(existing)])),
        "version": "",
        "extras": (),
    }
    return linked(design.model_copy(update=fields), modules, known, requirements)


def _habits(existing: Mapping[str, str]) -> Iterator[str]:
    """What QA, who may not see the project, must know for its tests to load there."""
    if runner := other_runner(existing):
        yield f"Tests are written for {runner}, which this project uses, and not for Vitest."
        samples = (text for path, text in sorted(existing.items()) if is_collected(path))
        if imports := " ".join(import_lines(next(samples, "")).split()):
            yield f"They import in the manner of `{imports[:300]}`."


def _command(command: Command, known: Mapping[str, str]) -> Command:
    target = known.get(command.target.partition(":")[0].removeprefix("./"), "")
    if not (re.fullmatch(r"\w[\w.-]*", command.name, re.ASCII) and is_product(target)):
        raise Unusable(f"Command {command.name!r} needs a plain name, and a module's path.")
    return Command(name=command.name, target=target)


def _supplied(path: str, existing: Mapping[str, str]) -> bool:
    """Architects often list what QA or delivery writes. That is not worth another call."""
    return is_test(path) or (
        not existing and (path in ("README.md", MANIFEST) or bool(off_limits(path)))
    )


def _check(module: Module, paths: list[str], existing: Mapping[str, str]) -> None:
    path = module.path
    if why := off_limits(path):
        raise Unusable(f"{path} cannot be a module: {why}.")
    if is_secret(path) and existing:
        raise Unusable(f"{path} cannot be a module: it may hold secrets.")
    folded = [f"{other.lower()}/" for other in paths]
    if sum(other.startswith(f"{path.lower()}/") for other in folded) > 1:
        raise Unusable(f"{path} is listed twice, or clashes with a folder of the same name.")
    if module.interfaces and not is_code(path):
        raise Unusable(f"{path} is not TypeScript, so it cannot have interfaces.")
    for part in (declared(interface).part for interface in module.interfaces):
        if part.kind == "enum" and not existing:
            raise Unusable(
                f"Node cannot run the enum {part.name} unbuilt. Use a union of strings, or an "
                "object `as const`."
            )


def check_names(
    design: Design, spec: Spec, given: Mapping[str, str], existing: Mapping[str, str]
) -> None:
    """The user's tests cannot change, so the design needs the files and names that they import."""
    provided = {module.path: set(map(name_of, module.interfaces)) for module in design.modules}
    absent = set()
    for path in filter(is_code, given):
        for module, names, _ in outline_of(given[path]).imports:
            if not module.startswith(".") or resolved(path, module, {*given, *existing}):
                continue
            if home := resolved(path, module, provided):
                absent |= {f"{name} in {home}" for name in set(names) - provided[home]}
            elif is_code(module) or not posixpath.splitext(module)[1]:
                place = posixpath.normpath(posixpath.join(posixpath.dirname(path), module))
                absent.add(f"{stem(place)}.ts")
    if absent:
        raise Unusable(
            f"The user's tests use {', '.join(sorted(absent))}. "
            "Add each as a module, or as an interface of the module that it is imported from."
        )
