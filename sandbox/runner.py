"""What the rest of greensand needs of a sandbox."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from greensand.sandbox.files import File, Files
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.results import CheckReport, CommandResult, ShellResult

FOLDER = "/tmp/project/"
"""Where a container has the project."""


class Shell(Protocol):
    """One container for many commands, which take turns."""

    async def run(self, command: str, timeout: float = 60) -> ShellResult:
        """Run a line of bash in the project's folder, with no input.

        What it leaves in the background lives on, unless it runs out of time.
        """

    async def write(self, changes: Mapping[str, str | bytes | File | None]) -> None:
        """Write files, or with None delete them. After a ProjectError nothing has changed."""

    async def refresh(self, options: CheckOptions | None = None) -> None:
        """Go on in a new container, with the packages and services that are needed now.

        After a PackageError the old one goes on.
        """


class Runner(Protocol):
    async def check(self, project: Files, options: CheckOptions | None = None) -> CheckReport: ...

    async def run(
        self,
        project: Files,
        command: Sequence[str],
        *,
        packages: Sequence[str] = (),
        timeout: float = 60,
        toolchain: str = "",
    ) -> CommandResult: ...

    def shell(
        self, project: Files, options: CheckOptions | None = None
    ) -> AbstractAsyncContextManager[Shell]: ...

    async def lock(self, project: Files, options: CheckOptions | None = None) -> dict[str, str]:
        """The lock file for the project's manifest, if it is new or changed."""

    async def prepare(self, packages: Sequence[str], toolchain: str = "") -> None:
        """Make the packages ready for later jobs, or raise PackageError."""
