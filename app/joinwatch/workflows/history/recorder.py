"""Batches what we see into the store.

Every replica fills a buffer. The leader writes its own; the others drop what the leader has
covered, so whoever takes over writes the moments in between and nothing is lost.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Protocol

import structlog

from joinwatch.aio import QUIET_SECONDS, RightOfWay, Wakeup, until
from joinwatch.model.history import BlindSpell, Fact
from joinwatch.model.ledger import Draft
from joinwatch.model.sources import ClusterState
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import STATEMENT_SECONDS, RejectedError, StoreError
from joinwatch.store.locks import LEADER_SILENCE_SECONDS
from joinwatch.store.records import Record, record_key
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.events import BeganLeading

log = structlog.get_logger()

_BATCH = 500
_GATHER_SECONDS = 0.4
# Watchers wait for the store above the first size. The second bounds memory while it is down.
_CROWDED = 2000
_MAX_BUFFERED = 40_000
# Once a cluster is live, the buffer has room for all that one bulk decision causes.
_CROWDED_WHEN_LIVE = 8000
# The leader may have been on a half-open socket for this long without knowing.
_FOLLOWER_MARGIN = timedelta(seconds=45)


# Adds to drafts what only the store knows, just before they are written.
Completer = Callable[[Sequence[Draft]], Awaitable[tuple[list[Draft], list[Fact]]]]


async def _as_they_are(drafts: Sequence[Draft]) -> tuple[list[Draft], list[Fact]]:
    return list(drafts), []


class Keeper(Protocol):
    """All that watching needs of a recorder."""

    def put(self, record: Record | Draft) -> None: ...
    async def room(self) -> None: ...


class StoreStatus(Value, frozen=True):
    leading: bool
    # Why the database cannot be used just now.
    error: str | None
    # Why it is no longer the database that we wrote to. This lasts until a restart.
    loss: str | None


class Recorder:
    def __init__(
        self,
        store: ClusterStore,
        view: ClusterView,
        complete: Completer = _as_they_are,
        bulk: RightOfWay | None = None,
    ) -> None:
        self._bulk = bulk or RightOfWay()
        # Somebody waits for what is in the buffer, or it holds an entry for the ledger.
        self._urgent = False
        self._giving_way = False
        self.complete = complete
        self._store = store
        self._view = view
        self._buffer: dict[object, tuple[datetime, Record | Draft]] = {}
        self._wakeup = Wakeup()
        self._hurry = Wakeup()
        self._wrote_at = float("-inf")
        self._wrote_in_term: int | None = None
        self._following = False
        # Why the store cannot be used, while it cannot.
        self.error: str | None = None
        # When records were first dropped for want of room, until that has been made good.
        self.overflowed_at: datetime | None = None
        self._last_dropped_at = now()

    @property
    def leading(self) -> bool:
        """Whether this replica surely holds the lock, so that it may act for the cluster."""
        recent = time.monotonic() - self._wrote_at < LEADER_SILENCE_SECONDS - 1
        leadership = self._store.leadership
        this_term = leadership.surely_held and leadership.term == self._wrote_in_term
        return this_term and recent and self.error is None

    @property
    def follows(self) -> bool:
        return self._following and self._healthy and not self._store.leadership.held

    @property
    def has_nothing_to_write(self) -> bool:
        return self.leading and self._healthy and not self._buffer

    @property
    def rests(self) -> bool:
        """Whether it leads and is not about to write, so that `StoreWatch` must keep the lead."""
        return self.leading and self._healthy and (self._giving_way or not self._buffer)

    @property
    def misses_nothing(self) -> bool:
        """Whether the history is whole once the buffer is written."""
        return self._view.state is ClusterState.LIVE and not self.overflowed_at

    @property
    def is_whole(self) -> bool:
        """Whether the store has all that has happened."""
        return self.misses_nothing and not self._buffer

    @property
    def _healthy(self) -> bool:
        return self.error is None and self._store.database.loss is None

    @property
    def status(self) -> StoreStatus:
        return StoreStatus(self.leading, self.error, self._store.database.loss)

    @property
    def _writing(self) -> bool:
        return self._store.leadership.held and self.error is None

    def put(self, record: Record | Draft) -> None:
        """A Draft must have a `once` key, since a batch may be written twice."""
        key = record.once if isinstance(record, Draft) else record_key(record)
        if self._buffer.pop(key, None) is None and len(self._buffer) >= _MAX_BUFFERED:
            self._last_dropped_at = now()
            self.overflowed_at = self.overflowed_at or self._last_dropped_at
            return
        self._buffer[key] = now(), record
        self._urgent |= isinstance(record, Draft)
        if self._writing:
            self._wakeup.set()
            if len(self._buffer) >= _BATCH:
                self._hurry.set()

    def made_good(self, before: datetime) -> None:
        """Whatever was dropped before then no longer needs writing."""
        if self._last_dropped_at < before:
            self.overflowed_at = None

    async def room(self) -> None:
        await until(lambda: not (self._crowded and self._writing), STATEMENT_SECONDS)

    @property
    def _crowded(self) -> bool:
        live = self._view.state is ClusterState.LIVE
        return len(self._buffer) >= (_CROWDED_WHEN_LIVE if live else _CROWDED)

    async def caught_up(self) -> None:
        """Wait briefly until what was seen so far can be read back."""
        asked_at = now()

        def written() -> bool:
            oldest = next(iter(self._buffer.values()), None)
            # Not `_writing`: at start we may be about to get the lock.
            return oldest is None or oldest[0] > asked_at or self._following or bool(self.error)

        if not written():
            self._urgent = True
            self._hurry.set()
            # Longer after a bulk decision, for which the writing has waited.
            await until(written, 3.0 if len(self._buffer) > _CROWDED else 1.0)

    def wake(self) -> None:
        self._urgent = True
        self._wakeup.set()
        self._hurry.set()

    async def run(self, watchdog: Watchdog) -> None:
        """While there is nothing to write, `StoreWatch` does the regular work for all clusters."""
        while True:
            await self.turn(watchdog)
            await self._wakeup.wait(watchdog, QUIET_SECONDS)
            await self._hurry.wait(watchdog, _GATHER_SECONDS)
            self._giving_way = True
            await self._bulk.give(watchdog, unless=lambda: self._urgent or self._crowded)
            self._giving_way = self._urgent = False

    async def turn(self, watchdog: Watchdog) -> None:
        watchdog.back_within(3 * STATEMENT_SECONDS)
        try:
            held = await self._store.leadership.try_to_take()
            if self._following or not held:
                self.drop_covered((await self._store.row()).recorded_until)
            self._following = not held
            if held:
                await self._flush(watchdog)
        except StoreError as error:
            self.note_failure(error)
        else:
            self._recovered()

    def note_failure(self, error: StoreError) -> None:
        if self.error is None:
            log.error("history is not being recorded", reason=str(error))
        self.error = str(error)

    def note_written(self, started: float) -> None:
        """A write as the leader, which began at that monotonic time, has been committed."""
        was_leading = self.leading
        self._wrote_at, self._wrote_in_term = started, self._store.leadership.term
        self._recovered()
        if not was_leading:
            self._view.events.publish(BeganLeading())

    def _recovered(self) -> None:
        if self.error is not None:
            log.info("the database can be used again")
        self.error = None

    async def _flush(self, watchdog: Watchdog) -> None:
        one_by_one = 0
        while True:
            watchdog.back_within(3 * STATEMENT_SECONDS)
            batch = list(islice(self._buffer.items(), 1 if one_by_one else _BATCH))
            complete = len(batch) == len(self._buffer)
            try:
                await self._write([record for _, (_, record) in batch], complete)
            except RejectedError as error:
                if len(batch) > 1:
                    one_by_one = len(batch)
                    continue
                log.error("dropped a record that the database refuses", reason=str(error))
            one_by_one = max(0, one_by_one - 1)
            for key, written in batch:
                if self._buffer.get(key) is written:
                    del self._buffer[key]
            if complete:
                return
            await asyncio.sleep(0)

    async def _write(self, batch: list[Record | Draft], complete: bool) -> None:
        started = time.monotonic()
        recorded_until = now() if complete and self.misses_nothing else None
        drafts, facts = await self.complete([each for each in batch if isinstance(each, Draft)])
        records = [record for record in batch if not isinstance(record, Draft)]
        await self._store.record([*records, *facts], drafts, recorded_until)
        self.note_written(started)

    def drop_covered(self, recorded_until: datetime | None) -> None:
        if recorded_until is None:
            return
        covered = recorded_until - _FOLLOWER_MARGIN
        for key in list(takewhile(lambda key: self._buffer[key][0] < covered, self._buffer)):
            del self._buffer[key]
        self.made_good(covered)
        # Such as our own start: the leader watched meanwhile, or has recorded that it did not.
        for key, (_, record) in list(self._buffer.items()):
            if _is_spell_over_by(record, recorded_until):
                del self._buffer[key]


def _is_spell_over_by(record: Record | Draft, moment: datetime) -> bool:
    return (
        isinstance(record, BlindSpell) and record.ended_at is not None and record.ended_at <= moment
    )
