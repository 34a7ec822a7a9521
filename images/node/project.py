"""A Node project's copy. Its node_modules is a folder of links into the image's layer."""

import contextlib
import functools
import json
import os
from collections.abc import Iterator
from pathlib import Path

from ..supervisor.paths import PROJECT
from ..supervisor.project import ProjectCopy
from ..supervisor.wire import Json
from .layout import KINDS, MANIFEST
from .paths import LAYER, RECEIPT, TOOLS

_OUR_PROGRAMS = ("oxlint", "tsc", "vite", "vitest")


class NodeCopy(ProjectCopy):
    def restore(self) -> None:
        super().restore()
        link_packages(PROJECT)

    @property
    def manifest(self) -> Json:
        return parse(self.files.get(MANIFEST, b""))


def parse(text: bytes) -> Json:
    """A manifest. The tools that need a broken one say what is wrong with it."""
    with contextlib.suppress(ValueError):
        if isinstance(found := json.loads(text), dict):
            return found
    return {}


def load(path: str) -> Json:
    return parse(Path(path).read_bytes()) if os.path.isfile(path) else {}


def table(manifest: Json, *keys: str) -> dict[str, str]:
    tables = [found for key in keys if isinstance(found := manifest.get(key), dict)]
    return {name: it for found in tables for name, it in found.items() if isinstance(it, str)}


def link_packages(root: str) -> None:
    """Tools write caches into node_modules, so it cannot be one link."""
    for path, target in _links().items():
        with contextlib.suppress(OSError):  # The project has a file in the way.
            os.makedirs(os.path.dirname(f"{root}/{path}"), exist_ok=True)
            os.symlink(target, f"{root}/{path}")


def packages() -> list[str]:
    """The releases that the layer was asked for."""
    names = sorted(table(load(f"{LAYER}/{MANIFEST}"), *KINDS))
    found = {name: load(f"{LAYER}/node_modules/{name}/{MANIFEST}") for name in names}
    return [f"{name}@{it['version']}" for name, it in found.items() if "version" in it]


def entries(folder: str) -> Iterator[str]:
    """The packages and programs in a node_modules."""
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if name.startswith("@") or name == ".bin":
            yield from (f"{name}/{inner}" for inner in sorted(os.listdir(f"{folder}/{name}")))
        elif not name.startswith("."):
            yield name


@functools.cache
def _links() -> dict[str, str]:
    """The image's tools stand in for those that the project does not have."""
    ours = [*load(f"{TOOLS}/{MANIFEST}")["devDependencies"], *(f".bin/{p}" for p in _OUR_PROGRAMS)]
    links = {f"node_modules/{name}": f"{TOOLS}/node_modules/{name}" for name in ours}
    if os.path.exists(f"{LAYER}/node_modules/typescript"):  # Our types may be too new for it.
        del links["node_modules/@types/node"]
    for folder in load(RECEIPT).get("folders", ()):
        store = [".pnpm"] * os.path.isdir(f"{LAYER}/{folder}/.pnpm")  # Its programs look there.
        for path in (f"{folder}/{name}" for name in [*entries(f"{LAYER}/{folder}"), *store]):
            real = os.path.relpath(os.path.realpath(f"{LAYER}/{path}"), LAYER)
            is_member = "node_modules" not in real.split("/")
            relative = os.path.relpath(f"/{real}", os.path.dirname(f"/{path}"))
            links[path] = relative if is_member else f"{LAYER}/{real}"
    for name, wanted in table(load(f"{LAYER}/{MANIFEST}"), *KINDS).items():
        if wanted.startswith("file:") and os.path.isdir(f"{LAYER}/{wanted[5:]}"):
            links[f"node_modules/{name}"] = "../" * (1 + name.count("/")) + wanted[5:]
    return links
