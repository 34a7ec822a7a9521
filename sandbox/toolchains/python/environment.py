"""Puts together what a project's jobs run in: a Python, system packages, a layer, the install."""

import asyncio
import contextlib
import functools
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from greensand.sandbox import git, services
from greensand.sandbox.engine.images import Image
from greensand.sandbox.errors import BaseImageMissing, PackageError, ProjectError
from greensand.sandbox.files import Modes
from greensand.sandbox.jobs import Jobs
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.toolchains import Environment, Toolchain, wishes
from greensand.sandbox.toolchains.python import advice, image, installs
from greensand.sandbox.toolchains.python.installs import Survey
from greensand.sandbox.toolchains.python.packages import BACKENDS, parse

_BUILT_FROM = ("pyproject.toml", "setup.py", "setup.cfg")
_LISTS = re.compile(r"tox\.ini|.*requirements.*\.txt")
_COMPILED = (".c", ".cc", ".cpp", ".pyx")
_NO_COMPILER = re.compile(r"cc|\+\+|[Cc]ompiler|Python\.h")
_PYTHONS = ("3.12", "3.13", "3.14", "3.11", "3.15")
"""In the order in which they are tried, for a project that the usual one does not suit."""


class Preparation:
    def __init__(
        self,
        toolchain: Toolchain,
        jobs: Jobs,
        files: Mapping[str, bytes],
        options: CheckOptions,
        modes: Modes,
        folder: Path | None,
    ) -> None:
        self._toolchain, self._jobs, self._files, self._folder = toolchain, jobs, files, folder
        self._modes = modes
        where = "[tool.greensand] in pyproject.toml"
        self._options, self._denied = wishes.apply(_wished(files), where, jobs.settings, options)
        self._packages = [str(parse(text)) for text in options.packages or ()]
        self._builds = any(name in files for name in _BUILT_FROM)
        declares = self._builds or any(map(_LISTS.fullmatch, files))
        self._resolves = declares and (options.packages is None or options.declared)

    async def run(self) -> Environment:
        compiles = self._builds and any(path.endswith(_COMPILED) for path in self._files)
        try:
            return await self._prepare(compiles)
        except PackageError as error:
            if compiles or not (
                "Failed to build" in str(error) and _NO_COMPILER.search(str(error))
            ):
                raise
            return await self._prepare(compiles=True)

    async def _prepare(self, compiles: bool) -> Environment:
        options = self._options
        base = await self._base(options.python, compiles)
        if options.oldest and Version(base.labels[image.PYTHON]) < Version(options.oldest):
            base = await self._base(self._python_for(f">={options.oldest}", base), compiles)
        found = await self._survey(base)
        if found.requires_python and self._resolves:
            base = await self._base(self._python_for(found.requires_python, base), compiles)
            found = await self._survey(base)
        if found.unresolved:
            raise installs.not_installable("The project", base, found.unresolved)
        if options.packages is None or options.declared:
            self._require_extras(found)
        wanted = sorted(found.pins) if self._resolves else image.needed(self._packages)
        tag = await installs.layer(self._jobs, base, wanted, exact=self._resolves)
        job = {
            "options": options.model_dump(),
            "modes": self._modes,
            "installed": _for_the_runner(found),
        }
        if options.smoke is not None:
            job["wheel"] = _for_the_runner(await self._survey(base, wheel=True))
        return Environment(
            tag,
            job,
            warnings=(*found.warnings, *self._denied),
            advise=functools.partial(advice.advise, options=options, unused=found.unused),
        )

    async def _base(self, python: str | None, compiles: bool) -> Image:
        jobs, toolchain = self._jobs, self._toolchain
        base = await jobs.base(toolchain)
        settings = jobs.settings
        if python and python != base.labels[image.PYTHON]:
            settings = settings.model_copy(update={"python": python})
            try:
                base = base if settings.image else await jobs.base(toolchain, (), settings)
            except BaseImageMissing as error:
                raise _no_python(python, base, str(error)) from error
            if python != base.labels[image.PYTHON]:
                raise _no_python(python, base)
        system = [*services.packages(self._options.services), *self._options.system_packages]
        system += base.labels[image.COMPILERS].split() if compiles else ()
        return await jobs.base(toolchain, system, settings)

    def _python_for(self, required: str, base: Image) -> str:
        fitting = [python for python in _PYTHONS if f"{python}.99" in SpecifierSet(required)]
        if not fitting or self._options.python or self._jobs.settings.chooses_python:
            remedy = f"Give --python {fitting[0]}" if fitting else "greensand needs 3.11 or newer"
            raise PackageError(
                f"The project needs Python {required}, and the sandbox has "
                f"{base.labels[image.PYTHON]}. {remedy}."
            )
        return fitting[0]

    async def _survey(self, base: Image, *, wheel: bool = False) -> Survey:
        if not (self._builds or self._resolves or wheel):
            return Survey()
        resolves = self._resolves and not wheel
        job = {
            "modes": self._modes,
            "variables": self._options.env,
            "version": await asyncio.to_thread(self._version),
            "wheel": wheel,
            "resolve": resolves,
            "extras": self._options.extras if resolves else (),
            "packages": self._packages if resolves else (),
        }
        named = {canonicalize_name(parse(text).name) for text in self._packages}
        only = None if self._resolves else BACKENDS | named
        return await installs.survey(self._jobs, base, self._files, job, only)

    def _version(self) -> str:
        """The repository stays outside, so backends that would ask git are told."""
        tag = git.last_tag(self._folder) if self._folder else ""
        return match[0] if (match := re.search(r"\d+(\.\d+)+((a|b|rc)\d+)?", tag)) else ""

    def _require_extras(self, found: Survey) -> None:
        for name in self._options.extras:
            if canonicalize_name(name) not in found.offered and not found.failure:
                has = f"It has {', '.join(found.offered)}" if found.offered else "It has none"
                raise ProjectError(f"The project has no extra or group named {name!r}. {has}.")


def _wished(files: Mapping[str, bytes]) -> object:
    with contextlib.suppress(ValueError, KeyError, TypeError):  # The install says what is wrong.
        return tomllib.loads(files["pyproject.toml"].decode("utf-8-sig"))["tool"]["greensand"]
    return {}


def _for_the_runner(found: Survey) -> dict[str, object]:
    return found.model_dump(include={"placed", "roots", "failure"})


def _no_python(python: str, base: Image, why: str = "") -> PackageError:
    return PackageError(
        f"The project needs Python {python}, and the sandbox has {base.labels[image.PYTHON]}. "
        f"{why} Run `docker pull python:{python}-slim` and give --python {python}, or set "
        "`sandbox.image` to an image that has it.".replace("  ", " ")
    )
