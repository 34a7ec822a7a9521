"""The tools that need no model: check and run."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Annotated

from pydantic import Field

from greensand import orchestrator
from greensand.orchestrator import Root, Settings
from greensand.orchestrator.inputs.ceilings import lowered
from greensand.sandbox import Sandbox, SandboxError
from greensand.sandbox.project import read_tree
from greensand.sandbox.services import Service
from greensand.servers.mcp import replies

Services = Annotated[
    Sequence[Service], Field(description="Started empty. DATABASE_URL and REDIS_URL lead to them.")
]
Timeout = Annotated[float | None, Field(gt=0, description="Seconds, up to the server's ceiling.")]


class SandboxTools:
    """One open sandbox, which starts containers ahead between calls and uses each once."""

    def __init__(self, root: Root, settings: Settings) -> None:
        self._root, self._settings = root, settings
        self._stack, self._opening = AsyncExitStack(), asyncio.Lock()
        self._sandbox: Sandbox | None = None

    async def check(
        self,
        project: Annotated[str, Field(description="The project's folder.")] = ".",
        min_coverage: Annotated[float | None, Field(ge=0, le=100)] = None,
        mutants: Annotated[
            int, Field(ge=0, le=200, description="Plant so many faults, and list the uncaught.")
        ] = 0,
        services: Services = (),
        timeout: Timeout = None,
    ) -> replies.VerdictReply:
        """Run a Python or Node project's own tests, lint and coverage on a copy, in a fresh
        container with its packages and no network. Use it after you change code, and on code that
        you do not trust. It calls no model and writes nothing."""
        folder = self._root.path(project)
        settings, notes = self._with(services, timeout)
        if min_coverage is not None:
            gates = settings.gates.model_copy(update={"coverage": min_coverage})
            settings = settings.model_copy(update={"gates": gates})
        sandbox = await self._open()
        result = await orchestrator.check(folder, settings, mutants=mutants, sandbox=sandbox)
        return replies.of_verdict(result.model_copy(update={"notes": (*notes, *result.notes)}))

    async def run(
        self,
        command: Annotated[
            str, Field(min_length=1, description="A line of bash. It has no input.")
        ],
        project: Annotated[
            str | None, Field(description="The folder to copy. Without it, an empty one.")
        ] = None,
        files: Annotated[
            dict[str, str], Field(description="Paths and texts to add to the copy.")
        ] = {},  # noqa: B006
        services: Services = (),
        timeout: Timeout = None,
    ) -> replies.CommandReply:
        """Run one command in a fresh container with no network, on a copy of a project with its
        packages installed. Use it in place of your own shell to try a script, a snippet or one
        test safely. Nothing is kept between calls or written back. For a whole test suite, use
        check."""
        settings, notes = self._with(services, timeout)
        copied = await asyncio.to_thread(read_tree, self._root.path(project)) if project else {}
        sandbox = await self._open()
        async with sandbox.shell({**copied, **files}, settings.base_options) as shell:
            return replies.of_command(await shell.run(command, settings.check_timeout), notes)

    @asynccontextmanager
    async def kept_warm(self) -> AsyncIterator[None]:
        async def warm_up() -> None:
            with suppress(SandboxError):  # The first call tries again, and says what is wrong.
                await self._open()

        async with self._stack:
            warming = asyncio.create_task(warm_up())
            try:
                yield
            finally:
                warming.cancel()
                await asyncio.wait([warming])

    async def _open(self) -> Sandbox:
        async with self._opening:
            if not self._sandbox:
                self._sandbox = await self._stack.enter_async_context(
                    Sandbox(self._settings.sandbox)
                )
            return self._sandbox

    def _with(self, services: Services, timeout: Timeout) -> tuple[Settings, list[str]]:
        settings, notes = lowered(self._settings, {"check_timeout": timeout})
        wanted = tuple(dict.fromkeys([*settings.services, *services]))
        return settings.model_copy(update={"services": wanted}), notes
