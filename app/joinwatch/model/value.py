"""The base of every value, and the clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

import msgspec

from joinwatch.model.errors import InvalidInputError


class Value(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """Values hold no cycles, so the garbage collector need not walk a large cluster's worth.

    The store keeps some as JSON: give a new field a default, and never rename one.
    """


_stopped_at: ContextVar[datetime | None] = ContextVar("stopped_at", default=None)


def now() -> datetime:
    """The present for the cluster. For a dump, that is when it was taken."""
    return _stopped_at.get() or datetime.now(UTC)


def wall_clock() -> datetime:
    """For what must expire even while a dump is shown, such as a session."""
    return datetime.now(UTC)


@contextmanager
def clock_stopped_at(moment: datetime | None) -> Iterator[None]:
    """Also for every task that starts inside the block. With None, the clock runs."""
    before = _stopped_at.get()
    _stopped_at.set(moment)
    try:
        yield
    finally:
        _stopped_at.set(before)


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat()[:19] + "Z"


def typed_time(field: str, text: str | None) -> datetime | None:
    """A time as a person types it. Without a zone it is UTC."""
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidInputError(
            f'{field} must look like 2026-01-31 or 2026-01-31T08:00:00Z, not "{text}"'
        ) from None
