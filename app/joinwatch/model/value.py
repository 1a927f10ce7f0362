"""The base of every value, and the clock."""

from datetime import UTC, datetime

import msgspec

from joinwatch.model.errors import InvalidInputError


class Value(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """Values hold no cycles, so the garbage collector need not walk a large cluster's worth.

    The store keeps some as JSON: give a new field a default, and never rename one.
    """


def now() -> datetime:
    return datetime.now(UTC)


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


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
