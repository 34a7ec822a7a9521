"""Images that hold one set of packages. Each is made once."""

import asyncio
from collections.abc import Awaitable, Callable

from greensand.sandbox.engine import images
from greensand.sandbox.engine.connection import explained
from greensand.sandbox.engine.container import Container
from greensand.sandbox.engine.images import LAYERS, Image
from greensand.sandbox.engine.pool import persist
from greensand.sandbox.jobs import Jobs


async def layer(
    jobs: Jobs, base: Image, tag: str, install: Callable[[Container], Awaitable[None]]
) -> str:
    """The id of `base` after `install`. `tag` is a digest of all that the result depends on."""

    async def attempt() -> None:
        async with jobs.pool.lease(base.id, ["install"], writable=True) as container:
            await install(container)
            with explained(f"save {LAYERS}{tag}"):
                await asyncio.to_thread(container.commit, LAYERS.rstrip(":"), tag)

    async with jobs.turns[tag]:
        while tag not in jobs.layers:
            if found := await asyncio.to_thread(images.find, jobs.engine, LAYERS + tag):
                jobs.layers[tag] = found.id
            else:
                await persist(attempt)
    return jobs.layers[tag]
