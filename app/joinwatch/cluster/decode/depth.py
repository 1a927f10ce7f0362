"""Decoding that survives deep nesting.

Whoever creates an object can nest its managedFields thousands deep. Python's parsers give up on
that, and one such request would hide a whole list.
"""

import re
from collections.abc import Callable
from typing import Any, TypeVar, overload

import msgspec
from msgspec import Raw

T = TypeVar("T")

# Far deeper than any field that we read.
_KEPT_DEPTH = 32
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])', re.DOTALL)


@overload
def decoder(shape: type[T]) -> Callable[[Raw | bytes], T]: ...
@overload
def decoder() -> Callable[[Raw | bytes], Any]: ...
def decoder(shape: Any = Any) -> Callable[[Raw | bytes], Any]:
    decode = msgspec.json.Decoder(shape).decode

    def tolerant(data: Raw | bytes) -> Any:
        try:
            return decode(data)
        except RecursionError:
            return decode(_pruned(bytes(data)))

    return tolerant


decode_any = decoder()


def _pruned(data: bytes) -> bytes:
    """The same JSON, with null for whatever lies too deep."""
    kept: list[bytes] = []
    depth = start = 0
    for token in _TOKEN.finditer(data):
        if token[1]:
            depth += 1
            if depth == _KEPT_DEPTH + 1:
                kept += data[start : token.start()], b"null"
        elif token[2]:
            depth -= 1
            if depth == _KEPT_DEPTH:
                start = token.end()
    return b"".join(kept) + (data[start:] if depth <= _KEPT_DEPTH else b"")
