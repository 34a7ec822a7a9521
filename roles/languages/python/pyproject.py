"""pyproject.toml: the engineers' own, with what it lacks added and what would judge them cut."""

import configparser
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import PurePosixPath
from typing import Any

import tomli_w
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from greensand.roles.documents.plan import Design
from greensand.roles.languages.python.newer_syntax import OLDEST, lowered
from greensand.roles.languages.python.paths import is_product, module_name

Table = dict[str, Any]
NAME = "pyproject.toml"
_JUDGES = ("pytest", "coverage", "ruff", "greensand")


def _load(text: str) -> Table:
    with suppress(tomllib.TOMLDecodeError):  # The install reports it.
        return tomllib.loads(text)
    return {}


def _table(table: Table, name: str) -> Table:
    return inner if isinstance(inner := table.get(name), dict) else {}


def dependencies(path: str, text: str) -> list[str]:
    """What a file declares that the project needs, where that can be read without running it."""
    if path == "requirements.txt":
        lines = (line.partition("#")[0].strip() for line in text.split("\n"))
        return [line for line in lines if line and not line.startswith("-")]
    listed = _table(_load(text), "project").get("dependencies") if path == NAME else None
    return list(map(str, listed)) if isinstance(listed, list) else []


def judging(path: str, text: str) -> Table:
    """The parts of a file of settings that change how tests run."""
    name = PurePosixPath(path).name
    if name == NAME:
        return {
            tool: value for tool, value in _table(_load(text), "tool").items() if tool in _JUDGES
        }
    sections = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        sections.read_string(text if name in ("setup.cfg", "tox.ini") else "")
    return {s: dict(sections[s]) for s in sections if not set(s.split(":")).isdisjoint(_JUDGES)}


def completed(
    design: Design, source: Mapping[str, str], packages: Sequence[str], test_packages: Sequence[str]
) -> str:
    text = source.get(NAME, "")
    theirs = _load(text)
    if text.strip() and not theirs:
        return text
    optional = set(map(_name, design.optional_packages)) - set(map(_name, design.packages))
    needed = [package for package in packages if _name(package) not in optional]
    document, tools = deepcopy(theirs), _table(theirs, "tool")
    document["tool"] = {name: value for name, value in tools.items() if name not in _JUDGES}
    backend = {"requires": ["setuptools>=61"], "build-backend": "setuptools.build_meta"}
    document = {"build-system": backend} | document
    if "project" in document:
        _declare(_table(document, "project"), needed, test_packages)
    elif "poetry" not in tools and source.keys().isdisjoint({"setup.py", "setup.cfg"}):
        document["project"] = _project(design, source, needed, test_packages)
        document["tool"] |= {"setuptools": _contents(design, source)}
    roots = ["src", "."] if any(path.startswith("src/") for path in source) else ["."]
    ours = {
        "pytest": {"ini_options": {"testpaths": ["tests"], "pythonpath": roots}},
        "ruff": {"line-length": 100},
    }
    document["tool"] = document.pop("tool") | ours
    # Their comments and layout stay if nothing of theirs has to change.
    versions = (text, f"{text}\n{tomli_w.dumps({'tool': ours})}")
    return next((each for each in versions if _load(each) == document), tomli_w.dumps(document))


def _name(requirement: str) -> str:
    with suppress(InvalidRequirement):
        return canonicalize_name(Requirement(requirement).name)
    return requirement


def _declare(project: Table, needed: Sequence[str], test_packages: Sequence[str]) -> None:
    lists = [project.get("dependencies", []), *_table(project, "optional-dependencies").values()]
    if all(isinstance(each, list) for each in lists) and "dependencies" not in str(
        project.get("dynamic")
    ):
        known = {_name(str(package)) for each in lists for package in each}
        if lacking := [package for package in needed if _name(package) not in known]:
            project["dependencies"] = [*lists[0], *lacking]
        extras = _table(project, "optional-dependencies")
        there = {_name(str(package)) for package in (*lists[0], *extras.get("test", ()))}
        lacking = [package for package in test_packages if _name(package) not in there]
        if lacking and "optional-dependencies" not in str(project.get("dynamic")):
            test = [*extras.get("test", ["pytest"]), *lacking]
            project["optional-dependencies"] = extras | {"test": test}


def _project(
    design: Design, source: Mapping[str, str], needed: Sequence[str], test_packages: Sequence[str]
) -> Table:
    written_for = max((lowered(t)[1] for p, t in source.items() if is_product(p)), default=OLDEST)
    python = "{}.{}".format(*written_for)
    extras = {extra.name: list(extra.packages) for extra in design.extras}
    return {
        "name": design.name,
        "version": "0.1.0",
        "description": " ".join(design.summary.split()),
        "readme": "README.md",
        "requires-python": f">={python if written_for > OLDEST else design.version or python}",
        "dependencies": list(needed),
        "optional-dependencies": {"test": ["pytest", *test_packages]} | extras,
        "scripts": {command.name: command.target for command in design.commands},
    }


def _contents(design: Design, source: Mapping[str, str]) -> Table:
    paths = source.keys() or design.paths
    root = "src/" if any(path.startswith("src/") for path in filter(is_product, paths)) else ""
    inside = [path for path in sorted(paths) if path.startswith(root)]
    names = [module_name(p.replace("__init__", "_")).split(".") for p in filter(is_product, inside)]
    folders = sorted({".".join(name[:depth]) for name in names for depth in range(1, len(name))})
    data: dict[str, list[str]] = {}
    for path in inside:
        package, _, rest = path.removeprefix(root).partition("/")
        if package in folders and not path.endswith(".py"):
            data.setdefault(package, []).append(rest)
    modules = [name[0] for name in names if len(name) == 1]
    contents = {"packages": folders, "py-modules": modules, "package-data": data}
    return contents | ({"package-dir": {"": "src"}} if root else {})
