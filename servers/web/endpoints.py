"""The three kinds of endpoint: a live page, an action, and a plain response."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    RedirectResponse,
    Response,
    StreamingResponse,
)

from greensand.orchestrator.runtime.secrets import redact
from greensand.orchestrator.workflows.base import EXPECTED
from greensand.servers.web.site import Site
from greensand.servers.web.uploads import MOST_FILES, TOO_MUCH, Posted

Endpoint = Callable[[Request], Awaitable[Response]]
Query = Mapping[str, str]
_REFUSALS: tuple[type[Exception], ...] = (*EXPECTED, OSError)


@dataclass(frozen=True)
class View:
    template: str
    stamp: object
    """All that the page depends on. It is rendered again when this changes."""
    values: Callable[[], Mapping[str, object]]
    pulse: float = 0.3
    """Seconds between looks."""


@dataclass(frozen=True)
class Elsewhere:
    url: str


def page(site: Site, look: Callable[[Site, Query], View | Elsewhere]) -> Endpoint:
    """To an EventSource, the same address sends the page again whenever it has changed."""

    def render(view: View) -> str:
        return site.render(view.template, **view.values())

    def whole(site: Site, query: Query) -> Response:
        view = look(site, query)
        return HTMLResponse(render(view)) if isinstance(view, View) else RedirectResponse(view.url)

    async def changes(query: Query) -> AsyncIterator[str]:
        seen, pulse = object(), 1.0
        yield "retry: 1000\n\n"
        while not site.is_closing():
            with suppress(*_REFUSALS):  # A run is unreadable while it moves.
                view = await asyncio.to_thread(look, site, query)
                if isinstance(view, Elsewhere):
                    yield f"data: {json.dumps({'go': view.url})}\n\n"
                elif view.stamp != seen:
                    html = await asyncio.to_thread(render, view)
                    seen, pulse = view.stamp, view.pulse
                    yield f"data: {json.dumps({'html': html})}\n\n"
            await asyncio.sleep(pulse)

    async def endpoint(request: Request) -> Response:
        if request.headers.get("accept") == "text/event-stream":
            return StreamingResponse(changes(_query(request)), media_type="text/event-stream")
        return await plain(site, whole)(request)

    return endpoint


def plain(site: Site, respond: Callable[[Site, Query], Response]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        try:
            return await asyncio.to_thread(respond, site, _query(request))
        except _REFUSALS as error:
            return site.problem(_explained(error), 404)

    return endpoint


def action(site: Site, act: Callable[[Site, Query, Posted], Awaitable[Query | None]]) -> Endpoint:
    """It answers with `go`, `html`, `error` or nothing. After an error the form stays filled in."""

    async def endpoint(request: Request) -> Response:
        try:
            async with request.form(max_files=MOST_FILES) as form:
                posted = await Posted.of(form)
            return JSONResponse(await act(site, _query(request), posted) or {})
        except _REFUSALS as error:
            return JSONResponse({"error": _explained(error)}, 400)
        except (HTTPException, ClientDisconnect):
            return JSONResponse({"error": TOO_MUCH}, 413)

    return endpoint


def _query(request: Request) -> Query:
    return {**request.query_params, **request.path_params}


def _explained(error: Exception) -> str:
    if isinstance(error, OSError):
        return redact(f"Cannot use {error.filename}: {error.strerror}. Check that path.")
    return redact(str(error))
