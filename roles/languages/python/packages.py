"""Decides which of the packages that a model names may be installed."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from greensand.roles.documents.plan import Design
from greensand.roles.languages.base import Screened
from greensand.roles.languages.python.known_packages import PROVIDED_BY, WELL_KNOWN
from greensand.roles.languages.python.paths import is_test, module_name
from greensand.roles.languages.python.pyproject import dependencies
from greensand.roles.languages.python.syntax import imports
from greensand.roles.languages.vouching import about_packages
from greensand.sandbox.errors import PackageError
from greensand.sandbox.toolchains.python.packages import parse

TEST_PACKAGES = ("pytest", "coverage")
_ASKED_FOR = re.compile(r"^# *packages: *(.+)$", re.MULTILINE)
_FORMS = ("python-{}", "py{}", "py-{}", "{}-python", "{}-py")  # of a package, given its import name
_IN_THE_IMAGE = ("pytest", "coverage", "conftest", "tests")
# Recent Pythons added or removed these, so the host's own list may lack them.
_OTHER_STDLIB = {"annotationlib", "cgi", "compression", "distutils", "imghdr", "imp", "telnetlib"}
_STDLIB = {canonicalize_name(name) for name in {*sys.stdlib_module_names, *_OTHER_STDLIB, "python"}}


def screen(
    names: Iterable[str],
    *,
    allowed: Iterable[str] = (),
    spec: str = "",
    local: Iterable[str] = (),
) -> Screened:
    """Sort the packages or import names that a model gave. Standard and local ones drop out."""
    permitted = {canonicalize_name(parse(name).name) for name in allowed}
    present = _STDLIB | {canonicalize_name(name) for name in local}
    vouched = permitted | _named_in(spec)
    accepted: dict[str, Requirement] = {}
    refused, unknown = [], []
    for text in dict.fromkeys(names):
        try:
            requirement = parse(text)
        except PackageError:
            refused.append(text)
            continue
        key: str = canonicalize_name(requirement.name)
        if key in present or canonicalize_name(requirement.name.partition(".")[0]) in present:
            continue
        if key not in permitted and key not in WELL_KNOWN:
            longer = (form.format(key) for form in _FORMS if form.format(key) in vouched)
            requirement.name = PROVIDED_BY.get(key) or next(longer, requirement.name)
        name = canonicalize_name(requirement.name)
        if name in WELL_KNOWN or not vouched.isdisjoint({key, name}):
            first = accepted.setdefault(name, requirement)
            first.specifier &= requirement.specifier
            first.extras |= requirement.extras
        else:
            refused.append(text)
            unknown.append(requirement.name)
    return Screened(tuple(map(str, accepted.values())), tuple(refused), tuple(unknown))


@lru_cache(maxsize=4)
def _named_in(spec: str) -> frozenset[str]:
    return frozenset(map(canonicalize_name, re.findall(r"\w(?:[\w.-]*\w)?", about_packages(spec))))


def of_design(design: Design, spec: str, allowed: Iterable[str]) -> Screened:
    local = {module.name.partition(".")[0] for module in design.modules}
    # Source may know of the test run only in a project that depends on pytest.
    plugin = re.search(r"(?i)pytest[ -]plug-?in|plug-?in for pytest", spec)
    wanted = [p for p in design.packages if plugin or not p.lower().startswith(TEST_PACKAGES)]
    return screen(wanted, allowed=allowed, spec=spec, local=local)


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
    paths = [*design.paths, *existing, *files, *given]
    local = {module_name(path).partition(".")[0] for path in paths if path.endswith(".py")}
    local |= {PurePosixPath(p).stem for p in paths if is_test(p)} | {design.name, *_IN_THE_IMAGE}
    # What an existing file always had is the project's own affair.
    imported_anew, asked = (
        sorted(
            {n for p, text in files.items() for n in read(p, text) - read(p, existing.get(p, ""))}
        )
        for read in (_imported, _asked_for)
    )
    vetted = [*declared, *design.packages, *design.optional_packages, *added]
    sort = partial(screen, allowed=[*allowed, *vetted], spec=spec, local=local)
    wanted = [*design.packages, *added, *asked]
    screened = sort([*wanted, *imported_anew])
    accepted = tuple(dict.fromkeys([*declared, *screened.accepted]))
    return Screened(accepted, screened.refused, sort(wanted).unknown)


@lru_cache(maxsize=2048)
def _asked_for(path: str, text: str) -> frozenset[str]:
    lines = _ASKED_FOR.findall(text) if path.endswith(".py") else []
    names = [name.strip() for line in lines for name in re.split(r",(?!\s*[<>=!~])", line)]
    return frozenset([*names, *dependencies(path, text)]) - {"", "none", "None"}


@lru_cache(maxsize=2048)
def _imported(path: str, text: str) -> frozenset[str]:
    return frozenset(imported({path: text}))


def imported(files: Mapping[str, str]) -> set[str]:
    """Top-level imports that are neither standard nor among the files. The code is only parsed."""
    sources = {PurePosixPath(path): text for path, text in files.items() if path.endswith(".py")}
    shared = {_top_level(path) for path in sources}
    found: set[str] = set()
    for path, text in sources.items():
        # A script or a test also sees its own folder, unless that is a package.
        packaged = path.with_name("__init__.py") in sources
        beside = set() if packaged else {p.stem for p in sources if p.parent == path.parent}
        found |= {m.partition(".")[0] for m, _ in imports(text)} - shared - beside - {"src"}
    return {name for name in found if canonicalize_name(name) not in _STDLIB} - {"__main__"}


def _top_level(path: PurePosixPath) -> str:
    parts = path.with_suffix("").parts
    return parts[1] if parts[0] == "src" and len(parts) > 1 else parts[0]
