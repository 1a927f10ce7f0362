"""Prunes old history. It never removes the ledger, a valid certificate or an existing object."""

from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Row, Table, bindparam, delete, exists, false, select, tuple_

from joinwatch.model.requests import Request, State
from joinwatch.store import tables
from joinwatch.store.cluster import ClusterStore

BATCH = 500
# How many batches of the rows that earlier passes kept are looked at again in one pass.
REVISITED_BATCHES = 40
# The controller manager's default, for a certificate that we could not read.
_USUAL_LIFETIME = timedelta(days=365)

_Rows = Sequence[Row[Any, Any, Any]]


class _Walk:
    """Goes through a table's deleted objects, in the order of their deletion.

    A year of valid certificates can be a million rows that must stay. So a pass reads the rows that
    have become old since the last one, and only a share of the others, taking them in turns.
    """

    def __init__(self, store: ClusterStore, table: Table, column: str) -> None:
        self._database = store.database
        self._order = self._gone_at, uid = table.c.gone_at, table.c.uid
        query = select(self._gone_at, uid, table.c[column]).where(table.c.cluster_id == store.id)
        self._query = query.order_by(*self._order)
        self._seen_until: datetime | None = None
        self._revisit_after: Row[Any, Any, Any] | None = None

    async def batches(self, before: datetime) -> AsyncIterator[_Rows]:
        # The clock may have been set back.
        seen_until = self._seen_until and min(self._seen_until, before)
        for _ in range(REVISITED_BATCHES if seen_until else 0):
            rows = await self._next(self._revisit_after, None, seen_until or before)
            self._revisit_after = rows[-1] if rows else None
            if not rows:
                break
            yield rows
        last = None
        while rows := await self._next(last, seen_until, before):
            last = rows[-1]
            yield rows
        self._seen_until = before

    async def _next(
        self, last: Row[Any, Any, Any] | None, since: datetime | None, before: datetime
    ) -> _Rows:
        query = self._query.where(self._gone_at < before).limit(BATCH)
        if last is not None:
            since, query = last[0], query.where(tuple_(*self._order) > (last[0], last[1]))
        if since is not None:
            query = query.where(self._gone_at >= since)
        async with self._database.read() as connection:
            return (await connection.execute(query)).all()


class Pruner:
    def __init__(self, store: ClusterStore) -> None:
        self._store = store
        self._requests = _Walk(store, tables.requests, "body")
        self._nodes = _Walk(store, tables.nodes, "name")

    async def steps(
        self, before: datetime, at: datetime, keep_requests: Collection[str]
    ) -> AsyncIterator[list[tuple[str, str]]]:
        """One pass, in short transactions. Each step gives the Nodes that went, as name and UID."""
        async for rows in self._requests.batches(before):
            uids = [uid for _, uid, body in rows if uid not in keep_requests and _over(body, at)]
            if uids:
                await self._prune_requests(uids, before)
            yield []
        async for rows in self._nodes.batches(before):
            yield await self._prune_nodes([uid for _, uid, _ in rows], before)
        facts = tables.facts.c
        old: dict[Table, ColumnElement[bool]] = {
            tables.observations: tables.observations.c.at < before,
            tables.inventory: tables.inventory.c.gone_at < before,
            tables.blind_spells: tables.blind_spells.c.ended_at < before,
            tables.facts: (facts.lasting == false()) & (facts.at < before),
        }
        for table, condition in old.items():
            while await self._prune_some(table, condition):
                yield []

    def _among(self, table: Table, uids: Collection[str]) -> ColumnElement[bool]:
        return (table.c.cluster_id == self._store.id) & table.c.uid.in_(uids)

    async def _prune_requests(self, uids: list[str], before: datetime) -> None:
        requests = tables.requests
        query = select(requests.c.uid, requests.c.gone_at).where(self._among(requests, uids))
        async with self._store.database.write() as connection:
            # One that was only left out of memory may have come back since it was read.
            uids = [uid for uid, gone in await connection.execute(query) if gone and gone < before]
            for table in (tables.request_documents, tables.request_audits, requests):
                await connection.execute(delete(table).where(self._among(table, uids)))

    async def _prune_nodes(self, uids: list[str], before: datetime) -> list[tuple[str, str]]:
        nodes, requests = tables.nodes.c, tables.requests.c
        # The credential register needs the old Node to tell that it was replaced.
        holds_a_certificate = exists().where(
            requests.cluster_id == nodes.cluster_id,
            requests.node == nodes.name,
            requests.created_at <= nodes.gone_at,
            # Avoid `=`, which could make the planner use the index of all issued requests.
            requests.state.concat("") == State.ISSUED.value,
        )
        query = select(nodes.name, nodes.uid, nodes.gone_at).where(
            self._among(tables.nodes, uids), ~holds_a_certificate
        )
        async with self._store.database.write() as connection:
            rows = await connection.execute(query)
            old = [(name, uid) for name, uid, gone in rows if gone and gone < before]
            going = self._among(tables.nodes, [uid for _, uid in old])
            await connection.execute(delete(tables.nodes).where(going))
        return old

    async def _prune_some(self, table: Table, old: ColumnElement[bool]) -> bool:
        """Whether there may be more."""
        keys: list[Any] = list(table.primary_key)
        batch = select(*keys).where(table.c.cluster_id == self._store.id, old).limit(BATCH)
        async with self._store.database.read() as connection:
            rows = [
                {f"of_{k}": v for k, v in row.items()}
                for row in (await connection.execute(batch)).mappings()
            ]
        if rows:
            # One by one. Given a list of keys of several columns, SQLite scans the whole table.
            one = delete(table).where(old, *(key == bindparam(f"of_{key.name}") for key in keys))
            async with self._store.database.write() as connection:
                await connection.execute(one, rows)
        return len(rows) == BATCH


def _over(body: str, at: datetime) -> bool:
    """Whether a request has no certificate that may still be valid.

    Kubernetes cannot revoke a certificate, so it matters after its Node has gone.
    """
    try:
        request = msgspec.json.decode(body, type=Request)
    except msgspec.DecodeError:
        return False
    certificate = request.certificate
    end = certificate.not_after if certificate else request.created_at + _USUAL_LIFETIME
    return not request.issued or end < at
