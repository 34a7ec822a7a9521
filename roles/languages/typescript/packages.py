"""Decides which of the packages that a model names may be installed."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache, partial

from greensand.roles.documents.plan import Design
from greensand.roles.languages.base import Screened
from greensand.roles.languages.typescript.known_packages import BUILT_IN, UNTYPED, WELL_KNOWN
from greensand.roles.languages.typescript.manifest import dependencies
from greensand.roles.languages.typescript.outlines import outline_of
from greensand.roles.languages.typescript.paths import is_code
from greensand.roles.languages.vouching import about_packages
from greensand.sandbox.errors import PackageError
from greensand.sandbox.toolchains.node.packages import TOOLS, parse

_ASKED_FOR = re.compile(r"^// *packages: *(.+)$", re.MULTILINE)
_NAME = re.compile(r"(?:@[\w.-]+/)?\w(?:[\w.-]*\w)?")


def screen(
    names: Iterable[str],
    *,
    allowed: Iterable[str] = (),
    spec: str = "",
    local: Iterable[str] = (),
) -> Screened:
    """Sort the packages that a model gave. Node's own and the image's tools drop out."""
    vouched = {parse(name)[0] for name in allowed} | _named_in(spec) | WELL_KNOWN
    present = {*BUILT_IN, *TOOLS, "@vitest/coverage-v8", *local}
    accepted: dict[str, str] = {}
    refused, unknown = [], []
    for text in dict.fromkeys(name for name in names if not name.startswith("node:")):
        try:
            name, versions = parse(text)
        except PackageError:
            refused.append(text)
            continue
        if name in present:
            continue
        if vouched.isdisjoint({name, name.removeprefix("@types/")}):
            refused.append(text)
            unknown.append(name)
        elif accepted.get(name, name) == name:  # The first that gives a version decides.
            accepted[name] = name if versions in ("", "*", "latest") else f"{name}@{versions}"
    return Screened(tuple(accepted.values()), tuple(refused), tuple(unknown))


@lru_cache(maxsize=4)
def _named_in(spec: str) -> frozenset[str]:
    return frozenset(_NAME.findall(about_packages(spec).lower()))


def of_design(design: Design, spec: str, allowed: Iterable[str]) -> Screened:
    return screen(design.packages, allowed=allowed, spec=spec, local=[design.name])


def of_files(
    files: Mapping[str, str],
    design: Design,
    *,
    spec: str,
    added: Sequence[str],
    declared: Sequence[str],
    allowed: Iterable[str],
    existing: Mapping[str, str],
    given: Collection[str],
) -> Screened:
    """The project's and the design's packages, and those that these files import or ask for."""
    # What an existing file always had is the project's own affair.
    imported, asked = (
        sorted(
            {n for p, text in files.items() for n in read(p, text) - read(p, existing.get(p, ""))}
        )
        for read in (_imported, _asked_for)
    )
    # An alias for one of the project's folders looks like a package.
    local = {design.name, *(path.partition("/")[0] for path in [*existing, *files] if "/" in path)}
    local = (local - WELL_KNOWN) | {parse(name)[0] for name in declared}
    sort = partial(screen, allowed=[*allowed, *design.packages, *added], spec=spec, local=local)
    wanted = [*asked, *design.packages, *added]
    names = [parse(name)[0] for name in sort([*wanted, *imported]).accepted]
    types = [f"@types/{name}" for name in names if name in UNTYPED and not existing]
    screened = sort([*wanted, *imported, *types])
    return Screened((*declared, *screened.accepted), screened.refused, sort(wanted).unknown)


def _asked_for(path: str, text: str) -> set[str]:
    lines = _ASKED_FOR.findall(text) if is_code(path) else []
    names = [name.strip() for line in lines for name in line.split(",")]
    return {*names, *dependencies(path, text)} - {"", "none"}


def _imported(path: str, text: str) -> set[str]:
    modules = [it.module for it in outline_of(text).imports] if is_code(path) else []
    return {name[0] for module in modules if ":" not in module and (name := _NAME.match(module))}
