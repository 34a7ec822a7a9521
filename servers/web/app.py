"""The routes, and the server that listens for them."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from greensand.orchestrator import Root
from greensand.orchestrator.reports.page import TEMPLATES
from greensand.orchestrator.runtime.errors import InvalidInput
from greensand.servers.web import actions, pages, starting
from greensand.servers.web.endpoints import action, page, plain
from greensand.servers.web.guard import Guard
from greensand.servers.web.preview import PreviewProxy
from greensand.servers.web.site import Site
from greensand.servers.web.uploads import MOST_BYTES


def serve(folder: Path, port: int, announce: Callable[[str], object]) -> None:
    """Serve until a signal comes. Port 0 is any that is free."""
    with suppress(OSError):  # Root says what is wrong with it.
        folder.mkdir()
    root = Root(folder)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise InvalidInput(
            f"Cannot listen on port {port}: {reason}. Give --port another."
        ) from None
    site = Site(root, listener.getsockname()[1])
    config = uvicorn.Config(
        application(site),
        ws="none",
        log_config=None,
        access_log=False,  # Each address holds the token.
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    site.is_closing = lambda: server.should_exit
    with listener:
        announce(f"http://127.0.0.1:{site.port}{site.url()}")
        server.run([listener])


def application(site: Site) -> ASGIApp:
    routes: list[BaseRoute] = [
        Route("/", page(site, pages.home)),
        Route("/new/{form}", page(site, pages.home)),
        Route("/new/{form}/start", action(site, starting.start), methods=["POST"]),
        Route("/new/{form}/estimate", action(site, starting.estimate), methods=["POST"]),
        Route("/recheck", action(site, starting.recheck), methods=["POST"]),
        Route("/run/report", plain(site, pages.report)),
        Route("/run/findings", plain(site, pages.findings)),
        Route("/run/download", plain(site, pages.download)),
        *(Route(f"/run/{name}", page(site, tab)) for name, tab in pages.TABS.items()),
        *(
            Route(f"/run/{name}", action(site, act), methods=["POST"])
            for name, act in actions.ACTIONS.items()
        ),
        Route("/static/report.css", lambda request: FileResponse(TEMPLATES / "report.css")),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]

    def missing(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        return site.problem("There is no such page. Start from your runs.", error.status_code)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        checking = asyncio.create_task(site.readiness.check())
        yield
        await site.consoles.close_all()
        checking.cancel()

    own = Starlette(
        routes=[Mount(f"/{site.token}", routes=routes, max_body_size=MOST_BYTES + 2**21)],
        exception_handlers={404: missing, 405: missing},
        lifespan=lifespan,
    )
    return Guard(site, own, PreviewProxy(site))
