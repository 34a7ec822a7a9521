"""Passes connections on to the real engine, so that a test can move it or cut it off."""

import asyncio
import contextlib


class Relay:
    def __init__(self, engine):
        self._target = engine.address.removeprefix("unix://")
        self._writers = set()
        self.connections = self.port = 0

    async def start(self, path=None):
        if path:
            self._server = await asyncio.start_unix_server(self._serve, path)
            self.address = f"unix://{path}"
        else:
            self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port)
            self.port = self._server.sockets[0].getsockname()[1]
            self.address = f"tcp://127.0.0.1:{self.port}"
        return self

    def stop(self):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()

    async def _serve(self, client_reader, client_writer):
        self.connections += 1
        reader, writer = await asyncio.open_unix_connection(self._target)
        self._writers |= {client_writer, writer}
        await asyncio.gather(_copy(client_reader, writer), _copy(reader, client_writer))


async def _copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
