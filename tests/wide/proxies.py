"""Small proxies on loopback. Each leads to one port there, whatever address it is asked for."""

import asyncio
import base64
from contextlib import suppress

LOGIN = b"me:p@ss"


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


async def connect(reader, writer):
    """HTTP CONNECT. Returns what was asked for, or None if it refused."""
    head = await reader.readuntil(b"\r\n\r\n")
    allowed = base64.b64encode(LOGIN) in head
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n" if allowed else b"HTTP/1.1 407 Sign in\r\n\r\n")
    return head.split()[1].decode() if allowed else None


async def socks5(reader, writer):
    async def counted():
        return await reader.readexactly((await reader.readexactly(1))[0])

    await reader.readexactly(1)
    await counted()
    writer.write(b"\x05\x02")
    await reader.readexactly(1)
    allowed = await counted() + b":" + await counted() == LOGIN
    writer.write(b"\x01\x00" if allowed else b"\x01\x01")
    if not allowed:
        return None
    kind = (await reader.readexactly(4))[3]
    host = await (counted() if kind == 3 else reader.readexactly(4))
    await reader.readexactly(2)
    writer.write(b"\x05\x00\x00\x01" + bytes(6))
    return host


async def start(handshake, port, asked, tls=None):
    async def tunnel(reader, writer):
        with suppress(OSError, EOFError):
            if target := await handshake(reader, writer):
                asked.append(target)
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
                await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        writer.close()

    return await asyncio.start_server(tunnel, "127.0.0.1", 0, ssl=tls)
