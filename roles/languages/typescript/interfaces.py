"""Reads a design's signatures, and compares source with them."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from greensand.roles.documents.plan import Design, Interface, Module
from greensand.roles.languages.typescript.outlines import Statement, outline_of
from greensand.roles.languages.typescript.paths import is_code, module_name
from greensand.roles.languages.typescript.syntax import parses
from greensand.roles.ports import Unusable
from greensand.sandbox.results import Coverage


class Declared(NamedTuple):
    part: Statement
    members: tuple[Statement, ...]

    @property
    def methods(self) -> list[str]:
        return [m.name for m in self.members if m.kind == "function" and m.name != "constructor"]


@lru_cache(maxsize=4096)
def declared(interface: Interface) -> Declared:
    """Parse `function f(x: number): string`, `class A` or `const N: T`, with or without a body."""
    text = interface.signature.strip().replace("{ ... }", "{}").replace("{...}", "{}")
    attempts = (text, f"{text}\n{{}}", f"{text}\n= unknown", f"function {text}", f"const {text}")
    for found in map(outline_of, attempts):
        if not found.mistake and len(found.names) == 1 and all(part.name for part in found.top):
            (part, *_), members = found.top, [p for p in found.parts if p.parent is not None]
            for member in interface.members if part.kind == "class" else ():
                members += outline_of(f"class A {{\n{member}\n}}").parts[1:2]
            return Declared(part, tuple(members))
    raise Unusable(
        f"`{interface.signature}` is not one TypeScript declaration. Write `function name(arg: "
        "Type): Type`, `class Name extends Base`, `interface Name`, `type Name = Type` or "
        "`const NAME: Type`."
    )


def name_of(interface: Interface) -> str:
    return declared(interface).part.name


def check(interfaces: Iterable[Interface]) -> None:
    for interface in interfaces:
        declared(interface)


def places(design: Design) -> dict[str, str]:
    """Each designed name and the file that it is imported from."""
    return {name_of(i): module.path for module in design.modules[::-1] for i in module.interfaces}


def homes(design: Design) -> dict[str, str]:
    return {name: module_name(path) for name, path in places(design).items()}


def outline(module: Module) -> str:
    """A module's interfaces as prompts and documents show them."""
    lines = []
    for interface in module.interfaces:
        signature = re.sub(r"^(export +)?", "export ", interface.signature.strip(), count=1)
        members = [textwrap.indent(member.strip(), "  ") for member in interface.members]
        lines += [f"// {line}" for line in interface.doc.splitlines()]
        lines += [f"{signature.rstrip(' {}')} {{", *members, "}"] if members else [signature]
    return "\n".join(lines)


def missing(module: Module, source: str) -> list[str]:
    """Designed names that the source neither defines nor passes on."""
    found, absent = outline_of(source), []
    for wanted in map(declared, module.interfaces if "*" not in found.names else ()):
        name, real = wanted.part.name, found.definitions.get(wanted.part.name)
        if name not in found.names:
            absent += [] if wanted.part.default and _has_default(source) else [name]
        elif real and real.kind == "class" and not real.base:
            dotted = dict.fromkeys(f"{name}.{method}" for method in wanted.methods)
            absent += [method for method in dotted if method not in found.definitions]
    return absent


def _has_default(source: str) -> bool:
    found = outline_of(source)
    return "default" in found.names or any(part.default for part in found.top)


def unbuilt(
    design: Design, source: Mapping[str, str], coverage: Coverage | None
) -> list[tuple[str, str]]:
    """The path and name of each designed function that is absent, or a stub that no test ran."""
    found: list[tuple[str, str]] = []
    for module in design.modules:
        path, text = module.path, source.get(module.path)
        if text is None or not is_code(path) or not parses(text):
            continue  # Data, or a syntax error, which lint reports.
        found += [(path, name) for name in missing(module, text)]
        measured = coverage.files.get(path) if coverage else None
        ran, real = set(measured.executed if measured else ()), outline_of(text).definitions
        for wanted in map(declared, module.interfaces):
            owner = wanted.part.name
            if wanted.methods and _is_extended(owner, source):
                continue
            for name in dict.fromkeys([owner, *(f"{owner}.{m}" for m in wanted.methods)]):
                found += [(path, name)] if name in real and _is_stub(real[name], ran) else []
    return found


def _is_extended(name: str, source: Mapping[str, str]) -> bool:
    texts = (text for path, text in source.items() if is_code(path) and f"extends {name}" in text)
    return any(part.base == name for text in texts for part in outline_of(text).top)


def _is_stub(part: Statement, ran: set[int]) -> bool:
    if part.body is None:
        return part.filler and part.returns
    first, last = part.body
    unrun = ran.isdisjoint(range(first, last + 1))
    # A line that also holds the declaration has run, whether the function has or not.
    return (part.filler and (unrun or first == part.lines[0])) or (unrun and part.heedless)
