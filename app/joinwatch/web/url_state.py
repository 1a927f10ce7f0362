"""View state that lives in the URL."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from aiohttp import web

from joinwatch.model.errors import InvalidInputError

T = TypeVar("T")

PAGE_SIZE = 50
_MAX_TEXT = 300


@dataclass(frozen=True)
class Paged(Generic[T]):
    items: Sequence[T]
    number: int
    pages: int
    total: int
    first: int

    @property
    def last(self) -> int:
        return self.first + len(self.items) - 1


def paged(request: web.Request, items: Sequence[T], size: int = PAGE_SIZE) -> Paged[T]:
    """A page past the end gives the last one, since lists shrink while people look at them."""
    pages = max(1, -(-len(items) // size))
    page = min(max(1, number(request, "page", 1)), pages)
    start = (page - 1) * size
    return Paged(items[start : start + size], page, pages, len(items), start + 1)


def number(request: web.Request, name: str, default: int) -> int:
    value = request.query.get(name) or str(default)
    if not value.isdecimal() or len(value) > 9:
        raise InvalidInputError(f"{name}: must be a whole number")
    return int(value)


def choice(request: web.Request, name: str, allowed: Collection[str], default: str = "") -> str:
    value = request.query.get(name) or default
    if value != default and value not in allowed:
        raise InvalidInputError(f"{name}: must be one of {', '.join(filter(None, allowed))}")
    return value


def text(request: web.Request, name: str) -> str:
    value = request.query.get(name, "").strip()
    if len(value) > _MAX_TEXT or not value.isprintable():
        raise InvalidInputError(f"{name}: must be at most {_MAX_TEXT} printable characters")
    return value
