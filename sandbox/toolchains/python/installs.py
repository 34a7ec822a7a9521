"""Has uv install a project, or a layer of packages, in a container. Both results are cached."""

import contextlib
import hashlib
import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from greensand.sandbox import cache, layers, relay
from greensand.sandbox.engine.container import Container
from greensand.sandbox.engine.images import Image, digest
from greensand.sandbox.engine.pool import persist
from greensand.sandbox.errors import PackageError
from greensand.sandbox.jobs import Jobs, checked, read_reply
from greensand.sandbox.toolchains.python import index
from greensand.sandbox.toolchains.python.image import PYTHON
from greensand.sandbox.toolchains.python.packages import parse

_PASSED_ON = ("UV_EXCLUDE_NEWER",)


class Survey(BaseModel):
    """A project's install, and what else it needs."""

    placed: dict[str, tuple[str, bool]] = {}
    """The files that the install wrote: content in base64, and whether it is executable."""
    roots: list[str] = []
    """Folders of members that are not installed."""
    failure: str = ""
    """The backend's account, if the project does not install."""
    unresolved: str = ""
    requires_python: str = ""
    """Set if that is why it failed."""
    pins: list[str] = []
    offered: list[str] = []
    """The names of its extras and groups."""
    unused: list[str] = []
    warnings: list[str] = []
    read: list[str] = []
    """The files whose contents the result depends on."""


async def survey(
    jobs: Jobs,
    base: Image,
    files: Mapping[str, bytes],
    job: Mapping[str, Any],
    only: Collection[str] | None,
) -> Survey:
    """With `only`, the index has no other packages."""
    job = {**job, "variables": {**_variables(), **job["variables"]}}
    asked = json.dumps([job, only and sorted(only), sorted(files)], sort_keys=True)
    key = digest(base.id, *index.addresses(), asked)
    with contextlib.suppress(OSError, ValueError):
        read = json.loads((cache.folder() / f"read-{key}").read_bytes())
        return Survey.model_validate_json(_entry(key, files, read).read_bytes())

    async def attempt() -> Survey:
        async with jobs.pool.lease(base.id, ["install"]) as container:
            reply, refused = await _converse(container, job, files, only)
        found = read_reply(Survey, reply)
        if refused and found.failure:
            found.failure += (
                f"\nThe build asks for {', '.join(sorted(refused))}, which is neither one of the "
                "project's packages nor a well-known build backend."
            )
        return found

    found = await persist(attempt)
    if not (found.failure or found.unresolved):  # A failure may be the index's, or the machine's.
        with contextlib.suppress(OSError):
            with cache.writing(_entry(key, files, found.read)) as file:
                file.write(found.model_dump_json().encode())
            with cache.writing(cache.folder() / f"read-{key}") as file:
                file.write(json.dumps(found.read).encode())
    return found


async def layer(jobs: Jobs, base: Image, wanted: Sequence[str], *, exact: bool) -> str:
    """An image with these packages, and unless they are `exact`, with what they depend on."""
    if not wanted:
        return base.id
    job = {
        "layer": [str(parse(text)) for text in wanted],
        "exact": exact,
        "variables": _variables(),
    }
    tag = digest(base.id, *index.addresses(), json.dumps(job))

    async def install(container: Container) -> None:
        reply, _ = await _converse(container, job | {"modes": None}, {}, None)
        if said := reply.get("failure"):
            names = "The project's dependencies" if exact else ", ".join(wanted)
            raise not_installable(names, base, said)

    return await layers.layer(jobs, base, tag, install)


def not_installable(what: str, base: Image, said: str) -> PackageError:
    return PackageError(
        f"{what} cannot be installed for Python {base.labels[PYTHON]}. Change a name or a version, "
        f"or give --system-package for what a build lacks. uv says: {said}"
    )


async def _converse(
    container: Container,
    job: Mapping[str, Any],
    files: Mapping[str, bytes],
    only: Collection[str] | None,
) -> tuple[dict[str, Any], set[str]]:
    with contextlib.closing(index.Index(only)) as source:
        return checked(await relay.converse(container, job, files, source.get)), source.refused


def _entry(key: str, files: Mapping[str, bytes], read: Iterable[str]) -> Path:
    hashes = (path + hashlib.sha256(files.get(path, b"")).hexdigest() for path in read)
    return cache.folder() / f"install-{digest(key, *map(ascii, hashes))}"


def _variables() -> dict[str, str]:
    return {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
