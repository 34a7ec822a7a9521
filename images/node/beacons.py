"""Hears which counters a page in the browser has passed, and notes them as js/tracer.cjs does."""

import os
import re
import socket
import threading

from .paths import HITS, MARKS

PORT = 61_873
_ANSWER = b"HTTP/1.1 204 No Content\r\nCross-Origin-Resource-Policy: cross-origin\r\n"


def listen() -> None:
    server = socket.create_server(("127.0.0.1", PORT))

    def accept() -> None:
        while True:  # A browser opens connections ahead of need, so each gets a thread.
            threading.Thread(target=_hear, args=(server.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def _hear(connection: socket.socket) -> None:
    with connection, connection.makefile("rb") as request, open(HITS, "ab", 0) as hits:
        counters, moment = re.findall(rb"(\d+),", request.readline()), os.path.getsize(MARKS)
        hits.write(b"".join(b"%d %s\n" % (moment, counter) for counter in counters))
        while request.readline().strip():
            pass
        connection.sendall(_ANSWER + b"Connection: close\r\n\r\n")
