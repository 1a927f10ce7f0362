"""The store as one cluster sees it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Self

from sqlalchemy import select, update

from joinwatch.model.errors import InvalidInputError
from joinwatch.model.history import Fact
from joinwatch.model.ledger import Draft
from joinwatch.model.value import Value, now
from joinwatch.store.database import Database
from joinwatch.store.declarations import DeclarationStore
from joinwatch.store.history import History
from joinwatch.store.ledger import Ledger
from joinwatch.store.locks import LeaderLocks, Leadership
from joinwatch.store.notices import Notices
from joinwatch.store.records import Record, put_facts_alone, write_records
from joinwatch.store.tables import clusters

PAUSE_TOPIC = "pause"
_FIRST_START = timedelta(minutes=5)


class ClusterRow(Value, frozen=True):
    first_seen_at: datetime
    recorded_until: datetime | None
    paused_by: str | None

    @property
    def blind_from(self) -> datetime | None:
        """At start: since when nothing is recorded. An earlier run may have died while syncing."""
        earlier_run = now() - self.first_seen_at > _FIRST_START
        return self.recorded_until or (self.first_seen_at if earlier_run else None)


class ClusterStore:
    def __init__(
        self,
        database: Database,
        notices: Notices,
        cluster_id: int,
        name: str,
        locks: LeaderLocks | None = None,
    ) -> None:
        """A server gives all its clusters the same `locks`, so that they share one session."""
        self.database = database = database.for_one_cluster()
        self.notices = notices
        self.id = cluster_id
        self.history = History(database, cluster_id)
        self.ledger = Ledger(database, cluster_id, name)
        self.declarations = DeclarationStore(database, notices, cluster_id, self.ledger)
        self.leadership = Leadership(database, cluster_id, locks or LeaderLocks(database))
        self._update = update(clusters).where(clusters.c.id == cluster_id)

    @classmethod
    async def open(
        cls, database: Database, notices: Notices, name: str, locks: LeaderLocks | None = None
    ) -> Self:
        create = database.insert(clusters).values(name=name, first_seen_at=now())
        async with database.write() as connection:
            await connection.execute(create.on_conflict_do_nothing(index_elements=["name"]))
            found = await connection.execute(select(clusters.c.id).where(clusters.c.name == name))
            store = cls(database, notices, found.scalar_one(), name, locks)
        await store.ledger.guard.check()
        return store

    @classmethod
    async def existing(cls, database: Database, name: str | None) -> Self:
        """The cluster of this name, or the only one."""
        async with database.read() as connection:
            ids = {row.name: row.id for row in await connection.execute(select(clusters))}
        if name is None and len(ids) == 1:
            (name,) = ids
        if name is None or name not in ids:
            known = ", ".join(sorted(ids)) or "none"
            raise InvalidInputError(
                f"--cluster must name one in {database.label} (it has: {known})"
            )
        return cls(database, Notices(database), ids[name], name)

    async def row(self) -> ClusterRow:
        columns = (clusters.c[name] for name in ClusterRow.__struct_fields__)
        async with self.database.read() as connection:
            found = await connection.execute(select(*columns).where(clusters.c.id == self.id))
            return ClusterRow(*found.one())

    async def record(
        self, records: Sequence[Record], drafts: Sequence[Draft], until: datetime | None
    ) -> None:
        """Write a batch of what the leading replica saw, in one transaction."""
        async with self.leadership.write() as connection:
            await write_records(self.database, connection, self.id, records)
            entries = await self.ledger.append_in(connection, drafts) if drafts else []
            # Write even if nothing is new, to prove that the store can still be written.
            await connection.execute(
                self._update.values(recorded_until=until or clusters.c.recorded_until)
            )
        self.ledger.guard.committed(entries)

    async def share(self, records: Sequence[Record], topic: str) -> None:
        """Write from any replica, and tell the others."""
        facts = [each for each in records if isinstance(each, Fact) and each.body is not None]
        if len(facts) == len(records) and not self.database.is_postgres:
            # The API server waits for this, when it is the gate's record of an approval.
            await put_facts_alone(self.database, self.id, facts)
            return
        async with self.database.write() as connection:
            await write_records(self.database, connection, self.id, records)
            await self.notices.send(connection, self.id, topic)

    async def set_paused(self, by: str | None, draft: Draft) -> None:
        async with self.database.write() as connection:
            entries = await self.ledger.append_in(connection, [draft])
            await connection.execute(self._update.values(paused_by=by))
            await self.notices.send(connection, self.id, PAUSE_TOPIC)
        self.ledger.guard.committed(entries)
