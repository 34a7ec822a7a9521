"""The user's npm registry, as a container sees it: packages' documents, and their archives.

Addresses and credentials stay on the host. No archive is opened here.
"""

import base64
import collections
import contextlib
import json
import os
import re
import threading
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import requests

from greensand.images.node.paths import RELAY
from greensand.sandbox import downloads
from greensand.sandbox.errors import SandboxError
from greensand.sandbox.relay import Document
from greensand.sandbox.toolchains.node.packages import NAME

_PUBLIC = "https://registry.npmjs.org"
_PATH = re.compile(rf"/({NAME})(?:/-/([\w+-][\w.+-]{{0,250}}\.tgz))?", re.ASCII)
# What installers read of a release. The rest is most of a document's size.
_OF_A_RELEASE = re.compile(
    r"name|version|\w*[dD]ependencies\w*|bin|directories|engines|os|cpu|libc|deprecated|license"
    r"|scripts|hasInstallScript|_hasShrinkwrap"
)


def configuration() -> dict[str, str]:
    """The user's own .npmrc, under the variables, as npm reads them."""
    variables = {
        name[11:].lower(): value
        for name, value in os.environ.items()
        if name.lower().startswith("npm_config_") and value
    }
    text = ""
    with contextlib.suppress(OSError, RuntimeError):
        path = Path(variables.get("userconfig", "~/.npmrc")).expanduser()
        text = path.read_text("utf-8-sig", errors="replace")
    text = re.sub(r"\$\{(\w+)\??\}", lambda name: os.environ.get(name[1], ""), text)
    found = re.findall(r"^[ \t]*([^\s;#=]+)[ \t]*=[ \t]*[\"']?([^\s\"']*)", text, re.MULTILINE)
    return dict(found) | variables


def addresses() -> list[str]:
    return sorted(f"{k}={v}" for k, v in configuration().items() if k.endswith("registry"))


class NpmRegistry:
    def __init__(self) -> None:
        self._settings = configuration()
        self._pages: dict[str, bytes] = {}
        self._turns = collections.defaultdict[str, threading.Lock](threading.Lock)
        self._session = downloads.session(self._settings.get("fetch_retries"))
        self._session.verify = self._settings.get("cafile") or self._session.verify

    def close(self) -> None:
        self._session.close()

    def get(self, path: str) -> Document | None:
        if not (match := _PATH.fullmatch(unquote(path))):
            return None
        name, file = match.groups()
        try:
            if file:
                with self._turns[f"{name}/-/{file}"]:
                    return self._archive(name, file)
            with self._turns[name]:
                if name not in self._pages and (found := self._document(name)):
                    self._pages[name] = _page(name, found)
            return Document(self._pages[name], "application/json") if name in self._pages else None
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise SandboxError(
                f"{name} could not be fetched. Check the network, and the registry and its token "
                f"in ~/.npmrc. The cause: {downloads.cause(error)}"
            ) from None

    def _address(self, name: str) -> str:
        scoped = self._settings.get(f"{name.partition('/')[0]}:registry")
        return (scoped or self._settings.get("registry") or _PUBLIC).rstrip("/")

    def _document(self, name: str) -> dict[str, Any] | None:
        url = f"{self._address(name)}/{name.replace('/', '%2f')}"
        response = self._session.get(url, headers=self._login(url), timeout=downloads.SECONDS)
        if response.status_code == 404:
            return None
        response.raise_for_status()
        return dict(json.loads(response.content))

    def _archive(self, name: str, file: str) -> Document | None:
        """Most registries keep it at the usual path, which saves asking for the document."""
        found = self._download(f"{self._address(name)}/{name}/-/{file}")
        releases = {} if found else (self._document(name) or {}).get("versions", {})
        for version, release in releases.items():
            if file == archive_name(name, version):
                found = self._download(release["dist"]["tarball"])
        return Document(found) if found else None

    def _download(self, url: str) -> Path | None:
        try:
            return downloads.file(self._session, url, headers=self._login(url))
        except requests.HTTPError as error:
            if error.response is not None and error.response.status_code == 404:
                return None
            raise

    def _login(self, url: str) -> dict[str, str]:
        """Credentials go only to the address that they are set for."""
        place, get = url.partition(":")[2], self._settings.get
        while len(place := place.rpartition("/")[0]) > len("//"):
            for key in (f"{place}/:", f"{place}:"):
                if token := get(f"{key}_authToken"):
                    return {"Authorization": f"Bearer {token}"}
                if user := get(f"{key}username"):
                    pair = f"{user}:".encode() + base64.b64decode(get(f"{key}_password", ""))
                    return {"Authorization": f"Basic {base64.b64encode(pair).decode()}"}
                if basic := get(f"{key}_auth"):
                    return {"Authorization": f"Basic {basic}"}
        return {}


def archive_name(name: str, version: str) -> str:
    return f"{name.rpartition('/')[2]}-{version}.tgz"


def _page(name: str, document: dict[str, Any]) -> bytes:
    versions = {}
    for version, release in document.get("versions", {}).items():
        dist = {key: it for key, it in release["dist"].items() if key in ("integrity", "shasum")}
        dist["tarball"] = f"{RELAY}/{name}/-/{archive_name(name, version)}"
        kept = {key: it for key, it in release.items() if _OF_A_RELEASE.fullmatch(key)}
        versions[version] = kept | {"dist": dist}
    page = {key: document[key] for key in ("dist-tags", "time") if key in document}
    return json.dumps(page | {"name": name, "versions": versions}).encode()
