"""Reads one cluster's history. Every query runs on an index, except to match typed text."""

from collections.abc import AsyncIterator, Collection
from datetime import UTC, datetime
from functools import reduce
from operator import or_
from typing import Any, TypeVar

import msgspec
from sqlalchemy import ColumnElement, Select, Table, func, select, tuple_

from joinwatch.inventory import kinds
from joinwatch.model.audit import Audit
from joinwatch.model.cursors import from_cursor, to_cursor
from joinwatch.model.errors import InvalidInputError
from joinwatch.model.history import BlindSpell, Observation, Page
from joinwatch.model.inventory import Item
from joinwatch.model.matching import Matcher
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Documents, Request, State
from joinwatch.store import tables
from joinwatch.store.database import Database
from joinwatch.store.filters import narrowest_first
from joinwatch.store.matching import matching, values_matching
from joinwatch.store.records import stored_name

T = TypeVar("T")
_CHUNK = 1000


class History:
    def __init__(self, database: Database, cluster_id: int) -> None:
        self._database = database
        self._cluster_id = cluster_id

    def bodies(self, table: Table, *where: ColumnElement[bool]) -> Select[Any]:
        return select(table.c.body).where(table.c.cluster_id == self._cluster_id, *where)

    async def decoded(self, shape: type[T], *queries: Select[Any]) -> list[T]:
        decode = msgspec.json.Decoder(shape).decode
        async with self._database.read() as connection:
            return [decode(body) for query in queries for body in await connection.scalars(query)]

    async def rows(self, query: Select[Any]) -> list[Any]:
        async with self._database.read() as connection:
            return list(await connection.execute(query))

    def _present(self, table: Table, shape: Any) -> AsyncIterator[Any]:
        return self._streamed(shape, self.bodies(table, table.c.gone_at.is_(None)))

    async def _streamed(self, shape: Any, query: Select[Any]) -> AsyncIterator[Any]:
        decode = msgspec.json.Decoder(shape).decode
        async with self._database.read() as connection:
            async for bodies in (await connection.stream_scalars(query)).partitions(_CHUNK):
                for body in bodies:
                    yield decode(body)

    def present_nodes(self) -> AsyncIterator[Node]:
        return self._present(tables.nodes, Node)

    def present_requests(self) -> AsyncIterator[Request]:
        return self._present(tables.requests, Request)

    def present_inventory(self) -> AsyncIterator[Item]:
        any_item = reduce(or_, (kind.item_type for kind in kinds.KINDS))
        return self._present(tables.inventory, any_item)

    async def departed_inventory(self, limit: int) -> list[Item]:
        """The most recently deleted, oldest first."""
        any_item = reduce(or_, (kind.item_type for kind in kinds.KINDS))
        gone = tables.inventory.c.gone_at
        query = self.bodies(tables.inventory, gone.is_not(None)).order_by(gone.desc()).limit(limit)
        return (await self.decoded(any_item, query))[::-1]

    async def departed_nodes(self, limit: int) -> list[Node]:
        """The most recently deleted, oldest first."""
        gone = tables.nodes.c.gone_at
        query = self.bodies(tables.nodes, gone.is_not(None)).order_by(gone.desc()).limit(limit)
        return (await self.decoded(Node, query))[::-1]

    async def nodes_named(self, names: Collection[str]) -> list[Node]:
        """Every Node that has had one of these names, oldest first."""
        column = tables.nodes.c
        query = self.bodies(tables.nodes, column.name.in_(names)).order_by(column.created_at)
        return await self.decoded(Node, query)

    async def request(self, uid: str) -> Request | None:
        query = self.bodies(tables.requests, tables.requests.c.uid == uid)
        return next(iter(await self.decoded(Request, query)), None)

    async def requests(
        self,
        limit: int,
        cursor: str | None = None,
        *,
        name: str | None = None,
        node: str | None = None,
        state: State | None = None,
    ) -> Page[Request]:
        """Newest first."""
        column = tables.requests.c
        wanted = narrowest_first(
            {column.name: name and stored_name(name), column.node: node, column.state: state}
        )
        return await self._page_of_requests(self.bodies(tables.requests, *wanted), limit, cursor)

    async def uids_matching(self, wanted: Matcher, nodes: Matcher, limit: int) -> list[str]:
        """Of requests by name, UID or node, newest first. Only indexes are read."""
        column = tables.requests.c
        ways = (
            matching(column.name, wanted),
            column.node.in_(values_matching(tables.requests, "node", self._cluster_id, nodes)),
            column.uid.in_(wanted.names.union(wanted.parts)),
        )
        ours = select(column.created_at, column.uid).where(column.cluster_id == self._cluster_id)
        # An expression, or the planner would read whole rows in the order of their time.
        newest = ours.order_by(func.coalesce(column.created_at, column.created_at).desc())
        found: set[tuple[datetime, str]] = set()
        async with self._database.read() as connection:
            for way in ways:
                rows = await connection.execute(newest.where(way).limit(limit))
                found.update((at, uid) for at, uid in rows)
        return [uid for _, uid in sorted(found, reverse=True)[:limit]]

    async def requests_with(self, uids: Collection[str]) -> list[Request]:
        query = self.bodies(tables.requests, tables.requests.c.uid.in_(uids))
        return await self.decoded(Request, query)

    async def decided_requests(self, limit: int, cursor: str | None = None) -> Page[Request]:
        """Newest first."""
        decided = tables.requests.c.state != State.PENDING.value
        return await self._page_of_requests(self.bodies(tables.requests, decided), limit, cursor)

    async def _page_of_requests(
        self, query: Select[Any], limit: int, cursor: str | None
    ) -> Page[Request]:
        column = tables.requests.c
        query = _newest_first(query, column.created_at, column.uid, cursor)
        found = await self.decoded(Request, query.limit(limit + 1))
        last = found[limit - 1] if len(found) > limit else None
        return Page(found[:limit], to_cursor((last.created_at, last.uid)) if last else None)

    async def documents(self, uid: str) -> Documents | None:
        column = tables.request_documents.c
        query = select(column.uid, column.request_pem, column.certificate_pem).where(
            column.cluster_id == self._cluster_id, column.uid == uid
        )
        async with self._database.read() as connection:
            row = (await connection.execute(query)).first()
        return Documents(*row) if row else None

    async def final_audits(self, uids: Collection[str]) -> dict[str, Audit]:
        column = tables.request_audits.c
        query = select(column.uid, column.body).where(
            column.cluster_id == self._cluster_id, column.uid.in_(uids)
        )
        async with self._database.read() as connection:
            rows = await connection.execute(query)
        return {uid: msgspec.json.decode(body, type=Audit) for uid, body in rows}

    async def observations(self, node: str, limit: int) -> list[Observation]:
        """A node's most recent observations, oldest first."""
        column = tables.observations.c
        query = (
            select(column["key"], column.node, column.at, column.type, column.message)
            .where(column.cluster_id == self._cluster_id, column.node == node)
            .order_by(column.at.desc())
            .limit(limit)
        )
        async with self._database.read() as connection:
            return [Observation(*row) for row in await connection.execute(query)][::-1]

    async def blind_spells(self, limit: int = 500) -> list[BlindSpell]:
        """The most recent periods in which we were not watching, oldest first."""
        column = tables.blind_spells.c
        query = (
            select(column.started_at, column.reason, column.ended_at)
            .where(column.cluster_id == self._cluster_id)
            .order_by(column.started_at.desc())
            .limit(limit)
        )
        async with self._database.read() as connection:
            return [BlindSpell(*row) for row in await connection.execute(query)][::-1]

    async def all_facts(self, kind: str, shape: type[T]) -> list[T]:
        return await self.decoded(shape, self.bodies(tables.facts, tables.facts.c.kind == kind))

    async def facts(
        self,
        kind: str,
        shape: type[T],
        limit: int,
        cursor: str | None = None,
        *,
        node: str | Matcher | None = None,
        since: datetime | None = None,
    ) -> Page[T]:
        """Newest first."""
        column = tables.facts.c
        query = self.bodies(tables.facts, column.kind == kind).add_columns(column.at, column["key"])
        if isinstance(node, Matcher):
            query = query.where(matching(column.node, node))
        elif node is not None:
            query = query.where(column.node == node)
        if since is not None:
            query = query.where(column.at >= since)
        query = _newest_first(query, column.at, column["key"], cursor).limit(limit + 1)
        async with self._database.read() as connection:
            rows = (await connection.execute(query)).all()
        items = [msgspec.json.decode(row[0], type=shape) for row in rows[:limit]]
        return Page(items, to_cursor(tuple(rows[limit - 1][1:])) if len(rows) > limit else None)


def _newest_first(
    query: Select[Any], at: ColumnElement[Any], key: ColumnElement[Any], cursor: str | None
) -> Select[Any]:
    if cursor:
        moment, last = from_cursor(cursor, tuple[datetime, str])
        if moment.tzinfo is None or not 1970 < moment.year < 9000:
            raise InvalidInputError("cursor: not one that this list gave out")
        query = query.where(tuple_(at, key) < (moment.astimezone(UTC), last))
    return query.order_by(at.desc(), key.desc())
