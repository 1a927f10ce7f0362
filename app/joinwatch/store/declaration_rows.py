"""Declarations are rows of the `facts` table. They change only while the ledger is locked."""

from collections.abc import Collection
from typing import Any, TypeVar

import msgspec
from sqlalchemy import bindparam, select
from sqlalchemy.ext.asyncio import AsyncConnection

from joinwatch.model.declarations import Declaration, Expectation, FirstApproval, Quarantine
from joinwatch.model.history import Fact
from joinwatch.model.value import now
from joinwatch.store.database import Database
from joinwatch.store.records import write_records
from joinwatch.store.tables import clusters, facts

D = TypeVar("D", bound=Declaration)
Found = dict[tuple[type, str], Any]

TOPIC = "declarations"
_KIND_OF: dict[type, str] = {
    Quarantine: "quarantine",
    Expectation: "expectation",
    FirstApproval: "first-approval",
}
_SHAPE_OF = {kind: shape for shape, kind in _KIND_OF.items()}
KINDS = tuple(_SHAPE_OF)


class DeclarationRows:
    def __init__(self, database: Database, cluster_id: int) -> None:
        self._database = database
        self._cluster_id = cluster_id
        self._all = select(facts.c.kind, facts.c["key"], facts.c.body).where(
            facts.c.cluster_id == cluster_id, facts.c.kind.in_(_SHAPE_OF)
        )
        self._paused_by = select(clusters.c.paused_by).where(clusters.c.id == cluster_id)
        self._some = self._all.where(facts.c["key"].in_(bindparam("keys", expanding=True)))

    async def read(self, connection: AsyncConnection, keys: Collection[str] | None = None) -> Found:
        """By type and key. Without `keys`, all of the cluster's."""
        if keys is None:
            rows = await connection.execute(self._all)
        else:
            rows = await connection.execute(self._some, {"keys": list(keys)})
        return {
            (_SHAPE_OF[kind], key): msgspec.json.decode(body, type=_SHAPE_OF[kind])
            for kind, key, body in rows
        }

    async def automation_is_paused(self, connection: AsyncConnection) -> bool:
        return bool(await connection.scalar(self._paused_by))

    async def write(
        self, connection: AsyncConnection, kind: type[D], key: str, new: D | None
    ) -> None:
        fact = Fact(_KIND_OF[kind], key, now(), new, new.node if new else None, lasting=True)
        await write_records(self._database, connection, self._cluster_id, [fact])
