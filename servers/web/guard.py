"""Lets in only the person who has the printed address.

The token is in the path, since a browser would send a cookie to each other port of this host.
"""

from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from greensand.servers.web.site import Site

_STALE = (
    "Open the address that `greensand serve` printed, with all that follows the port. It is a new "
    "one each time that greensand starts. Your runs are all still there."
)


@dataclass(frozen=True)
class Guard:
    site: Site
    pages: ASGIApp
    previews: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._policy)
            await send(message)

        if scope["type"] == "lifespan":
            await self.pages(scope, receive, send)
        elif Headers(scope=scope).get("host", "").endswith(f".localhost:{self.site.port}"):
            await self.previews(scope, receive, send)
        elif why := self._objection(scope):
            refusal = HTMLResponse(self.site.notice("This address does not work", why), 403)
            await refusal(scope, receive, send_with_policy)
        else:
            await self.pages(scope, receive, send_with_policy)

    def _objection(self, scope: Scope) -> str:
        headers = Headers(scope=scope)
        own = f"http://{headers.get('host')}"
        token = scope["path"].removeprefix("/").partition("/")[0]
        if own not in self.site.origins:
            return "greensand answers only as 127.0.0.1 or localhost, at its own port."
        if not compare_digest(token.encode(errors="replace"), self.site.token.encode()):
            return _STALE
        if headers.get("origin", own if scope["method"] in ("GET", "HEAD") else "") != own:
            return "greensand takes requests only from its own page."
        return ""

    @property
    def _policy(self) -> dict[str, str]:
        return {
            # frame-src also keeps a preview from leaving for another host.
            "content-security-policy": (
                "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
                "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
                f"frame-src http://*.localhost:{self.site.port}; frame-ancestors 'none'"
            ),
            "referrer-policy": "same-origin",
            "cross-origin-opener-policy": "same-origin",
            "cross-origin-resource-policy": "same-origin",
            "x-content-type-options": "nosniff",
            "cache-control": "no-store",
        }
