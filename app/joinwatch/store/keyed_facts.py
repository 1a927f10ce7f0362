"""Facts that any replica writes, and reads back by their keys."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypeVar

import msgspec
from sqlalchemy import delete

from joinwatch.model.history import Fact
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.records import write_records
from joinwatch.store.tables import facts

T = TypeVar("T")


class KeyedFacts:
    def __init__(self, store: ClusterStore) -> None:
        self._store = store
        self._database = store.database

    async def get(self, kind: str, key: str, shape: type[T]) -> T | None:
        history = self._store.history
        query = history.bodies(facts, facts.c.kind == kind, facts.c["key"] == key)
        return next(iter(await history.decoded(shape, query)), None)

    async def put(self, batch: Sequence[Fact], drop_before: datetime | None = None) -> None:
        """With `drop_before`, older facts of the same kinds are removed."""
        async with self._database.write() as connection:
            await write_records(self._database, connection, self._store.id, batch)
            if drop_before:
                kinds = facts.c.kind.in_({fact.kind for fact in batch})
                ours = facts.c.cluster_id == self._store.id
                await connection.execute(delete(facts).where(ours, kinds, facts.c.at < drop_before))

    async def put_if_new(self, first: Fact, others: Sequence[Fact] = ()) -> bool:
        """Writes nothing if the first one's key is taken. Of replicas that race, one wins."""
        row = msgspec.structs.asdict(first) | {"body": msgspec.json.encode(first.body).decode()}
        insert = self._database.insert(facts).values(cluster_id=self._store.id, **row)
        async with self._database.write() as connection:
            if not (await connection.execute(insert.on_conflict_do_nothing())).rowcount:
                return False
            await write_records(self._database, connection, self._store.id, others)
        return True
