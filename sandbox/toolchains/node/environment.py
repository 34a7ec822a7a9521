"""Puts together what a Node project's jobs run in: system packages, and a layer."""

import contextlib
import functools
import json
from collections.abc import Mapping

from greensand.images.node.layout import MANIFEST
from greensand.sandbox import cache, services
from greensand.sandbox.errors import PackageError, ProjectError
from greensand.sandbox.files import Modes
from greensand.sandbox.jobs import Jobs
from greensand.sandbox.options import CheckOptions
from greensand.sandbox.toolchains import Environment, Toolchain, wishes
from greensand.sandbox.toolchains.node import advice, image, installs, manifests
from greensand.sandbox.toolchains.node.packages import SOURCES, TOOLS, parse

_COMPILERS = ("g++", "make")


async def prepare(
    toolchain: Toolchain,
    jobs: Jobs,
    files: Mapping[str, bytes],
    options: CheckOptions,
    modes: Modes,
) -> Environment:
    table = {}
    with contextlib.suppress(ProjectError):  # It is reported where its packages count.
        table = manifests.read(files).get("greensand", {})
    where = f"`greensand` in {MANIFEST}"
    options, warnings = wishes.apply(table, where, jobs.settings, options)
    major = options.oldest.partition(".")[0]
    if major.isdecimal() and int(major) > image.MAJOR:
        raise PackageError(
            f"The project needs Node {options.oldest}, and the sandbox has {image.MAJOR}. "
            f"Ask for {image.MAJOR} or older."
        )
    system = [*services.packages(options.services), *options.system_packages]
    base = await jobs.base(toolchain, system)
    tag = base.id
    if wanted := _to_install(files, options):
        what = "The project's dependencies"
        what = what if options.declared else ", ".join(options.packages or ()) or what
        compiles = cache.folder() / f"compiles-{installs.key(base, wanted)}"
        try:
            if compiles.exists():
                raise installs.NeedsCompiler
            tag = await installs.layer(jobs, base, wanted, what)
        except installs.NeedsCompiler:
            compiles.touch()
            base = await jobs.base(toolchain, [*system, *_COMPILERS])
            tag = await installs.layer(jobs, base, wanted, what)
    job = {"options": options.model_dump(), "modes": modes}
    return Environment(tag, job, warnings, functools.partial(advice.advise, options=options))


def _to_install(files: Mapping[str, bytes], options: CheckOptions) -> dict[str, bytes]:
    """The manifests and locks of the layer. There are none if the image's tools will do."""
    named = {
        name: wanted or TOOLS.get(name, "*") for name, wanted in map(parse, options.packages or ())
    }
    if options.packages is None or options.declared:
        found = manifests.for_install(files, named)
        wanted = manifests.declared(manifests.read(found))
        members = [path for path in found if path.endswith(f"/{MANIFEST}")]
        if members or not wanted.items() <= TOOLS.items():
            return found
    elif not named.items() <= TOOLS.items():
        manifest = json.dumps({"devDependencies": TOOLS | named}, sort_keys=True)
        lock = (SOURCES / "package-lock.json").read_bytes()
        return {MANIFEST: manifest.encode(), "seed.json": lock}
    return {}
