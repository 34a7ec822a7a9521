"""Has a package manager make a layer, or a lock file, in a container."""

import contextlib
import hashlib
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from greensand.images.node.layout import LOCKS, MANIFEST
from greensand.sandbox import layers, relay
from greensand.sandbox.engine.container import Container
from greensand.sandbox.engine.images import Image, digest
from greensand.sandbox.engine.pool import persist
from greensand.sandbox.errors import PackageError
from greensand.sandbox.jobs import Jobs, checked, read_reply
from greensand.sandbox.toolchains.node import manifests, registry


class NeedsCompiler(Exception):
    """A package builds an addon, and the image has nothing to build it with."""


class _Installed(BaseModel):
    failure: str = ""
    needs_compiler: bool = False
    locks: dict[str, str] = {}


def key(base: Image, files: Mapping[str, bytes]) -> str:
    hashes = (ascii(path) + hashlib.sha256(files[path]).hexdigest() for path in sorted(files))
    return digest(base.id, *registry.addresses(), *hashes)


async def layer(jobs: Jobs, base: Image, files: Mapping[str, bytes], what: str) -> str:
    """An image with what these manifests and locks ask for."""

    async def install(container: Container) -> None:
        if (await _converse(container, {"layer": True}, files, what)).needs_compiler:
            raise NeedsCompiler

    return await layers.layer(jobs, base, key(base, files), install)


async def lock(jobs: Jobs, image: str, files: Mapping[str, bytes]) -> dict[str, str]:
    """The project's lock file, if it is new or changed. It keeps the versions in the image."""
    if MANIFEST not in files:
        return {}
    sent = manifests.for_install(files, {}) | {MANIFEST: files[MANIFEST]}

    async def attempt() -> _Installed:
        async with jobs.pool.lease(image, ["install"]) as container:
            return await _converse(container, {}, sent, "The project's dependencies")

    locks = (await persist(attempt)).locks
    return {p: text for p, text in locks.items() if p in LOCKS and text.encode() != files.get(p)}


async def _converse(
    container: Container, job: Mapping[str, Any], files: Mapping[str, bytes], what: str
) -> _Installed:
    with contextlib.closing(registry.NpmRegistry()) as source:
        reply = await relay.converse(container, {**job, "modes": None}, files, source.get)
    found = read_reply(_Installed, checked(reply))
    if found.failure:
        raise PackageError(
            f"{what} cannot be installed. Change a name or a version. {found.failure}"
        )
    return found
