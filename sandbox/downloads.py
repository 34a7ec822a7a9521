"""Fetches files into the host's cache. None of them is opened here."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from greensand.sandbox import cache
from greensand.sandbox.engine.images import digest

SECONDS = 120


def session(retries: str | None = None) -> requests.Session:
    made, retry = requests.Session(), Retry(int(retries or 3), backoff_factor=0.5)
    retry.status_forcelist = (429, 500, 502, 503, 504)
    for scheme in ("http://", "https://"):
        made.mount(scheme, HTTPAdapter(max_retries=retry))
    made.verify = os.environ.get("SSL_CERT_FILE") or True
    return made


def file(
    client: requests.Session,
    url: str,
    sha256: str | None = None,
    *,
    headers: Mapping[str, str] | None = None,
    auth: tuple[str, str] | None = None,
) -> Path:
    """For files that never change. It raises OSError, or ValueError for a wrong hash."""
    path = cache.folder() / f"file-{digest(sha256 or url)}"
    if path.exists():
        return path
    found, headers = hashlib.sha256(), {"Accept-Encoding": "identity", **(headers or {})}
    with (
        client.get(url, headers=headers, auth=auth, stream=True, timeout=SECONDS) as reply,
        cache.writing(path) as to,
    ):
        reply.raise_for_status()
        for piece in reply.iter_content(2**20):
            found.update(piece)
            to.write(piece)
        if sha256 not in (None, found.hexdigest()):
            raise ValueError(f"{url.rpartition('/')[2]} does not match the index's hash")
    return path


def cause(error: Exception) -> str:
    """Its text, less the credentials that an address may hold."""
    return re.sub(r"//[^/@\s]*@", "//", str(error))[:500]
