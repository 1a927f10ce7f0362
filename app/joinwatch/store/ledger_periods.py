"""Finds the entries of a period. They stay in the chain's order, even if the clock jumped."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, exists, false, func, or_, select
from sqlalchemy.ext.asyncio import AsyncConnection

from joinwatch.model.entry_times import times_of
from joinwatch.model.ledger import Entry, EntryFilter
from joinwatch.model.value import Value
from joinwatch.store.tables import ledger, ledger_times

CLOCK, DECIDED = "clock", "decided"


class Period(Value, frozen=True):
    """Its entries have numbers between `above` and `below`, and meet `conditions`."""

    above: int
    below: int
    conditions: tuple[ColumnElement[bool], ...] = ()
    # If given, only these numbers are its entries.
    seqs: frozenset[int] | None = None

    @property
    def bounds(self) -> list[ColumnElement[bool]]:
        """A list or a range. Given both, SQLite reads the whole range."""
        seq = ledger.c.seq
        if self.seqs is None:
            return [seq > self.above, seq < self.below]
        listed = sorted(each for each in self.seqs if self.above < each < self.below)
        return [seq.in_(listed) if listed else false()]


def time_rows(cluster_id: int, entry: Entry) -> list[dict[str, Any]]:
    times = times_of(entry)
    return [
        {"cluster_id": cluster_id, "seq": entry.seq, "kind": kind, "at": at}
        for kind, at in ((CLOCK, times.clock_at), (DECIDED, times.decided_at))
        if at and at != entry.at
    ]


class Periods:
    def __init__(
        self, connection: AsyncConnection, cluster_id: int, last_seq: int, last_at: datetime
    ) -> None:
        self._connection = connection
        self._cluster_id = cluster_id
        self._last_seq = last_seq
        self._last_at = last_at

    async def by_chain_time(self, where: EntryFilter) -> Period:
        above = 0 if where.since is None else await self._first_from(where.since) - 1
        below = self._last_seq + 1 if where.until is None else await self._first_from(where.until)
        return Period(min(above, below - 1), below)

    async def by_every_time(self, where: EntryFilter, unbroken: bool) -> Period:
        """Also matches an entry by its clock reading and, if asked, by the time of its decision.

        With `unbroken`, the result is a range with no gaps, which touches or overlaps the range of
        the previous period.
        """
        chain = await self.by_chain_time(where)
        times = ledger_times.c
        within = [
            times.cluster_id == self._cluster_id,
            times.kind.in_([CLOCK, DECIDED] if where.any_time else [CLOCK]),
            *([times.at >= where.since] if where.since else []),
            *([times.at < where.until] if where.until else []),
        ]
        ends = select(func.min(times.seq), func.max(times.seq)).where(*within)
        first, last = (await self._connection.execute(ends)).one()
        above, below = chain.above, chain.below
        if first is not None:
            below = min(max(below, last + 1), self._last_seq + 1)
            above = min(above, first - 1)
        if unbroken:
            # After the clock was set back, entries share one `at` until it catches up. Only their
            # clock readings show which period they belong to.
            if where.since and chain.above + 1 == chain.below:
                above = max(above, await self._last_clock_before(where.since, first))
            return Period(above, max(below, above + 1))
        if (above, below) == (chain.above, chain.below):
            return chain
        in_chain = and_(ledger.c.seq > chain.above, ledger.c.seq < chain.below)
        by_other_time = exists().where(*within, times.seq == ledger.c.seq)
        return Period(above, below, (or_(in_chain, by_other_time),))

    async def _last_clock_before(self, moment: datetime, seq: int | None) -> int:
        times = ledger_times.c
        query = select(func.max(times.seq)).where(
            times.cluster_id == self._cluster_id,
            times.kind == CLOCK,
            times.at < moment,
            times.seq < (seq or self._last_seq + 1),
        )
        return int(await self._connection.scalar(query) or 0)

    async def _first_from(self, moment: datetime) -> int:
        # The upper bound keeps out a damaged time, which SQLite may sort after every other.
        query = (
            select(ledger.c.seq)
            .where(
                ledger.c.cluster_id == self._cluster_id,
                ledger.c.at.between(moment, self._last_at),
                ledger.c.seq <= self._last_seq,
            )
            .order_by(ledger.c.at, ledger.c.seq)
            .limit(1)
        )
        seq = await self._connection.scalar(query)
        return int(seq) if seq is not None else self._last_seq + 1
