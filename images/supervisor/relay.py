"""An index on the container's loopback. Each request goes to the client over the stream."""

import itertools
import json
import os
import queue
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from . import wire
from .wire import Json

_PIECE = 4 * 2**20
_sending = threading.Lock()
_numbers = itertools.count()
_waiting: dict[int, "queue.SimpleQueue[tuple[Json, bytes]]"] = {}


def start(port: int = 0) -> str:
    """The relay's address. From now on the stream's input is the relay's."""
    server = ThreadingHTTPServer(("127.0.0.1", port), _Handler, bind_and_activate=False)
    server.request_queue_size = 128
    server.server_bind()
    server.server_activate()
    for work in (server.serve_forever, _hand_out_answers):
        threading.Thread(target=work, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self) -> None:
        answer = _ask(self.path, 0, 0)[0]
        self._begin(answer["status"], answer, answer["size"])

    def do_GET(self) -> None:
        part = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, end = (int(part[1]), int(part[2]) + 1) if part else (0, sys.maxsize)
        answer, data = _ask(self.path, start, min(_PIECE, end - start))
        end = min(end, answer["size"])
        if part and answer["status"] == 200:
            self._begin(206, answer, end - start, f"bytes {start}-{end - 1}/{answer['size']}")
        else:
            self._begin(answer["status"], answer, end)
        while data:
            self.wfile.write(data)
            start += len(data)
            data = _ask(self.path, start, min(_PIECE, end - start))[1] if start < end else b""

    def _begin(self, status: int, answer: Json, length: int, part: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", answer["type"])
        self.send_header("Content-Length", str(length))
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Cache-Control", "max-age=3600")
        if part:
            self.send_header("Content-Range", part)
        self.end_headers()

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


def _ask(path: str, start: int, length: int) -> tuple[Json, bytes]:
    number = next(_numbers)
    answers = _waiting[number] = queue.SimpleQueue()
    with _sending:
        wire.send({"get": path[:2_000], "number": number, "start": start, "length": max(length, 0)})
    return answers.get()


def _hand_out_answers() -> None:
    while line := sys.stdin.buffer.readline():
        answer = json.loads(line)
        data = sys.stdin.buffer.read(sum(answer["files"].values()))
        _waiting.pop(answer["number"]).put((answer, data))
    os._exit(0)
