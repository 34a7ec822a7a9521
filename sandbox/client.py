"""The Sandbox: the one way in which code gets run."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Sequence
from typing import Self, TypeVar

from pydantic import BaseModel

from greensand.sandbox import attached, batch, toolchains
from greensand.sandbox.engine.connection import connect
from greensand.sandbox.files import Files
from greensand.sandbox.jobs import Jobs, read_reply, require_positive, require_words
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.project import Project
from greensand.sandbox.results import CheckReport, CommandResult, ProgramResult
from greensand.sandbox.runner import Shell
from greensand.sandbox.settings import SandboxSettings
from greensand.sandbox.shell import ContainerShell

_Result = TypeVar("_Result", bound=BaseModel)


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
        self._open: Jobs | None = None

    async def __aenter__(self) -> Self:
        if self._open:
            raise RuntimeError("This Sandbox is open already.")
        engine = await asyncio.to_thread(connect, self.settings)
        jobs = Jobs(engine, self.settings, self.run_id)
        try:
            base = await jobs.base(toolchains.choose())
        except BaseException:
            await jobs.close()
            raise
        self._open = jobs
        jobs.pool.start_ahead(base.id, most=1)
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self._jobs.close()
        finally:
            self._open = None

    @property
    def warnings(self) -> tuple[str, ...]:
        """The limits that this engine cannot enforce."""
        return self._jobs.engine.warnings

    async def check(self, project: Project, options: CheckOptions | None = None) -> CheckReport:
        """Test, lint and measure a folder, or a mapping of paths to contents."""
        started, options = time.monotonic(), options or CheckOptions()
        files, environment = await self._jobs.ready(project, options)
        # What fails under coverage may be run three more times.
        runs = 4 + options.reruns + 2 * bool(options.mutants) + (options.smoke is not None)
        runs += 7 * bool(options.aims)
        reply = await self._jobs.do(
            environment.image, environment.job, files, runs * options.timeout
        )
        report = read_reply(CheckReport, reply)
        known = {
            "warnings": (*self.warnings, *environment.warnings, *report.warnings),
            "advice": tuple(environment.advise(report)),
            "seconds": time.monotonic() - started,
        }
        return report.model_copy(update=known)

    async def run(
        self,
        project: Project,
        command: Sequence[str],
        *,
        packages: Sequence[str] = (),
        timeout: float = 60,
        toolchain: str = "",
    ) -> CommandResult:
        """Run one command in the project's folder, with no shell and no input."""
        require_words(command)
        require_positive(timeout)
        options = CheckOptions(packages=_listed(packages), toolchain=toolchain)
        files, environment = await self._jobs.ready(project, options)
        job = {**environment.job, "command": list(command), "timeout": timeout}
        reply = await self._jobs.do(environment.image, job, files, timeout)
        return read_reply(CommandResult, reply)

    @contextlib.asynccontextmanager
    async def shell(
        self, project: Files, options: CheckOptions | None = None
    ) -> AsyncIterator[Shell]:
        """A container for many commands, with the packages and services of a check."""
        shell = ContainerShell(self._jobs, project, options or CheckOptions())
        async with contextlib.aclosing(shell):
            await shell.refresh()
            yield shell

    async def attach(
        self,
        project: Project,
        command: Sequence[str],
        console: attached.Console,
        options: CheckOptions | None = None,
        ports: Sequence[int | attached.Door] = (),
    ) -> attached.Exit:
        """Run one command for as long as it takes, with the packages and services of a check.

        Its streams are joined to `console`, and each of `ports` to the same on this loopback.
        """
        return await attached.run(
            self._jobs, project, command, console, options or CheckOptions(), ports
        )

    async def lock(self, project: Project, options: CheckOptions | None = None) -> dict[str, str]:
        """The lock file for the project's manifest, by its path, if it is new or changed.

        It keeps the versions that a check with these options gets, and names no mirror.
        """
        options = options or CheckOptions()
        files, environment = await self._jobs.ready(project, options)
        toolchain = toolchains.choose(files, options.toolchain)
        return await toolchain.lock(self._jobs, files, environment)

    async def prepare(self, packages: Sequence[str], toolchain: str = "") -> None:
        """Make the packages ready for later jobs, or raise PackageError."""
        self._jobs.pool.start_ahead(await self._image_with(packages, toolchain))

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
        require_positive(timeout)
        tag = await self._image_with(packages)
        preload = toolchains.choose().preloaded(packages)
        results = batch.run_programs(
            self._jobs.pool, tag, programs, timeout=timeout, preload=preload, isolate=isolate
        )
        async with contextlib.aclosing(results):
            async for result in results:
                yield result

    @property
    def _jobs(self) -> Jobs:
        if self._open is None:
            raise RuntimeError("Use the Sandbox inside `async with`.")
        return self._open

    async def _image_with(self, packages: Sequence[str], toolchain: str = "") -> str:
        options = CheckOptions(packages=_listed(packages), toolchain=toolchain)
        return (await self._jobs.ready({}, options))[1].image


def _listed(packages: Sequence[str]) -> tuple[str, ...]:
    if isinstance(packages, str):
        raise ValueError(f"Give packages as a list, such as [{packages!r}].")
    return tuple(packages)
