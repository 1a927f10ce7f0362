"""Finds the entries whose node or actor matches typed text, without reading every entry."""

from typing import Any

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Select, and_, exists, func, or_, select
from sqlalchemy.ext.asyncio import AsyncConnection

from joinwatch.model.ledger import Action, EntryFilter
from joinwatch.model.matching import Matcher
from joinwatch.store.ledger_periods import Period
from joinwatch.store.matching import matching, values_matching
from joinwatch.store.tables import ledger

# Up to this many entries are listed by number. With more, reading in order soon fills a page.
FEW = 5000


class Matches:
    def __init__(
        self, connection: AsyncConnection, cluster_id: int, whole_number: ColumnElement[bool]
    ) -> None:
        self._connection = connection
        self._cluster_id = cluster_id
        self._ours = and_(ledger.c.cluster_id == cluster_id, whole_number)

    async def within(self, period: Period, where: EntryFilter) -> Period:
        if where.node_matches:
            period = await self._by_node(period, where.node_matches)
        if where.actor_matches:
            period = await self._by_actor(period, where.actor_matches)
        return period

    async def _by_node(self, period: Period, wanted: Matcher) -> Period:
        if (seqs := await self._few("node", wanted)) is not None:
            return _only(period, seqs)
        first, last = await self._ends("node", wanted)
        return _narrowed(period, matching(ledger.c.node, wanted), first, last)

    async def _by_actor(self, period: Period, wanted: Matcher) -> Period:
        """An outside decision also matches by the user that a later entry names for it."""
        if (seqs := await self._few("actor", wanted)) is not None:
            return _only(period, seqs + await self._decisions_named(seqs))
        naming = ledger.alias("naming")
        named = exists().where(
            naming.c.cluster_id == self._cluster_id,
            naming.c.csr_uid == ledger.c.csr_uid,
            naming.c.action == Action.ATTRIBUTION.value,
            matching(naming.c.actor, wanted),
        )
        outside = ledger.c.action == Action.OUTSIDE_DECISION.value
        either = or_(matching(ledger.c.actor, wanted), and_(outside, named))
        return _narrowed(period, either, last=(await self._ends("actor", wanted))[1])

    async def _decisions_named(self, seqs: list[int]) -> list[int]:
        column = ledger.c
        naming = column.seq.in_(seqs), column.action == Action.ATTRIBUTION.value
        uids = list(
            await self._connection.scalars(select(column.csr_uid).where(self._ours, *naming))
        )
        named = column.csr_uid.in_(uids), column.action == Action.OUTSIDE_DECISION.value
        return list(await self._connection.scalars(select(column.seq).where(self._ours, *named)))

    async def _few(self, column: str, wanted: Matcher) -> list[int] | None:
        """The numbers of the entries that match, or None if there are many."""
        query = select(ledger.c.seq).where(
            self._ours, ledger.c[column].in_(self._names(column, wanted).limit(FEW + 1))
        )
        seqs = list(await self._connection.scalars(query.limit(FEW + 1)))
        return seqs if len(seqs) <= FEW else None

    async def _ends(self, column: str, wanted: Matcher) -> tuple[int, int]:
        names = self._names(column, wanted).subquery()
        own = select(ledger.c.seq).where(self._ours, ledger.c[column] == names.c.name).limit(1)
        first = own.order_by(ledger.c.seq).scalar_subquery()
        last = own.order_by(ledger.c.seq.desc()).scalar_subquery()
        query = select(func.min(first), func.max(last)).select_from(names)
        ends = (await self._connection.execute(query)).one()
        return ends[0] or 0, ends[1] or 0

    def _names(self, column: str, wanted: Matcher) -> Select[Any]:
        return values_matching(ledger, column, self._cluster_id, wanted)


def _only(period: Period, seqs: list[int]) -> Period:
    listed = frozenset(seqs)
    return replace(period, seqs=listed if period.seqs is None else listed & period.seqs)


def _narrowed(
    period: Period, condition: ColumnElement[bool], first: int = 0, last: int | None = None
) -> Period:
    below = period.below if last is None else min(period.below, last + 1)
    return Period(max(period.above, first - 1), below, (*period.conditions, condition), period.seqs)
