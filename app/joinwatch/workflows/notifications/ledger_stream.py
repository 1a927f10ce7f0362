"""Sends every ledger entry to one target, in order and at least once."""

import math
import time
from collections.abc import Callable
from functools import partial

import structlog

from joinwatch.model.ledger import GENESIS, EntryFilter
from joinwatch.model.value import Value, now
from joinwatch.store.cluster import ClusterStore
from joinwatch.workflows.notifications.sender import Sender
from joinwatch.workflows.notifications.target import TakesEntries

log = structlog.get_logger()

_BATCH = 100
# Not after each entry: on SQLite, decisions wait for the same write lock.
_SAVE_SECONDS = 1.0


class Position(Value, frozen=True):
    """The last entry that the target has taken."""

    seq: int = 0
    hash: str = GENESIS


class LedgerStream(Sender):
    def __init__(
        self, name: str, target: TakesEntries, store: ClusterStore, leading: Callable[[], bool]
    ) -> None:
        super().__init__(name, "audit history", store, leading)
        self._target = target
        self._kind = f"ledger-position:{name}"
        self._position = self._saved = Position()
        self._saved_at = 0.0

    def _count_waiting(self) -> int:
        return max(0, self._store.ledger.guard.last_seq - self._position.seq)

    async def _restore(self) -> None:
        saved = next(iter(await self._read(self._kind, Position)), Position())
        self._position, self._saved = await self._still_valid(saved), saved

    async def _still_valid(self, position: Position) -> Position:
        """The position, or else the start."""
        if position.seq:
            entry = await self._store.ledger.entry(position.seq)
            # Entries were removed or rewritten, and their numbers may have been used again.
            if entry is None or entry.hash != position.hash:
                log.warning("the audit history has changed, so all of it is sent again")
                return Position()
        return position

    async def _send_due(self) -> float:
        ledger = self._store.ledger
        await self.save()
        while batch := await ledger.entries(EntryFilter(), _BATCH, self._position.seq):
            self.behind_since = self.behind_since or now()
            # Going on in another chain would store a position that hides the change for good.
            if batch[0].previous != self._position.hash:
                valid = await self._still_valid(self._position)
                if valid != self._position:
                    self._position = valid
                    continue
            for entry in batch:
                await self._deliver(partial(self._target.send_entry, entry))
                self._position = Position(entry.seq, entry.hash)
                self._backoff.reset()
                await self._recovered()
                if time.monotonic() - self._saved_at > _SAVE_SECONDS:
                    await self.save()
        self.behind_since = None
        await self.save()
        return math.inf

    async def save(self) -> None:
        if self._position != self._saved:
            await self._write(self._kind, {"": self._position})
            self._saved, self._saved_at = self._position, time.monotonic()
