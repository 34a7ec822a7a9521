"""The image that a toolchain's jobs start from.

An image's tag is a hash of what went into it, so an upgrade never meets a stale runner.
"""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import greensand.images
from greensand.sandbox import toolchains
from greensand.sandbox.engine import debian, images, system
from greensand.sandbox.engine.connection import Engine, connect
from greensand.sandbox.engine.images import Image
from greensand.sandbox.errors import BaseImageMissing, SandboxError
from greensand.sandbox.settings import SandboxSettings
from greensand.sandbox.toolchains import Toolchain

_SOURCES = Path(greensand.images.__file__).parent
_SHARED = "supervisor"
_CACHES = "__pycache__"


def build_image(
    settings: SandboxSettings | None = None, from_debian: bool = False, toolchain_name: str = ""
) -> str:
    """Build a toolchain's image, whether or not it exists, and return its tag."""
    settings, toolchain = settings or SandboxSettings(), toolchains.choose(name=toolchain_name)
    if from_debian and settings.image:
        raise SandboxError("--from-debian and the `image` setting both choose the base. Drop one.")
    engine, base = connect(settings), toolchain.base(settings)
    with contextlib.closing(engine.api), images.building(engine, toolchain.name):
        if from_debian and not debian.is_current(engine, base.from_debian):
            debian.bootstrap(engine, base.from_debian, base.debian_packages)
        name = base.from_debian if from_debian else _fetch_base(engine, settings, toolchain)
        return _build(engine, settings, toolchain, name).tag


def find_image(
    engine: Engine, settings: SandboxSettings, toolchain: Toolchain | None = None
) -> Image | None:
    return images.find(engine, _tag(engine, settings, toolchain or toolchains.choose()))


def ensure_image(
    engine: Engine,
    settings: SandboxSettings,
    toolchain: Toolchain | None = None,
    packages: Sequence[str] = (),
    *,
    wished: bool = False,
) -> Image:
    """`packages` are Debian's. `wished` means that a project chose the base, and not the user."""
    toolchain = toolchain or toolchains.choose()
    if image := images.find(engine, _tag(engine, settings, toolchain, packages)):
        return image
    with images.building(engine, " ".join([toolchain.name, *packages])):
        found = images.find(engine, _tag(engine, settings, toolchain, packages))
        if found:
            return found
        base = _fetch_base(engine, settings, toolchain, wished)
        return _build(engine, settings, toolchain, base, packages)


@functools.cache
def sources_hash(toolchain: str) -> str:
    found = [path for part in (_SHARED, toolchain) for path in (_SOURCES / part).rglob("*")]
    paths = [path for path in found if _CACHES not in path.parts]
    return images.digest(*(path.read_text("utf-8") for path in sorted(paths) if path.is_file()))


def _tag(
    engine: Engine, settings: SandboxSettings, toolchain: Toolchain, packages: Sequence[str] = ()
) -> str:
    name = toolchain.base(settings).name
    own = settings.image and (images.inspect(engine, name) or {}).get("Id")
    return f"greensand:{images.digest(sources_hash(toolchain.name), own or name, *packages)}"


def _build(
    engine: Engine,
    settings: SandboxSettings,
    toolchain: Toolchain,
    base: str,
    packages: Sequence[str] = (),
) -> Image:
    if packages:
        base = system.with_packages(engine, settings, base, packages)
    with tempfile.TemporaryDirectory() as folder:
        context, ignore = Path(folder), shutil.ignore_patterns(_CACHES)
        for part in (_SHARED, toolchain.name):
            shutil.copytree(_SOURCES / part, context / "runner" / part, ignore=ignore)
        shutil.copy(greensand.images.__file__, context / "runner")
        shutil.copy(_SOURCES / toolchain.name / "Dockerfile", context)
        labels = toolchain.equip(engine, base, context) | {
            images.LABEL: sources_hash(toolchain.name)
        }
        tag = _tag(engine, settings, toolchain, packages)
        return images.build(engine, context, tag, base, labels)


def _fetch_base(
    engine: Engine, settings: SandboxSettings, toolchain: Toolchain, wished: bool = False
) -> str:
    base = toolchain.base(settings)
    if images.inspect(engine, base.name):
        return base.name
    if images.inspect(engine, base.from_debian):  # Whoever built it had no registry.
        if base.debian_fits:
            return base.from_debian
        if wished:
            raise BaseImageMissing(f"{base.name} is not on this machine.")
    if problem := images.pull(engine, base.name):
        remedy = "Run `greensand image build --from-debian`." if base.debian_fits else ""
        remedy = "" if wished else remedy or "Check the setting."
        raise BaseImageMissing(
            f"The base image {base.name} could not be pulled: {problem}. {remedy}".strip()
        )
    return base.name
