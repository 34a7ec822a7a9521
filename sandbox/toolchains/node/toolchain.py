"""The Node toolchain."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from greensand.images.node import layout
from greensand.sandbox.engine.connection import Engine
from greensand.sandbox.engine.images import Image
from greensand.sandbox.files import Modes
from greensand.sandbox.jobs import Jobs
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.settings import SandboxSettings
from greensand.sandbox.toolchains import BaseImage, Environment, Toolchain
from greensand.sandbox.toolchains.node import environment, image, installs
from greensand.sandbox.toolchains.python.toolchain import TOOLCHAIN as PYTHON


class NodeToolchain:
    name = "node"
    manifests: Sequence[str] = (layout.MANIFEST,)
    trial: Mapping[str, str] = {
        "trial.test.ts": 'import { expect, test } from "vitest";\n'
        'test("trial", () => expect(1 + 1).toBe(2));\n'
    }

    def is_source(self, path: str) -> bool:
        return layout.is_code(path)

    def is_test(self, path: str) -> bool:
        return layout.is_code(path) and layout.is_test(path)

    def base(self, settings: SandboxSettings) -> BaseImage:
        """The supervisor needs Python, and so does node-gyp."""
        return PYTHON.base(settings)

    def equip(self, engine: Engine, base: str, context: Path) -> dict[str, str]:
        has_registry = base != self.base(SandboxSettings()).from_debian
        return image.equip(engine, context, has_registry=has_registry)

    def version(self, found: Image, /) -> str:
        return f"Node {found.labels[image.NODE]}"

    async def environment(
        self,
        jobs: Jobs,
        files: Mapping[str, bytes],
        options: CheckOptions,
        modes: Modes,
        folder: Path | None,
    ) -> Environment:
        return await environment.prepare(self, jobs, files, options, modes)

    async def lock(
        self, jobs: Jobs, files: Mapping[str, bytes], environment: Environment
    ) -> dict[str, str]:
        return await installs.lock(jobs, environment.image, files)

    def preloaded(self, packages: Sequence[str]) -> list[str]:
        return []


TOOLCHAIN: Toolchain = NodeToolchain()
