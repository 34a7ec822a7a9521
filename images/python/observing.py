"""Logs the HTTP responses that a process gives, for `supervisor.traffic`.

It watches the serving side, so any client will do and what the project only calls stays out.
There are two places: an ASGI or WSGI app, known by its parameters, and an accepted socket.
"""

import binascii
import functools
import itertools
import os
import re
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from json import dumps
from types import FunctionType, ModuleType
from typing import Any
from urllib.parse import quote

from ..supervisor.paths import PROJECT, TRAFFIC

_WATCHED = "<greensand>"  # The outermost layer of an app has the last word.
_LARGEST, _HEAD = 2 * 2**20, 2**14
_REQUEST = re.compile(rb"([A-Z]+) (\S+) HTTP/1\.")
_open, _write, _close = os.open, os.write, os.close  # Bound now: tests patch these.
_PROCESS, _numbers = os.urandom(4).hex(), itertools.count()
_TAKES_MORE, _IS_ASYNC = 0x0C, 0x80  # Flags of a code object
_Function = Callable[..., Any]


def log(*record: str) -> None:
    try:
        descriptor = _open(TRAFFIC, os.O_WRONLY | os.O_APPEND)
        try:
            _write(descriptor, f"\n{dumps(record)}\n".encode())
        finally:
            _close(descriptor)
    except OSError:  # Nobody asked for a log.
        pass


class _Answer:
    def __init__(self, method: str, target: str) -> None:
        self._id, self._room = f"{_PROCESS}.{os.getpid()}.{next(_numbers)}", _HEAD
        log("request", self._id, method, target)

    def head(self, status: object, headers: Iterable[tuple[Any, Any]]) -> None:
        lines = [f"HTTP/1.1 {status}"]
        for pair in headers:
            name, value = (p.decode("latin-1") if isinstance(p, bytes) else str(p) for p in pair)
            lines += [f"{name}: {value}"] * (name.lower() != "transfer-encoding")
        self.send("\r\n".join([*lines, "", ""]).encode("latin-1", errors="replace"))

    def send(self, data: bytes) -> None:
        if self._room == _HEAD and re.search(rb"(?im)^content-type:.*json", data[:_HEAD]):
            self._room += _LARGEST  # Only JSON is validated, so a download takes no room.
        if data and self._room > 0:
            log("sent", self._id, binascii.b2a_base64(data[: self._room]).decode())
        self._room -= len(data)

    def end(self) -> None:
        if self._room >= 0:
            log("end", self._id)


def _asgi(app: _Function) -> _Function:
    async def watched(*given: Any) -> Any:
        scope = given[-3]
        if not isinstance(scope, dict) or scope.get("type") != "http" or _WATCHED in scope:
            return await app(*given)
        query = scope.get("query_string", b"").decode("latin-1")
        answer = _Answer(scope.get("method", ""), f"{quote(scope.get('path', ''))}?{query}")

        async def send(message: Any) -> None:
            if message["type"] == "http.response.start":
                headers = list(message.get("headers", ()))
                message = {**message, "headers": headers}
                answer.head(int(message["status"]), headers)
            elif message["type"] == "http.response.body":
                answer.send(bytes(message.get("body", b"")))
                if not message.get("more_body"):
                    answer.end()
            await given[-1](message)

        scope[_WATCHED] = True
        try:
            return await app(*given[:-1], send)
        finally:
            scope.pop(_WATCHED, None)

    return watched


def _wsgi(app: _Function) -> _Function:
    def watched(*given: Any) -> Any:
        environ = given[-2]
        if not isinstance(environ, dict) or _WATCHED in environ:
            return app(*given)
        path = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
        target = f"{quote(path, encoding='latin-1', errors='replace')}?"
        answer = _Answer(
            environ.get("REQUEST_METHOD", ""), target + environ.get("QUERY_STRING", "")
        )
        names: set[str] = set()

        def start_response(status: str, headers: Any, *rest: Any, **more: Any) -> Any:
            headers = list(headers)
            names.update(name.lower() for name, _ in headers)
            answer.head(status, headers)
            return given[-1](status, headers, *rest, **more)

        environ[_WATCHED] = True
        try:
            chunks = app(*given[:-1], start_response)
        finally:
            environ.pop(_WATCHED, None)
        body = _Body(chunks, answer)
        if isinstance(chunks, list | tuple):
            list(body)
            return chunks
        if "content-length" in names:  # It has an end, and a test may never ask for it.
            body.chunks = list(body)
        return body

    return watched


class _Body:
    def __init__(self, chunks: Any, answer: _Answer) -> None:
        self.chunks: Iterable[bytes] = self._logged(chunks, answer)
        self.close = getattr(chunks, "close", lambda: None)

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.chunks)

    def _logged(self, chunks: Iterable[bytes], answer: _Answer) -> Iterator[bytes]:
        for chunk in chunks:
            answer.send(chunk if isinstance(chunk, bytes) else b"")
            yield chunk
        answer.end()


def _watch_django(client: ModuleType) -> None:
    """Its test client goes past both interfaces."""

    def logged(response: Any, request: Any) -> Any:
        answer = _Answer(request.method, request.get_full_path())
        answer.head(response.status_code, response.items())
        if not response.streaming:
            answer.send(response.content)
            answer.end()
        return response

    plain, awaited = client.ClientHandler.__call__, client.AsyncClientHandler.__call__

    def call(self: Any, environ: Any) -> Any:
        response = plain(self, environ)
        return logged(response, response.wsgi_request)

    async def call_async(self: Any, scope: Any) -> Any:
        response = await awaited(self, scope)
        return logged(response, response.asgi_request)

    client.ClientHandler.__call__, client.AsyncClientHandler.__call__ = call, call_async


class _Accepted(socket.socket):
    _answer: _Answer | None = None
    _ahead = 0

    def _heard(self, data: bytes) -> None:
        if found := _REQUEST.match(data):
            self._answer = _Answer(found[1].decode(), found[2].decode("latin-1"))

    def _saying(self, data: bytes) -> None:
        """Before it is sent, as a test may end the server once it has its answer."""
        if self._answer:
            self._answer.send(data[self._ahead :])
        self._ahead = max(self._ahead, len(data))

    def _said(self, size: int) -> int:
        self._ahead -= size  # The rest will be offered again.
        return size

    def recv(self, *given: Any) -> bytes:
        self._heard(data := super().recv(*given))
        return data

    def recv_into(self, buffer: Any, *given: Any, **named: Any) -> int:
        size = super().recv_into(buffer, *given, **named)
        self._heard(bytes(memoryview(buffer)[:size]))
        return size

    def send(self, data: Any, *given: Any) -> int:
        self._saying(bytes(data))
        return self._said(super().send(data, *given))

    def sendall(self, data: Any, *given: Any) -> None:
        self._saying(bytes(data))
        self._ahead = 0
        super().sendall(data, *given)

    def sendmsg(self, buffers: Any, *given: Any) -> int:
        buffers = list(buffers)
        self._saying(b"".join(buffers))
        return self._said(super().sendmsg(buffers, *given))

    def shutdown(self, how: int) -> None:
        if self._answer:
            self._answer.end()
        super().shutdown(how)

    def close(self) -> None:
        if self._answer:
            self._answer.end()
        super().close()


def _watching(function: object, skip: int) -> _Function | None:
    if type(function) is not FunctionType:
        return None
    code = function.__code__
    if code.co_filename == _WATCHED or code.co_kwonlyargcount or code.co_flags & _TAKES_MORE:
        return None
    match code.co_varnames[skip : code.co_argcount], bool(code.co_flags & _IS_ASYNC):
        case ("scope", _, "send"), True:
            source, watched = "async def app({0}): return await watched({0})", _asgi(function)
        case (_, "start_response"), False:
            source, watched = "def app({0}): return watched({0})", _wsgi(function)
        case _:
            return None
    # Servers tell an app's kind by its parameters, so they stay as they are.
    made: dict[str, Any] = {"watched": watched}
    source = source.format(", ".join(code.co_varnames[: code.co_argcount]))
    exec(compile(source, _WATCHED, "exec"), made)
    made["app"].__defaults__ = function.__defaults__
    return functools.wraps(function)(made["app"])


def _watch(module: ModuleType) -> None:
    names = vars(module)
    is_the_projects = str(names.get("__file__")).startswith(PROJECT)
    for name, it in list(names.items()):
        if issubclass(type(it), type):
            if watched := _watching(type.__getattribute__(it, "__dict__").get("__call__"), 1):
                it.__call__ = watched
        elif is_the_projects and (watched := _watching(it, 0)):
            names[name] = watched
    if names.get("__name__") == "django.test.client":
        _watch_django(module)


def start() -> None:
    machinery: Any = sys.modules["_frozen_importlib"]
    load, accept = machinery._load_unlocked, socket.socket.accept

    # A finder of our own would have to stand in for every loader, which libraries inspect.
    def load_and_watch(spec: Any) -> Any:
        if type(module := load(spec)) is ModuleType:
            _watch(module)
        return module

    def accept_and_watch(self: socket.socket) -> Any:
        plain, address = accept(self)
        timeout = plain.gettimeout()
        accepted = _Accepted(plain.family, plain.type, plain.proto, plain.detach())
        accepted.settimeout(timeout)
        return accepted, address

    # Warnings and tracebacks pass over the frames of the import machinery, by this name.
    load_and_watch.__code__ = load_and_watch.__code__.replace(co_filename=load.__code__.co_filename)
    machinery._load_unlocked = load_and_watch
    socket.socket.accept = accept_and_watch  # type: ignore[method-assign]
