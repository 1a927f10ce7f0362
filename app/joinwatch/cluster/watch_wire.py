"""What lists and watches send, around the objects themselves."""

from collections.abc import AsyncIterator, Awaitable, Callable

import msgspec
from msgspec import Raw, Struct

from joinwatch.cluster.client import ClusterError, Params
from joinwatch.cluster.decode.depth import decoder
from joinwatch.model.text import printable

_MAX_LINE_BYTES = 16 * 1024 * 1024


class _Meta(
    Struct,
    rename={"version": "resourceVersion", "token": "continue", "remaining": "remainingItemCount"},
):
    version: str = ""
    token: str = ""
    remaining: int | None = None


class Page(Struct):
    metadata: _Meta
    items: list[Raw] | None = None


class Event(Struct):
    type: str
    object: Raw


class _Versioned(Struct):
    metadata: _Meta


class _Status(Struct):
    code: int = 500
    message: str = ""


_decode_page = decoder(Page)
_decode_event = decoder(Event)
_decode_versioned = decoder(_Versioned)


def read_page(body: bytes) -> Page:
    try:
        page = _decode_page(body)
    except msgspec.DecodeError as error:
        raise ClusterError(f"the API server sent a list that cannot be read: {error}") from None
    if not page.metadata.version:
        raise ClusterError("the API server sent a list without a resourceVersion")
    return page


async def pages(get: Callable[[Params], Awaitable[bytes]], size: int) -> AsyncIterator[Page]:
    """A whole list. With no resourceVersion, the server answers with the present."""
    page = read_page(await get({"limit": size}))
    yield page
    while page.metadata.token:
        page = read_page(await get({"limit": size, "continue": page.metadata.token}))
        yield page


def read_event(line: bytes) -> tuple[Event, str]:
    """The event and its resourceVersion."""
    try:
        event = _decode_event(line)
        if event.type == "ERROR":
            status = msgspec.json.decode(event.object, type=_Status)
            message = f"the watch ended with {status.code}: {printable(status.message, 300)}"
            raise ClusterError(message, status.code)
        return event, _decode_versioned(event.object).metadata.version
    except msgspec.DecodeError:
        raise ClusterError("the watch sent a line that cannot be read") from None


async def lines_of(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    rest = b""
    async for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if line:
                yield line
        if len(rest) > _MAX_LINE_BYTES:
            raise ClusterError("the watch sent a line of over 16 MiB")
    if rest:
        raise ClusterError("the watch was cut off in the middle of a line")
