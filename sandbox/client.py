"""The Sandbox: the one way in which code gets run."""

import asyncio
import contextlib
import math
import time
import uuid
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from greensand.sandbox import batch, image
from greensand.sandbox.declared import installable
from greensand.sandbox.engine import Engine, connect
from greensand.sandbox.errors import ProjectError, SandboxError
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.packages import parse
from greensand.sandbox.pool import Pool, persist
from greensand.sandbox.project import Project, load
from greensand.sandbox.results import CheckReport, CommandResult, ProgramResult
from greensand.sandbox.settings import SandboxSettings

_Reply = TypeVar("_Reply", bound=BaseModel)
_SLACK_SECONDS = 240  # For start-up, the transfer, ruff and the install, on a loaded machine.
_SAFE_TO_FORK = {"numpy"}


class Sandbox:
    """Runs each job in a container of its own. Jobs may run concurrently.

    What the code does is a result. SandboxError means that the engine or the image failed, and
    ProjectError that the project or its packages could not be sent in.
    """

    def __init__(
        self, settings: SandboxSettings | None = None, *, run_id: str | None = None
    ) -> None:
        self.settings = settings or SandboxSettings()
        self.run_id = run_id or uuid.uuid4().hex[:12]
        self._open: tuple[Engine, image.Image, Pool] | None = None
        self._layers: dict[tuple[str, ...], str] = {}

    async def __aenter__(self) -> Self:
        if self._open:
            raise RuntimeError("This Sandbox is open already.")
        engine = await asyncio.to_thread(connect, self.settings)
        try:
            base = await asyncio.to_thread(image.ensure_image, engine, self.settings)
        except BaseException:
            engine.api.close()
            raise
        pool = Pool(engine, self.settings, self.run_id)
        self._open, self._layers = (engine, base, pool), {(): base.id}
        pool.start_ahead(base.id, most=1)
        return self

    async def __aexit__(self, *_: object) -> None:
        engine, _base, pool = self._parts
        try:
            await pool.close()
        finally:
            self._open = None
            engine.api.close()

    @property
    def warnings(self) -> tuple[str, ...]:
        """The limits that this engine cannot enforce."""
        return self._parts[0].warnings

    async def check(self, project: Project, options: CheckOptions | None = None) -> CheckReport:
        """Test, lint and measure a folder, or a mapping of paths to contents."""
        started, options = time.monotonic(), options or CheckOptions()
        files, executable = await asyncio.to_thread(load, project)
        packages, left_out = options.packages, list[str]()
        if packages is None:
            build = options.smoke is not None
            packages, left_out = await installable(files, self._image_with, build=build)
        runs = 1 + options.reruns + 2 * bool(options.mutants) + 2 * (options.smoke is not None)
        job = {"options": options.model_dump(), "executable": executable}
        report = await self._do(CheckReport, job, files, packages, runs * options.timeout)
        warnings = (*self.warnings, *left_out, *report.warnings)
        return report.model_copy(
            update={"warnings": warnings, "seconds": time.monotonic() - started}
        )

    async def run(
        self,
        project: Project,
        command: Sequence[str],
        *,
        packages: Sequence[str] = (),
        timeout: float = 60,
    ) -> CommandResult:
        """Run one command in the project's folder, with no shell and no input."""
        if isinstance(command, str) or not command:
            raise ValueError("Give the command as a list of words, such as ['python', 'main.py'].")
        _require_positive(timeout)
        files, executable = await asyncio.to_thread(load, project)
        job = {"command": list(command), "timeout": timeout, "executable": executable}
        return await self._do(CommandResult, job, files, packages, timeout)

    async def prepare(self, packages: Sequence[str]) -> None:
        """Make the packages ready for later jobs, or raise PackageError."""
        self._parts[2].start_ahead(await self._image_with(packages))

    async def run_programs(
        self,
        programs: Iterable[str],
        *,
        timeout: float = 10,
        packages: Sequence[str] = (),
        isolate: bool = False,
    ) -> AsyncGenerator[ProgramResult, None]:
        """Run each source text as `__main__`, and yield results in the order in which they end.

        A program passes only if it runs to its last line: `sys.exit(0)` fails. Programs share a
        container, though no process or file, unless `isolate` is set. Time spent waiting for a
        core does not count toward `timeout`.
        """
        _require_positive(timeout)
        tag = await self._image_with(packages)
        preload = sorted(_SAFE_TO_FORK & {parse(package).name.lower() for package in packages})
        results = batch.run_programs(
            self._parts[2], tag, programs, timeout=timeout, preload=preload, isolate=isolate
        )
        async with contextlib.aclosing(results):
            async for result in results:
                yield result

    @property
    def _parts(self) -> tuple[Engine, image.Image, Pool]:
        if self._open is None:
            raise RuntimeError("Use the Sandbox inside `async with`.")
        return self._open

    async def _image_with(self, packages: Sequence[str]) -> str:
        if isinstance(packages, str):
            raise ValueError(f"Give packages as a list, such as [{packages!r}].")
        engine, base, _ = self._parts
        needed = image.needed(packages)
        if needed not in self._layers:
            layer = await asyncio.to_thread(image.ensure_layer, engine, base, needed)
            self._layers[needed] = layer.id
        return self._layers[needed]

    async def _do(
        self,
        kind: type[_Reply],
        job: Mapping[str, Any],
        files: Mapping[str, bytes],
        packages: Sequence[str],
        seconds: float,
    ) -> _Reply:
        pool, tag = self._parts[2], await self._image_with(packages)

        async def attempt() -> dict[str, Any]:
            async with pool.lease(tag) as container:
                return await pool.ask(container, job, files, seconds + _SLACK_SECONDS)

        reply = await persist(attempt)
        if "refused" in reply:
            raise ProjectError(str(reply["refused"]))
        try:
            return kind.model_validate(reply)
        except ValidationError as error:
            raise SandboxError(f"The container's reply is not a valid report: {error}") from error


def _require_positive(timeout: float) -> None:
    if not 0 < timeout < math.inf:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}.")
