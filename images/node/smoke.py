"""Tries the project as a user gets it: packed, and installed with only what it depends on."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ..supervisor.commands import run
from ..supervisor.paths import PROJECT
from ..supervisor.project import wipe
from ..supervisor.wire import Json
from .layout import MANIFEST
from .paths import LAYER, TOOLS
from .project import NodeCopy, load, table

_PACKED, _APP = "/tmp/packed", "/tmp/app"


def smoke(project: NodeCopy, command: list[str], timeout: float) -> Json:
    project.restore()
    os.mkdir(_PACKED)
    packed = run(["npm", "pack", "--loglevel=error", f"--pack-destination={_PACKED}"], timeout)
    installed = {"command": ["npm", "install", "."], "exit_code": 0}
    if packed["exit_code"] != 0:
        return packed | {"command": ["npm", "pack"]}
    os.chdir("/")
    wipe(spare=_PACKED)
    if problem := next(_install(project.manifest.get("name", "")), ""):
        return installed | {"exit_code": 1, "output": problem}
    os.environ["PATH"] = os.environ["PATH"].replace(PROJECT, _APP)
    return run(command, timeout, _APP) if command else installed


def _install(name: str) -> Iterator[str]:
    """As npm would, which cannot without its registry. It yields what is wrong."""
    modules = Path(_APP, "node_modules")
    home = modules / name
    for folder in (home, modules / ".bin"):
        folder.mkdir(parents=True)
    for archive in Path(_PACKED).glob("*.tgz"):
        subprocess.run(["tar", "-xzf", archive, "-C", home, "--strip-components=1"], check=False)
    shutil.rmtree(_PACKED)
    manifest = load(f"{home}/{MANIFEST}")
    for needed in table(manifest, "dependencies", "peerDependencies", "optionalDependencies"):
        places = [Path(root, "node_modules", needed) for root in (LAYER, TOOLS)]
        if found := next(filter(Path.exists, places), None):
            (modules / needed).parent.mkdir(exist_ok=True)
            (modules / needed).symlink_to(found)
        elif needed in table(manifest, "dependencies"):
            yield f"{MANIFEST} depends on {needed}, which is not among the project's packages."
    programs = table(manifest, "bin")
    if isinstance(manifest.get("bin"), str):
        programs = {name.rpartition("/")[2]: manifest["bin"]}
    for path in [*programs.values(), *_exported(manifest.get("exports"))]:
        if not (home / path).exists():
            yield f"{MANIFEST} names {path}, which is not in the package."
    for program, path in programs.items():
        (home / path).chmod(0o755)
        (modules / ".bin" / os.path.basename(program)).symlink_to(home / path)


def _exported(exports: object) -> Iterator[str]:
    if isinstance(exports, dict):
        for inner in exports.values():
            yield from _exported(inner)
    elif isinstance(exports, str) and not re.search(r"\*|/$", exports):
        yield exports
