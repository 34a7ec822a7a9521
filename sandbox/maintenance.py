"""What `greensand doctor` and `greensand clean` do about the engine."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from docker.errors import APIError

from greensand.sandbox import cache, image, toolchains
from greensand.sandbox.client import Sandbox
from greensand.sandbox.engine import leftovers
from greensand.sandbox.engine.connection import Engine, connect, explained
from greensand.sandbox.engine.images import LABEL, LAYERS
from greensand.sandbox.errors import SandboxError
from greensand.sandbox.settings import SandboxSettings

_SETTLING_SECONDS = 600  # A younger image that has no tag may be a live build's.


class EngineHealth(NamedTuple):
    name: str
    ok: bool
    detail: str
    remedy: str = ""


class Cleaned(NamedTuple):
    containers: int
    images: int
    spared: int
    """Containers of runs that are alive."""


def diagnose(settings: SandboxSettings | None = None) -> list[EngineHealth]:
    """Look at the engine and the image, and try one check. Nothing is built or changed."""
    settings = settings or SandboxSettings()
    try:
        engine = connect(settings)
    except SandboxError as error:
        return [_failed("engine", error)]
    with contextlib.closing(engine.api):
        version = engine.info.get("ServerVersion", "unknown")
        findings = [
            EngineHealth("engine", True, f"version {version} at {engine.address}"),
            _limits(engine),
        ]
        try:
            found = image.find_image(engine, settings)
        except SandboxError as error:
            return [*findings, _failed("image", error)]
    if found is None:
        remedy = "Run `greensand image build`. Add --from-debian if no registry can be reached."
        return [*findings, EngineHealth("image", False, "It is not built yet.", remedy)]
    findings.append(
        EngineHealth("image", True, f"{found.tag}, {toolchains.choose().version(found)}")
    )
    with ThreadPoolExecutor(1) as thread:  # The caller may be in an event loop of its own.
        return [*findings, thread.submit(asyncio.run, _trial(settings)).result()]


def clean(settings: SandboxSettings | None = None, *, packages: bool = False) -> Cleaned:
    """Remove stopped containers and other versions' images, and with `packages` cached layers.

    A running container always has a live client, as it ends when its stream closes.
    """
    engine = connect(settings or SandboxSettings())
    with contextlib.closing(engine.api) as api, explained("remove leftovers"):
        swept, containers = leftovers.sweep(engine), leftovers.ours(engine)
        dead = [found for found in containers if found["State"] in ("exited", "dead", "stopped")]
        for container in dead:
            leftovers.remove(engine, container["Id"])
        live = [container for container in containers if container not in dead]
        in_use = {container["Labels"].get(LABEL) for container in live}
        images = sorted(api.images(filters={"label": LABEL}), key=lambda i: -i["Created"])
        removed = 0
        for found in images:  # Newest first: a layer goes before the image that it rests on.
            names = _unwanted(engine, found, packages)
            if names and found["Labels"][LABEL] not in in_use:
                with contextlib.suppress(APIError):  # Something of the user's rests on it.
                    for name in names:
                        api.remove_image(name)
                    removed += 1
        if packages:
            cache.clear()
        return Cleaned(swept + len(dead), removed, len(live))


def _unwanted(engine: Engine, found: dict[str, Any], packages: bool) -> list[str]:
    """The names under which to remove an image. One that the user has tagged is theirs."""
    tags = [tag for tag in found.get("RepoTags") or () if tag != "<none>:<none>"]
    if not tags:
        return [found["Id"]] if engine.age(found) > _SETTLING_SECONDS else []
    short = [tag.rpartition("/")[2] for tag in tags]
    current = [image.sources_hash(kind.name) for kind in toolchains.kinds()]
    outdated = found["Labels"][LABEL] not in current
    kinds = ("greensand:", LAYERS) if outdated else (LAYERS,) if packages else ()
    return tags if all(name.startswith(kinds) for name in short) else []


def _limits(engine: Engine) -> EngineHealth:
    if not engine.warnings:
        return EngineHealth(
            "limits", True, "memory, processes, CPU and system calls are restricted"
        )
    remedy = "Use cgroup v2, with its controllers delegated if the engine is rootless, and seccomp."
    return EngineHealth("limits", False, " ".join(engine.warnings), remedy)


async def _trial(settings: SandboxSettings) -> EngineHealth:
    try:
        async with Sandbox(settings, run_id="doctor") as sandbox:
            report = await sandbox.check(toolchains.choose().trial)
    except SandboxError as error:
        return EngineHealth(
            "trial", False, str(error), "Look at the engine's log and the settings."
        )
    if report.counts.passed == 1:
        return EngineHealth(
            "trial", True, f"a test ran in a new container in {report.seconds:.2f} s"
        )
    detail = report.incomplete or report.output[-500:]
    return EngineHealth("trial", False, detail, "Rebuild the image with `greensand image build`.")


def _failed(name: str, error: SandboxError) -> EngineHealth:
    """Our errors end in a sentence that says what to do."""
    detail, _, remedy = str(error).rpartition(". ")
    return (
        EngineHealth(name, False, f"{detail}.", remedy)
        if detail
        else EngineHealth(name, False, remedy)
    )
