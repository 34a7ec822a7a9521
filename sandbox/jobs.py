"""What an open sandbox holds: an engine, its containers, and the images that it has met."""

import asyncio
import collections
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from greensand.sandbox import image
from greensand.sandbox.engine.connection import Engine
from greensand.sandbox.engine.container import Container
from greensand.sandbox.engine.images import Image
from greensand.sandbox.engine.pool import ContainerPool, persist
from greensand.sandbox.errors import ProjectError, SandboxError
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.project import Project, load
from greensand.sandbox.settings import SandboxSettings
from greensand.sandbox.toolchains import Environment, Toolchain, choose

_Reply = TypeVar("_Reply", bound=BaseModel)
_SLACK_SECONDS = 240  # For start-up, the transfer, lint and the install, on a loaded machine.


class Jobs:
    def __init__(self, engine: Engine, settings: SandboxSettings, run_id: str) -> None:
        self.engine, self.settings = engine, settings
        self.pool = ContainerPool(engine, settings, run_id)
        self.layers: dict[Hashable, str] = {}
        self.turns = collections.defaultdict[Hashable, asyncio.Lock](asyncio.Lock)
        """Jobs that need the same thing make it once."""
        self._bases: dict[Hashable, Image] = {}

    async def base(
        self,
        toolchain: Toolchain,
        system: Iterable[str] = (),
        settings: SandboxSettings | None = None,
    ) -> Image:
        """The toolchain's image, with these Debian packages. `settings` choose another base."""
        settings = settings or self.settings
        key = toolchain.name, tuple(sorted({*system})), toolchain.base(settings).name
        if key not in self._bases:
            details, wished = (self.engine, settings, toolchain, key[1]), settings != self.settings
            self._bases[key] = await asyncio.to_thread(image.ensure_image, *details, wished=wished)
        return self._bases[key]

    async def ready(
        self, project: Project, options: CheckOptions
    ) -> tuple[dict[str, bytes], Environment]:
        """A project's files, and what its jobs run in."""
        files, modes = await asyncio.to_thread(load, project)
        folder = None if isinstance(project, Mapping) else Path(project)
        toolchain = choose(files, options.toolchain)
        return files, await toolchain.environment(self, files, options, modes, folder)

    async def do(
        self, tag: str, job: Mapping[str, Any], files: Mapping[str, bytes], seconds: float
    ) -> dict[str, Any]:
        """The reply of a container that has run nothing before."""

        async def attempt() -> dict[str, Any]:
            async with self.pool.lease(tag) as container:
                return await self.ask(container, job, files, seconds)

        return await persist(attempt)

    async def ask(
        self,
        container: Container,
        job: Mapping[str, Any],
        files: Mapping[str, bytes],
        seconds: float,
    ) -> dict[str, Any]:
        return checked(await self.pool.ask(container, job, files, seconds + _SLACK_SECONDS))

    async def close(self) -> None:
        try:
            await self.pool.close()
        finally:
            self.engine.api.close()


def checked(reply: dict[str, Any]) -> dict[str, Any]:
    if "refused" in reply:
        raise ProjectError(str(reply["refused"]))
    if "failed" in reply:
        raise SandboxError(str(reply["failed"]))
    return reply


def read_reply(kind: type[_Reply], reply: Mapping[str, Any]) -> _Reply:
    try:
        return kind.model_validate(reply)
    except ValidationError as error:
        raise SandboxError(f"The container's reply is not a valid report: {error}") from error


def require_positive(timeout: float) -> None:
    if not 0 < timeout < math.inf:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}.")


def require_words(command: Sequence[str]) -> None:
    if isinstance(command, str) or not command:
        raise ValueError("Give the command as a list of words, such as ['ls', '-l'].")
