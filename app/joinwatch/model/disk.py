"""How large the database is, how fast it grows, and when its disk will be full."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from joinwatch.model.text import counted, duration
from joinwatch.model.value import Value

# alerts.yaml has the same two limits.
WARN_DAYS = 30
LOW_BYTES = 100_000_000

_DAY = timedelta(days=1)
_WEEK = timedelta(days=7)
_SAMPLE_EVERY = timedelta(hours=1)
# Over a shorter time, one burst of joins would pass for the usual rate.
_SHORTEST = timedelta(hours=6)
_YEAR_DAYS = 365


class SizeSample(Value, frozen=True):
    at: datetime
    used_bytes: int


class DiskStatus(Value, frozen=True, omit_defaults=False):
    """Of the whole database, which all clusters share. Null means not known."""

    message: str = "The size of the database is not known yet."
    used_bytes: int | None = None
    # PostgreSQL does not tell its clients.
    free_bytes: int | None = None
    growth_bytes_per_day: int | None = None
    # Also null if the database is not growing.
    days_left: float | None = None
    filling: bool = False


def with_sample(samples: Sequence[SizeSample], new: SizeSample) -> tuple[SizeSample, ...]:
    """One for each hour of the last week, oldest first. A clock that went back drops later ones."""
    kept = tuple(each for each in samples if new.at - _WEEK <= each.at <= new.at)
    return kept if kept and new.at - kept[-1].at < _SAMPLE_EVERY else (*kept, new)


def forecast(samples: Sequence[SizeSample], last: SizeSample, free: int | None) -> DiskStatus:
    growth, span = _growth(samples, last)
    days = free / growth if growth and free is not None else None
    filling = (days is not None and days < WARN_DAYS) or (free is not None and free < LOW_BYTES)
    size = f"The database takes {_size(last.used_bytes)}"
    size += "." if free is None else f", and has room for {_size(free)} more."
    if growth is None:
        rate = f"Its growth is not known yet: that takes {duration(_SHORTEST.total_seconds())}."
    else:
        grew = f"grew by {_size(growth)} a day" if growth else "did not grow"
        rate = f"It {grew} over the last {duration(span.total_seconds())}."
    sentences = [size, rate]
    if free is None:
        sentences.append("The days left cannot be known: PostgreSQL does not tell its free space.")
    elif days is not None:
        sentences.insert(0, f"The database's disk will be full in {_time_left(days)}.")
    elif filling:
        sentences.insert(0, "The database's disk is nearly full.")
    if filling:
        sentences.append("Give it more room: on a full disk, nothing can be recorded or decided.")
    days_left = None if days is None else round(days, 2)
    return DiskStatus(" ".join(sentences), last.used_bytes, free, growth, days_left, filling)


def _growth(samples: Sequence[SizeSample], last: SizeSample) -> tuple[int | None, timedelta]:
    """The faster of the last day and the last week, so that a quiet weekend hides nothing."""
    rates = []
    for window in (_DAY, _WEEK):
        first = next((each for each in samples if last.at - each.at <= window), last)
        if (span := last.at - first.at) >= _SHORTEST:
            rates.append(
                (max(0, round((last.used_bytes - first.used_bytes) / (span / _DAY))), span)
            )
    return max(rates) if rates else (None, timedelta())


def _time_left(days: float) -> str:
    if days > _YEAR_DAYS:
        return "more than a year"
    return f"about {counted(int(days), 'day')}" if days >= 1 else "less than a day"


def _size(count: int) -> str:
    if count >= 1e9:
        return f"{count / 1e9:,.1f} GB"
    return f"{count / 1e6:.0f} MB" if count >= 1e6 else f"{count / 1e3:.0f} KB"
