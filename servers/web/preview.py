"""Carries a preview's requests to the app in its sandbox, and puts a policy on each response."""

import re
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import httpx
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from greensand.servers.web.site import Site

SANDBOX = "allow-scripts allow-forms allow-same-origin allow-modals allow-downloads"
_OF_ONE_HOP = {"connection", "keep-alive", "transfer-encoding", "upgrade", "te", "trailer", "date"}
# These would keep the app out of its frame, or have the browser call another host.
_NOT_THE_APPS = re.compile(
    r"content-security-policy.*|x-frame-options|report.*|nel|alt-svc|link|access-control-.*"
    r"|speculation-rules|x-dns-prefetch-control"
)
_OWN_ADDRESS = re.compile(r"^https?://(127\.0\.0\.1|localhost|0\.0\.0\.0)(:\d+)?(/+|$)")


@dataclass(frozen=True)
class PreviewProxy:
    site: Site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        async with httpx.AsyncHTTPTransport(verify=False) as transport:  # It never speaks TLS.
            try:
                response = await self._forward(request, transport)
            except (httpx.HTTPError, httpx.InvalidURL, ClientDisconnect):
                response = self._absent("It gave no answer. The console shows what it printed.")
            response.headers.update(self._policy)
            await response(scope, receive, send)

    async def _forward(self, request: Request, transport: httpx.AsyncHTTPTransport) -> Response:
        console = self.site.consoles.at(request.headers["host"].rpartition(":")[0])
        if not console or not console.is_serving:
            return self._absent("Start it again from the project's page.")
        path, query = request.scope["raw_path"], request.scope["query_string"]
        url = httpx.URL(
            scheme="http",
            host="127.0.0.1",
            port=console.port,
            raw_path=path + (query and b"?" + query),
        )
        headers = [pair for pair in request.headers.raw if pair[0].decode() not in _OF_ONE_HOP]
        asked = httpx.Request(request.method, url, headers=headers, content=await request.body())
        answer = await transport.handle_async_request(asked)

        async def body() -> AsyncIterator[bytes]:
            with suppress(httpx.HTTPError):  # The app was stopped.
                async for piece in answer.aiter_raw():
                    yield piece

        response = StreamingResponse(body(), answer.status_code)
        response.raw_headers = list(for_the_browser(answer.headers.raw))
        return response

    def _absent(self, why: str) -> Response:
        return HTMLResponse(self.site.notice("The app is not running", why), 502)

    @property
    def _policy(self) -> dict[str, str]:
        return {
            # No worker from a file: a service worker could make pages that have no policy.
            "content-security-policy": (
                "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; worker-src blob:; "
                f"form-action 'self'; frame-ancestors 'self' {' '.join(self.site.origins)}; "
                f"sandbox {SANDBOX}"
            ),
            "x-dns-prefetch-control": "off",
        }


def for_the_browser(headers: Iterable[tuple[bytes, bytes]]) -> Iterator[tuple[bytes, bytes]]:
    for raw_name, raw_value in headers:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
        if name == "location":
            value = _OWN_ADDRESS.sub("/", value)
        elif name == "set-cookie":  # In a frame of another site, only such a cookie is kept.
            value = re.sub(r"(?i);\s*(samesite|domain)\s*=[^;]*", "", value)
            value += "; SameSite=None; Secure; Partitioned"
        if name not in _OF_ONE_HOP and not _NOT_THE_APPS.fullmatch(name):
            yield name.encode("latin-1"), value.encode("latin-1")
