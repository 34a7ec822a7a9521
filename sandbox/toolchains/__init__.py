"""A toolchain gives one language's projects their environment and their checks.

Each is a package here whose module `toolchain` has a `TOOLCHAIN`, and a folder of the same name in
`images/` with a Dockerfile and the code that runs in the container.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from greensand.sandbox.files import Modes
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.results import CheckReport
from greensand.sandbox.settings import SandboxSettings

if TYPE_CHECKING:
    from greensand.sandbox.engine.connection import Engine
    from greensand.sandbox.engine.images import Image
    from greensand.sandbox.jobs import Jobs

_DEFAULT = "python"


@dataclass(frozen=True)
class BaseImage:
    name: str
    """The official image, or the user's own."""
    from_debian: str
    """The name of its stand-in, for machines that reach no registry."""
    debian_packages: tuple[str, ...]
    debian_fits: bool
    """Whether the stand-in will do under these settings."""


@dataclass(frozen=True)
class Environment:
    """What a job runs in."""

    image: str
    job: Mapping[str, Any]
    """Send this with each job: the options as they apply, and the project's install."""
    warnings: tuple[str, ...] = ()
    advise: Callable[[CheckReport], Iterable[str]] = lambda report: ()


class Toolchain(Protocol):
    name: str
    manifests: Sequence[str]
    """Files at a project's root that declare it."""
    trial: Mapping[str, str]
    """A project with one test, which passes."""

    def is_source(self, path: str) -> bool: ...

    def is_test(self, path: str) -> bool: ...

    def base(self, settings: SandboxSettings) -> BaseImage: ...

    def equip(self, engine: Engine, base: str, context: Path) -> dict[str, str]:
        """Put the tools that the Dockerfile copies into its context, and return labels."""

    def version(self, image: Image, /) -> str:
        """The language and its version, for people."""

    async def environment(
        self,
        jobs: Jobs,
        files: Mapping[str, bytes],
        options: CheckOptions,
        modes: Modes,
        folder: Path | None,
    ) -> Environment:
        """What this project's jobs run in. `folder` is where it was read from, if anywhere."""

    async def lock(
        self, jobs: Jobs, files: Mapping[str, bytes], environment: Environment
    ) -> dict[str, str]:
        """The lock file that a delivered project should have, if it is new or changed."""

    def preloaded(self, packages: Sequence[str]) -> list[str]:
        """Those of the packages that a batch of programs may load once for all."""


def choose(paths: Iterable[str] = (), name: str = "") -> Toolchain:
    """The toolchain of this name, or else the one whose project these files are.

    Counting files would give a site's server away to its scripts, so ties go to the default.
    """
    if name and name not in (names := [kind.name for kind in kinds()]):
        raise ValueError(f"There is no toolchain {name!r}. Choose {' or '.join(names)}.")
    files = set(paths)

    def claim(kind: Toolchain) -> tuple[bool, ...]:
        is_declared = bool(files.intersection(kind.manifests))
        has_tests, has_source = (any(map(f, files)) for f in (kind.is_test, kind.is_source))
        is_whole = is_declared and has_source
        return (
            kind.name == name,
            has_tests,
            is_whole,
            has_source,
            is_declared,
            kind.name == _DEFAULT,
        )

    return max(kinds(), key=claim)


@functools.cache
def kinds() -> list[Toolchain]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
    return [importlib.import_module(f"{__name__}.{name}.toolchain").TOOLCHAIN for name in names]
