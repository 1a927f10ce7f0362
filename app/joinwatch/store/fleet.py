"""What every cluster needs of the store every few seconds, done once for all of them."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, func, select, update

from joinwatch.model.value import Value
from joinwatch.store.database import Database
from joinwatch.store.declaration_rows import KINDS
from joinwatch.store.ledger_rows import NO_END, LedgerRows, text_from
from joinwatch.store.locks import LeaderLocks
from joinwatch.store.tables import clusters, facts, ledger, open_intents


class Glance(Value, frozen=True):
    """Enough of one cluster's rows to tell that they need a closer look."""

    first_seen_at: datetime
    recorded_until: datetime | None
    head_seq: int
    head_hash: str
    # Differs when the pause, an open intent or a declaration has changed.
    marks: tuple[Any, ...]

    def differs_from(self, other: "Glance | None") -> bool:
        return other is None or (self.head_hash, self.marks) != (other.head_hash, other.marks)


class FleetStore:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.locks = LeaderLocks(database)
        listed = clusters.c.id.in_(bindparam("ids", expanding=True))
        self._glances = _glances(LedgerRows("", database.is_postgres)).where(listed)
        # A row that another transaction has locked must not hold up the other clusters.
        self._free = (
            select(clusters.c.id).where(listed).with_for_update(key_share=True, skip_locked=True)
        )
        self._rewrite = update(clusters).where(listed)

    async def glances(self, cluster_ids: Collection[int]) -> dict[int, Glance]:
        async with self.database.read() as connection:
            rows = await connection.execute(self._glances, {"ids": list(cluster_ids)})
        return {
            cluster_id: Glance(first_seen_at, until, seq or 0, text_from(head), tuple(marks))
            for cluster_id, first_seen_at, until, seq, head, *marks in rows
        }

    async def record_nothing_new(
        self, cluster_ids: Collection[int], complete: Collection[int], until: datetime
    ) -> set[int]:
        """An empty batch for each of these clusters. Returns those for which it was written.

        The history of the `complete` ones is then known to be whole up to `until`. On PostgreSQL
        this also keeps the session with the locks alive.
        """
        shared = self.database.is_postgres
        if not cluster_ids and not self.locks.is_open:
            return set()
        async with self.locks.transaction() if shared else self.database.write() as connection:
            led = [each for each in cluster_ids if each in self.locks.terms or not shared]
            free = set(await connection.scalars(self._free, {"ids": led})) if led else set()
            whole = free.intersection(complete)
            # The others are written too, to prove that the store can still be written.
            for ids, value in ((whole, until), (free - whole, clusters.c.recorded_until)):
                if ids:
                    rewrite = self._rewrite.values(recorded_until=value)
                    await connection.execute(rewrite, {"ids": list(ids)})
        return free


def _glances(rows: LedgerRows) -> Select[*tuple[Any, ...]]:
    def of_head(column: ColumnElement[Any]) -> ColumnElement[Any]:
        numbered = rows.whole_number, ledger.c.seq > 0, ledger.c.seq < NO_END
        entries = select(column).where(ledger.c.cluster_id == clusters.c.id, *numbered)
        return entries.order_by(ledger.c.seq.desc()).limit(1).scalar_subquery()

    declared = facts.c.cluster_id == clusters.c.id, facts.c.kind.in_(KINDS)
    columns: list[ColumnElement[Any]] = [
        clusters.c.id,
        clusters.c.first_seen_at,
        clusters.c.recorded_until,
        of_head(ledger.c.seq),
        of_head(rows.text("hash")),
        clusters.c.paused_by,
        select(func.count()).where(open_intents.c.cluster_id == clusters.c.id).scalar_subquery(),
        select(func.count()).where(*declared).scalar_subquery(),
        select(func.max(facts.c.at)).where(*declared).scalar_subquery(),
    ]
    return select(*columns)
