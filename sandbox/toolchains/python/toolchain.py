"""The Python toolchain."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from greensand.sandbox.engine.connection import Engine
from greensand.sandbox.engine.images import Image
from greensand.sandbox.files import Modes
from greensand.sandbox.jobs import Jobs
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.settings import SandboxSettings
from greensand.sandbox.toolchains import BaseImage, Environment, Toolchain
from greensand.sandbox.toolchains.python import environment, image
from greensand.sandbox.toolchains.python.packages import parse

_DEBIAN = ("python3", "python-is-python3", "tzdata", "netbase", "media-types", "libstdc++6")
_TEST = re.compile(r"(^|/)(test[^/]*|[^/]*_test|tests?/.*)\.py$")
_SAFE_TO_FORK = {"numpy"}


class PythonToolchain:
    name = "python"
    manifests: Sequence[str] = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
    trial: Mapping[str, str] = {"test_trial.py": "def test_trial():\n    assert 1 + 1 == 2\n"}

    def is_source(self, path: str) -> bool:
        return path.endswith(".py")

    def is_test(self, path: str) -> bool:
        return bool(_TEST.search(path))

    def base(self, settings: SandboxSettings) -> BaseImage:
        name = settings.image or f"python:{settings.python}-slim"
        fits = not settings.image and (not settings.chooses_python or settings.python == "3.11")
        return BaseImage(name, "greensand-debian:bookworm", _DEBIAN, debian_fits=fits)

    def equip(self, engine: Engine, base: str, context: Path) -> dict[str, str]:
        return image.equip(engine, base, context)

    def version(self, found: Image, /) -> str:
        return f"Python {found.labels[image.PYTHON]}"

    async def environment(
        self,
        jobs: Jobs,
        files: Mapping[str, bytes],
        options: CheckOptions,
        modes: Modes,
        folder: Path | None,
    ) -> Environment:
        return await environment.Preparation(self, jobs, files, options, modes, folder).run()

    async def lock(
        self, jobs: Jobs, files: Mapping[str, bytes], environment: Environment
    ) -> dict[str, str]:
        return {}

    def preloaded(self, packages: Sequence[str]) -> list[str]:
        return sorted(_SAFE_TO_FORK & {parse(package).name.lower() for package in packages})


TOOLCHAIN: Toolchain = PythonToolchain()
