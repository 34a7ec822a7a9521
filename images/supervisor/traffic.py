"""What a project gave while its tests ran: HTTP responses, and documents that tests saved.

While the log exists, every process of the tests appends JSON lines to it:

    ["test", name]                  this test begins
    ["request", id, method, target]
    ["sent", id, base64]            the next bytes of the response, as HTTP/1 would carry them
    ["end", id]                     the response is whole
"""

import base64
import contextlib
import http.client
import io
import json
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from .paths import PROJECT, SCRATCH, STATE, TRAFFIC
from .project import ProjectCopy, read
from .wire import Json

_LARGEST, _TOTAL = 2 * 2**20, 32 * 2**20
_SAVED = re.compile(r"follows-(.+)\.json$")


@dataclass
class _Call:
    test: str
    method: str
    target: str
    sent: bytearray = field(default_factory=bytearray)
    ended: bool = False

    def makefile(self, *_: object) -> io.BytesIO:
        """Lets http.client take it for a socket."""
        return io.BytesIO(self.sent)


def start() -> None:
    os.close(os.open(TRAFFIC, os.O_CREAT | os.O_TRUNC, 0o600))


def take(project: ProjectCopy) -> Json:
    """Each different response and document, once. It ends the log."""
    found: Json = {"responses": {}, "documents": {}}
    room, left_out = _TOTAL, 0
    for kind, items in (("responses", _responses()), ("documents", _documents(project))):
        for item in items:
            if (key := json.dumps(item)) in found[kind]:
                continue
            if len(key) > room:
                left_out += 1
            else:
                found[kind][key], room = item, room - len(key)
    with contextlib.suppress(OSError):
        os.unlink(TRAFFIC)
    return {kind: list(items.values()) for kind, items in found.items()} | {"left_out": left_out}


def _calls() -> list[_Call]:
    calls: dict[str, _Call] = {}
    test = ""
    for line in (read(TRAFFIC, 2**28) or b"").splitlines():
        with contextlib.suppress(ValueError):  # A killed process leaves half a line.
            match json.loads(line):
                case ["test", str(name)]:
                    test = name
                case ["request", str(id), str(method), str(target)]:
                    calls[id] = _Call(test, method, target)
                case ["sent", str(id), str(data)] if id in calls:
                    calls[id].sent += base64.b64decode(data)
                case ["end", str(id)] if id in calls:
                    calls[id].ended = True
    return list(calls.values())


def _responses() -> Iterator[Json]:
    for call in _calls():
        source: Any = call
        response = http.client.HTTPResponse(source, method=call.method)
        try:
            response.begin()
            target = urlsplit(call.target)
        except (http.client.HTTPException, ValueError):
            continue
        headers = {name.lower(): value for name, value in response.getheaders()}
        yield {
            "test": call.test,
            "method": call.method,
            "path": unquote(target.path),
            "query": target.query[:200],
            "status": response.status,
            "headers": headers,
            "body": _body(response, call.ended)
            if "json" in headers.get("content-type", "")
            else "",
        }


def _body(response: http.client.HTTPResponse, ended: bool) -> str | None:
    if response.length is None and not response.chunked and not ended:
        return None
    try:
        data = response.read()
        if response.getheader("content-encoding", "identity") != "identity":
            data = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(data, _LARGEST + 1)
    except (http.client.HTTPException, zlib.error, OverflowError, MemoryError):
        return None
    return data.decode(errors="replace") if len(data) <= _LARGEST else None


def _documents(project: ProjectCopy) -> Iterator[Json]:
    for folder, folders, names in os.walk(SCRATCH):
        folders[:] = sorted(name for name in folders if f"{folder}/{name}" != STATE)
        for name in sorted(names):
            path = f"{folder}/{name}".removeprefix(f"{PROJECT}/")
            saved = path not in project.files and _SAVED.search(name)
            if saved and (data := read(f"{folder}/{name}", _LARGEST)) is not None:
                text = data.decode("utf-8-sig", errors="replace")
                yield {"path": path, "schema_name": saved[1], "text": text}
