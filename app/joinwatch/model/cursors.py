"""Cursors for paged lists: the sort key of the last item, so that new rows shift nothing."""

import base64
from typing import TypeVar

import msgspec

from joinwatch.model.errors import InvalidInputError

T = TypeVar("T")


def to_cursor(key: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(key)).decode().rstrip("=")


def from_cursor(cursor: str, shape: type[T]) -> T:
    try:
        text = base64.urlsafe_b64decode(cursor + "==")
        if b"\\u0000" in text:
            raise ValueError("no key holds a NUL, and PostgreSQL refuses one")
        return msgspec.json.decode(text, type=shape)
    except (ValueError, msgspec.DecodeError):
        raise InvalidInputError("cursor: not one that this list gave out") from None
