"""Notices when a cluster's ledger has lost entries that this server has seen.

It remembers the newest entry's number and hash. That hash depends on all earlier entries, so a
chain from a backup is recognised even after another replica has added entries to it.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import structlog
from sqlalchemy import func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from joinwatch.model.ledger import GENESIS, Entry
from joinwatch.store.database import Database, StoreError
from joinwatch.store.ledger_rows import NO_END, LedgerRows, text_from
from joinwatch.store.tables import clusters, ledger

log = structlog.get_logger()


class _Position(NamedTuple):
    seq: int
    hash: str


_START = _Position(0, GENESIS)


class ChainGuard:
    def __init__(self, database: Database, cluster_id: int) -> None:
        self._database = database
        self._cluster_id = cluster_id
        self._known = _START
        self._first_seen_at: datetime | None = None
        rows = LedgerRows("", database.is_postgres)
        self._positions = select(ledger.c.seq, rows.text("hash")).where(
            ledger.c.cluster_id == cluster_id,
            rows.whole_number,
            ledger.c.seq > 0,
            ledger.c.seq < NO_END,
        )

    @property
    def last_seq(self) -> int:
        return self._known.seq

    async def before_append(self, connection: AsyncConnection, seq: int, head_hash: str) -> None:
        """Call this with the ledger locked.

        It runs a query only if another replica has appended.
        """
        self._database.require_no_loss()
        known, head = self._known, _Position(seq, head_hash)
        if head != known and not await self._holds(connection, known):
            await self._lose(connection, known)
            self._database.require_no_loss()

    def committed(self, entries: Iterable[Entry | None]) -> None:
        for entry in filter(None, entries):
            self._known = max(self._known, _Position(entry.seq, entry.hash))

    def expects(self, first_seen_at: datetime, seq: int, head_hash: str) -> bool:
        """Whether a store in this state gives `check` nothing to do."""
        return (
            self._known == ((seq, head_hash) if seq else _START)
            and first_seen_at == self._first_seen_at
            and self._cluster_id not in self._database.rolled_back
        )

    async def check(self) -> None:
        """The same check for a server that appends nothing.

        It also notices when the right database is back.
        """
        # Note the position before the read begins, so that the read is sure to include it.
        known = self._known
        row = select(clusters.c.first_seen_at).where(clusters.c.id == self._cluster_id)
        newest = self._positions.order_by(ledger.c.seq.desc()).limit(1)
        async with self._database.read() as connection:
            # This tells two databases apart while the chain is still empty.
            first_seen_at = await connection.scalar(row)
            self._first_seen_at = self._first_seen_at or first_seen_at
            last = (await connection.execute(newest)).first()
            head = _Position(last[0], text_from(last[1])) if last else _START
            whole = head == known or await self._holds(connection, known)
            if not whole or first_seen_at != self._first_seen_at:
                await self._lose(connection, known)
                return
        if known == self._known and self._cluster_id in self._database.rolled_back:
            log.info("the database holds the history again")
            self._database.rolled_back.discard(self._cluster_id)
        self._known = max(self._known, head)

    async def _holds(self, connection: AsyncConnection, position: _Position) -> bool:
        if position == _START:
            return True
        found = await connection.execute(self._positions.where(ledger.c.seq == position.seq))
        return position.hash in [text_from(row[1]) for row in found]

    async def _lose(self, connection: AsyncConnection, known: _Position) -> None:
        if self._database.is_postgres and await connection.scalar(select(func.pg_is_in_recovery())):
            raise StoreError(f"the database {self._database.label} is a standby that lags behind")
        if self._cluster_id not in self._database.rolled_back:
            log.critical("the database has lost history", last_entry=known.seq, hash=known.hash)
            self._database.rolled_back.add(self._cluster_id)
