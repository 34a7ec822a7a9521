"""The user's package index, as a container sees it: pages of packages, and the files they list.

Addresses and credentials stay on the host. No file is opened here but to be passed on.
"""

import collections
import json
import os
import re
import threading
from collections.abc import Collection, Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit
from urllib.request import url2pathname

import requests

from greensand.sandbox import downloads
from greensand.sandbox.errors import SandboxError
from greensand.sandbox.relay import Document

_JSON = "application/vnd.pypi.simple.v1+json"
_NAME = r"[a-z0-9](?:[a-z0-9-]{0,98}[a-z0-9])?"
_PATH = re.compile(rf"/simple/({_NAME})/(?:([\w.+!%-]{{1,250}}?)(\.metadata)?)?", re.ASCII)
_PASSED_ON = ("hashes", "requires-python", "yanked", "core-metadata", "upload-time")
_Listing = dict[str, dict[str, Any]]


def addresses() -> list[str]:
    """As uv reads them. The first that has a package is the only one asked for it."""
    get = os.environ.get
    default = get("UV_DEFAULT_INDEX") or get("UV_INDEX_URL") or "https://pypi.org/simple"
    extra = f"{get('UV_INDEX', '')} {get('UV_EXTRA_INDEX_URL', '')}".split()
    return [*map(_address, [*extra, default])]


class Index:
    def __init__(self, only: Collection[str] | None = None) -> None:
        self.refused: set[str] = set()
        """Packages that were asked for, and are not among `only`."""
        self._only, self._addresses = only, addresses()
        self._listings: dict[str, _Listing] = {}
        self._turns = collections.defaultdict[str, threading.Lock](threading.Lock)
        self._session = downloads.session(os.environ.get("UV_HTTP_RETRIES"))

    def close(self) -> None:
        self._session.close()

    def get(self, path: str) -> Document | None:
        if not (match := _PATH.fullmatch(path)):
            return None
        name, file, suffix = match.groups("")
        if self._only is not None and name not in self._only:
            self.refused.add(name)
            return None
        try:
            with self._turns[name]:
                if name not in self._listings:
                    self._listings[name] = self._list(name)
            if not (listing := self._listings[name]):
                return None
            if not file:
                return Document(_page(name, listing), _JSON)
            with self._turns[path]:
                entry = listing.get(unquote(file))
                return Document(self._download(entry, suffix)) if entry else None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SandboxError(
                f"{name} could not be fetched. Check the network, or set UV_DEFAULT_INDEX to your "
                f"mirror. The cause: {downloads.cause(error)}"
            ) from None

    def _list(self, name: str) -> _Listing:
        for index in self._addresses:
            url = f"{index}/{name}/"
            if url.startswith("file:"):
                page = _local(url) / "index.html"
                entries = _Links(page.read_text("utf-8")).found if page.exists() else []
            else:
                response = self._ask(url, {"Accept": f"{_JSON}, text/html;q=0.1"})
                if response.status_code == 404:
                    continue
                response.raise_for_status()
                is_json = "json" in response.headers.get("Content-Type", "")
                entries = response.json()["files"] if is_json else _Links(response.text).found
                url = response.url
            listed = [entry | {"url": urljoin(url, entry["url"])} for entry in entries]
            schemes = ("http:", "https:", *["file:"] * index.startswith("file:"))
            if found := {e["filename"]: e for e in listed if e["url"].startswith(schemes)}:
                return found
        return {}

    def _download(self, entry: dict[str, Any], suffix: str) -> Path:
        url = urldefrag(entry["url"]).url + suffix
        if url.startswith("file:"):
            return _local(url)
        expected = None if suffix else entry.get("hashes", {}).get("sha256")
        return downloads.file(self._session, url, expected, auth=next(self._logins(url), None))

    def _ask(self, url: str, headers: dict[str, str]) -> requests.Response:
        return self._session.get(
            url, headers=headers, auth=next(self._logins(url), None), stream=True, timeout=120
        )

    def _logins(self, url: str) -> Iterator[tuple[str, str]]:
        """An index's files are often listed without the credentials that they need."""
        wanted = urlsplit(url)
        for index in map(urlsplit, self._addresses):
            same = all(
                getattr(index, p) == getattr(wanted, p) for p in ("scheme", "hostname", "port")
            )
            if same and index.username is not None:
                yield unquote(index.username), unquote(index.password or "")


class _Links(HTMLParser):
    """A page in the older form, read into the entries of the newer one."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.found: list[dict[str, Any]] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if tag == "a" and (link := given.get("href")):
            url, fragment = urldefrag(link)
            kind, _, value = fragment.partition("=")
            entry = {
                "filename": unquote(urlsplit(url).path.rpartition("/")[2]),
                "url": url,
                "hashes": {kind: value} if value else {},
                "requires-python": given.get("data-requires-python"),
                "yanked": "data-yanked" in given,
                "core-metadata": "data-core-metadata" in given,
            }
            self.found.append(entry)


def _page(name: str, listing: _Listing) -> bytes:
    files = [
        {"filename": file, "url": quote(file), "hashes": {}}
        | {key: entry[key] for key in _PASSED_ON if key in entry}
        for file, entry in listing.items()
    ]
    return json.dumps({"meta": {"api-version": "1.0"}, "name": name, "files": files}).encode()


def _address(given: str) -> str:
    """`name=URL` takes its credentials from variables with that name."""
    name, url = match.groups() if (match := re.fullmatch(r"([\w.-]+)=(.+)", given)) else ("", given)
    prefix = f"UV_INDEX_{re.sub(r'[.-]', '_', name).upper()}_"
    user, password = (quote(os.environ.get(prefix + p, ""), "") for p in ("USERNAME", "PASSWORD"))
    if user or password:
        url = url.replace("://", f"://{user}:{password}@", 1)
    return url.rstrip("/") if "://" in url else Path(url).absolute().as_uri()


def _local(url: str) -> Path:
    return Path(url2pathname(urlsplit(url).path))
