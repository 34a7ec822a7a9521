"""Node and its tools, as archives for the image's build. The host runs nothing of them."""

import contextlib
import json
import logging
import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from greensand.sandbox import downloads
from greensand.sandbox.engine import images, leftovers
from greensand.sandbox.engine.connection import Engine, explained
from greensand.sandbox.errors import BaseImageMissing, SandboxError
from greensand.sandbox.toolchains.node.packages import SOURCES
from greensand.sandbox.toolchains.node.registry import NpmRegistry, archive_name

MAJOR = 24
OFFICIAL = f"node:{MAJOR}-slim"
NODE = f"{images.LABEL}.node"

_log = logging.getLogger(__name__)
_CPUS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}
_AT_ONCE = 8


def equip(engine: Engine, context: Path, *, has_registry: bool) -> dict[str, str]:
    _log.info("Building the image for Node projects")
    machine = engine.info["Architecture"]
    cpu, runtime = _CPUS.get(machine, machine), context / "node"
    runtime.mkdir()
    if images.inspect(engine, OFFICIAL) or (has_registry and not images.pull(engine, OFFICIAL)):
        _from_official(engine, runtime)
    elif cpu == "x64":
        _from_conda_forge(runtime)
    else:
        raise BaseImageMissing(f"{OFFICIAL} is not on this machine. Run `docker pull {OFFICIAL}`.")
    _tools(context / "tools", cpu)
    return {NODE: str(MAJOR)}


def _from_official(engine: Engine, target: Path) -> None:
    with explained(f"copy Node from {OFFICIAL}"):
        labels = {leftovers.RUN_LABEL: "image-build"}
        container = engine.api.create_container(OFFICIAL, "node", labels=labels)["Id"]
        try:
            with (target / "official.tar").open("wb") as archive:
                archive.writelines(engine.api.get_archive(container, "/usr/local/.")[0])
        finally:
            leftovers.remove(engine, container)


def _from_conda_forge(target: Path) -> None:
    import zstandard

    mirror = os.environ.get("CONDA_CHANNEL_ALIAS") or "https://conda.anaconda.org"

    def fetch(line: str) -> None:
        sha256, path = line.split()
        try:
            found = downloads.file(session, f"{mirror.rstrip('/')}/conda-forge/{path}", sha256)
        except (OSError, ValueError) as error:
            raise SandboxError(
                f"Node could not be fetched from conda-forge: {downloads.cause(error)}. Run "
                f"`docker pull {OFFICIAL}`, or set CONDA_CHANNEL_ALIAS to your mirror."
            ) from None
        name = Path(path).stem
        with (
            zipfile.ZipFile(found) as package,
            package.open(f"pkg-{name}.tar.zst") as packed,
            (target / f"{name}.tar").open("wb") as archive,
        ):
            zstandard.ZstdDecompressor().copy_stream(packed, archive)

    with downloads.session() as session, ThreadPoolExecutor(_AT_ONCE) as threads:
        list(threads.map(fetch, (SOURCES / "conda.txt").read_text().splitlines()[1:]))


def _tools(target: Path, cpu: str) -> None:
    """A project whose lock file leads to archives beside it, which npm checks and unpacks."""
    (target / "archives").mkdir(parents=True)
    lock = json.loads((SOURCES / "package-lock.json").read_bytes())
    platform = {"os": "linux", "cpu": cpu, "libc": "glibc"}

    def fetch(place: str, entry: dict[str, Any]) -> None:
        if place and all(value in entry.get(key, [value]) for key, value in platform.items()):
            name = entry.get("name") or place.rpartition("node_modules/")[2]
            path = f"/{name}/-/{archive_name(name, entry['version'])}"
            if not ((found := registry.get(path)) and isinstance(found.content, Path)):
                raise SandboxError(
                    f"Your npm registry lacks {name} {entry['version']}, which the image needs. "
                    "Check `registry` in ~/.npmrc."
                )
            shutil.copy(found.content, target / f"archives/{found.content.name}.tgz")
            entry["resolved"] = f"file:archives/{found.content.name}.tgz"

    with contextlib.closing(NpmRegistry()) as registry, ThreadPoolExecutor(_AT_ONCE) as threads:
        list(threads.map(fetch, lock["packages"], lock["packages"].values()))
    shutil.copy(SOURCES / "package.json", target)
    (target / "package-lock.json").write_text(json.dumps(lock))
