"""Bounds the entries that someone who may not decide can add to the ledger."""

import time
from collections.abc import Callable

import structlog

from joinwatch.model.text import printable

log = structlog.get_logger()

ENTRIES_AN_HOUR = 1000
_HOUR = 3600.0
_LAST = "Further forbidden attempts by this actor are only logged, for up to an hour."


class ForbiddenAttempts:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # When each actor's hour ends, soonest first, and the attempts in it.
        self._hours: dict[str, tuple[float, int]] = {}

    def detail(self, actor: str, request: str, message: str) -> str | None:
        """Counts an attempt, and gives what its entry says. None means that it gets no entry."""
        at = self._clock()
        while self._hours and self._hours[oldest := next(iter(self._hours))][0] <= at:
            del self._hours[oldest]
        ends, before = self._hours.get(actor, (at + _HOUR, 0))
        self._hours[actor] = ends, before + 1
        if before >= ENTRIES_AN_HOUR:
            log.warning("forbidden", actor=printable(actor, 300), request=printable(request, 253))
            return None
        return f"{message} {_LAST}" if before + 1 == ENTRIES_AN_HOUR else message
