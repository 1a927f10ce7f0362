"""Passes TCP connections on to the sandbox's API server, and can drop them all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from joinwatch.sandbox.control_plane import ControlPlane
from joinwatch.sandbox.processes import free_port


class Relay:
    def __init__(self, plane: ControlPlane) -> None:
        self.port = free_port()
        self.kubeconfig: Path = plane.write_kubeconfig(server=f"https://127.0.0.1:{self.port}")
        self._upstream_port = plane.port
        self._writers: set[asyncio.StreamWriter] = set()
        self._server: asyncio.Server | None = None

    async def open(self) -> None:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port)

    def close(self) -> None:
        if self._server:
            self._server.close()
        while self._writers:
            self._writers.pop().transport.abort()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writers.add(writer)
        with suppress(OSError):
            up_reader, up_writer = await asyncio.open_connection("127.0.0.1", self._upstream_port)
            self._writers.add(up_writer)
            await asyncio.gather(_pump(reader, up_writer), _pump(up_reader, writer))
        writer.close()


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(2**18):
            writer.write(data)
            await writer.drain()
    writer.close()


@asynccontextmanager
async def relaying(plane: ControlPlane) -> AsyncIterator[Relay]:
    relay = Relay(plane)
    await relay.open()
    try:
        yield relay
    finally:
        relay.close()
