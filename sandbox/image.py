"""Builds the sandbox's image, and on top of it one cached layer for each set of packages.

An image's tag is a hash of what went into it, so an upgrade never meets a stale runner.
"""

import contextlib
import functools
import hashlib
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.errors import NotFound
from docker.types import LogConfig
from packaging.utils import canonicalize_name

import greensand.images
from greensand.sandbox import debian, wheels
from greensand.sandbox.engine import FAILURES, Engine, connect, explained, reason
from greensand.sandbox.errors import SandboxError
from greensand.sandbox.packages import parse
from greensand.sandbox.settings import SandboxSettings

LABEL = "greensand.image"
"""Its value is the hash of the sources that the image was built from."""

LAYERS = "greensand-packages:"

_SOURCES = Path(greensand.images.__file__).parent
_ALWAYS_OURS = ("coverage", "ruff")
_PROBE = (
    "import platform as p; v = p.python_version_tuple(); libc, version = p.libc_ver(); "
    "print(v[0] + '.' + v[1], p.machine(), version if libc == 'glibc' else 'musl')"
)


@dataclass(frozen=True)
class Image:
    tag: str
    id: str
    python: str
    platform: str
    """The target, as uv names it."""


def build_image(settings: SandboxSettings | None = None, from_debian: bool = False) -> str:
    """Build the image, whether or not it exists, and return its tag."""
    settings = settings or SandboxSettings()
    if from_debian and settings.image:
        raise SandboxError("--from-debian and the `image` setting both choose the base. Drop one.")
    engine = connect(settings)
    with contextlib.closing(engine.api), _building(engine):
        if from_debian and not _inspect(engine, debian.BASE):
            debian.bootstrap(engine)
        return _build(engine, settings, debian.BASE if from_debian else None).tag


def find_image(engine: Engine, settings: SandboxSettings) -> Image | None:
    return _find(engine, _tag(engine, settings))


def ensure_image(engine: Engine, settings: SandboxSettings) -> Image:
    if image := find_image(engine, settings):
        return image
    with _building(engine):
        return find_image(engine, settings) or _build(engine, settings, None)


def needed(packages: Sequence[str]) -> tuple[str, ...]:
    """The set in canonical form, or nothing if the image's own tools satisfy it."""
    pins = {pin.name: next(iter(pin.specifier)).version for pin in map(parse, _tools())}
    wanted, satisfied = set(), True
    for requirement in map(parse, packages):
        name = requirement.name = canonicalize_name(requirement.name)
        if name in _ALWAYS_OURS:
            continue
        if name in pins and not requirement.extras and pins[name] in requirement.specifier:
            if not requirement.specifier:
                continue
        else:
            satisfied = False
        wanted.add(str(requirement))
    return () if satisfied else tuple(sorted(wanted))


def ensure_layer(engine: Engine, base: Image, packages: Sequence[str]) -> Image:
    """The image with these packages, which come from `needed`."""
    tag = LAYERS + _digest(base.id, *packages)
    if image := _find(engine, tag):
        return image
    with _building(engine, tag), tempfile.TemporaryDirectory() as folder:
        if image := _find(engine, tag):
            return image
        target = Path(folder, "packages")
        target.mkdir()
        wheels.unpack(packages, target, base.python, base.platform)
        for name in _ALWAYS_OURS:  # pytest-cov brings its own coverage.
            for path in [*target.glob(name), *target.glob(f"{name}-*.dist-info")]:
                shutil.rmtree(path)
        shutil.copy(_SOURCES / "packages.Dockerfile", Path(folder, "Dockerfile"))
        return _docker_build(engine, Path(folder), tag, base.tag, {})


@functools.cache
def sources_hash() -> str:
    paths = [*_SOURCES.glob("*Dockerfile"), _SOURCES / "tools.txt", *_SOURCES.glob("runner/*.py")]
    return _digest(*(path.read_text("utf-8") for path in sorted(paths)))


def _tag(engine: Engine, settings: SandboxSettings) -> str:
    own = settings.image and (_inspect(engine, settings.image) or {}).get("Id", settings.image)
    return f"greensand:{_digest(sources_hash(), own or settings.python)}"


def _build(engine: Engine, settings: SandboxSettings, base: str | None) -> Image:
    base = base or _fetch_base(engine, settings)
    python, platform = _probe(engine, base)
    with tempfile.TemporaryDirectory() as folder:
        context = Path(folder)
        wheels.unpack(_tools(), context / "tools", python, platform)
        shutil.copy(_SOURCES / "Dockerfile", context)
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(_SOURCES / "runner", context / "runner", ignore=ignore)
        labels = {LABEL: sources_hash(), f"{LABEL}.python": python, f"{LABEL}.platform": platform}
        return _docker_build(engine, context, _tag(engine, settings), base, labels)


def _fetch_base(engine: Engine, settings: SandboxSettings) -> str:
    name = settings.image or f"python:{settings.python}-slim"
    if _inspect(engine, name):
        return name
    chose = settings.image or settings.python != SandboxSettings().python
    if not chose and _inspect(engine, debian.BASE):
        return debian.BASE  # Whoever built it had no registry.
    try:
        events = engine.api.pull(name, stream=True, decode=True)
        problem = next((event["error"] for event in events if "error" in event), None)
    except FAILURES as error:
        problem = reason(error)
    if problem:
        remedy = "Check the setting." if chose else "Run `greensand image build --from-debian`."
        raise SandboxError(f"The base image {name} could not be pulled: {problem}. {remedy}")
    return name


def _probe(engine: Engine, base: str) -> tuple[str, str]:
    """Ask the base image which wheels it can load."""
    api = engine.api
    with explained(f"run `python` in {base}"):
        container = api.create_container(
            base,
            entrypoint=["python", "-c", _PROBE],
            user="10001",
            labels={"greensand.run": "image-build"},
            use_config_proxy=False,
            host_config=api.create_host_config(
                network_mode="none",
                cap_drop=["ALL"],
                ulimits=engine.ulimits,
                log_config=LogConfig(type="json-file"),
            ),
        )["Id"]
        try:
            api.start(container)
            api.wait(container)
            said = api.logs(container).decode(errors="replace")
        finally:
            api.remove_container(container, force=True, v=True)
    match said.split():
        case [python, machine, libc] if python[:2] == "3." and int(python[2:]) >= 11:
            if libc == "musl":
                return python, f"{machine}-unknown-linux-musl"
            minor = min(int(libc.split(".")[1]), 40)  # The newest that uv has a name for.
            return python, f"{machine}-manylinux_2_{minor if minor >= 31 else 28}"
    raise SandboxError(f"{base} needs `python` 3.11 or newer. It answered: {said[-300:]}")


def _docker_build(
    engine: Engine, context: Path, tag: str, base: str, labels: dict[str, str]
) -> Image:
    with tempfile.TemporaryFile() as archive, explained(f"build {tag}"):
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for path in sorted(context.iterdir()):
                tar.add(path, path.name, filter=_readable_by_all)
        archive.seek(0)
        log = ""
        for event in engine.api.build(
            fileobj=archive,
            custom_context=True,
            tag=tag,
            buildargs={"BASE": base},
            labels=labels,
            network_mode="none",
            rm=True,
            forcerm=True,
            use_config_proxy=False,
            decode=True,
        ):
            log = (log + event.get("stream", ""))[-1000:]
            if "error" in event:
                raise SandboxError(f"The engine failed to build {tag}: {event['error']}\n{log}")
    if image := _find(engine, tag):
        return image
    raise SandboxError(f"The build of {tag} left no image. Run `greensand doctor`.\n{log}")


def _readable_by_all(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """Whatever the host's user and umask are."""
    entry.mode = 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mtime = int(entry.mtime)
    return entry


@contextlib.contextmanager
def _building(engine: Engine, what: str = "image") -> Iterator[None]:
    """Clients that start together build once. The lock saves work; nothing depends on it."""
    from filelock import FileLock

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, RuntimeError):
            folder = Path.home() / ".cache/greensand/locks"
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / _digest(engine.address, what)))
        yield


def _find(engine: Engine, tag: str) -> Image | None:
    if found := _inspect(engine, tag):
        labels = found["Config"]["Labels"]
        return Image(tag, found["Id"], labels[f"{LABEL}.python"], labels[f"{LABEL}.platform"])
    return None


def _inspect(engine: Engine, name: str) -> dict[str, Any] | None:
    with explained(f"look up {name}"):
        try:
            return dict(engine.api.inspect_image(name))  # type: ignore[no-untyped-call]
        except NotFound:
            return None


@functools.cache
def _tools() -> list[str]:
    lines = (_SOURCES / "tools.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
