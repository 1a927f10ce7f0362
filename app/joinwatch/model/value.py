"""The base of every value, and the clock."""

from datetime import UTC, datetime

import msgspec


class Value(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """Values hold no cycles, so the garbage collector need not walk a large cluster's worth.

    The store keeps some as JSON: give a new field a default, and never rename one.
    """


def now() -> datetime:
    return datetime.now(UTC)


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
