"""One cluster's ledger. Rows are only ever added."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import asdict, replace
from sqlalchemy import Connection, Select, bindparam, delete, func, insert, inspect, or_, select
from sqlalchemy.ext.asyncio import AsyncConnection

from joinwatch.model.entry_times import with_times
from joinwatch.model.ledger import (
    GENESIS,
    Action,
    Draft,
    Entry,
    EntryFilter,
    Outcome,
    entry_hash,
    fault_of,
)
from joinwatch.model.value import Value, now
from joinwatch.store.chain_guard import ChainGuard
from joinwatch.store.database import Database
from joinwatch.store.declaration_rows import DeclarationRows
from joinwatch.store.filters import narrowest_first
from joinwatch.store.ledger_matching import Matches
from joinwatch.store.ledger_periods import CLOCK, Period, Periods, time_rows
from joinwatch.store.ledger_rows import NO_END, LedgerRows, text_from, time_from
from joinwatch.store.locks import LEDGER_LOCK
from joinwatch.store.premises import premises_hold
from joinwatch.store.tables import ledger, ledger_times, open_intents

_CHUNK = 1000
_REQUESTS_A_READ = 200
_ADD_ENTRIES, _OPEN_INTENTS = insert(ledger), insert(open_intents)


class Head(Value, frozen=True):
    seq: int
    hash: str
    # The latest time in the chain that can be read.
    at: datetime | None


class Ledger:
    def __init__(self, database: Database, cluster_id: int, cluster: str) -> None:
        self._database = database
        self._cluster_id = cluster_id
        self.cluster = cluster
        self.guard = ChainGuard(database, cluster_id)
        self._declarations = DeclarationRows(database, cluster_id)
        ours = ledger.c.cluster_id == cluster_id
        self._rows = rows = LedgerRows(cluster, database.is_postgres)
        self._entries = select(*rows.columns).where(ours, rows.whole_number)
        # These statements are built only once, because every approval waits for them.
        self._lock = select(func.pg_advisory_xact_lock(LEDGER_LOCK, cluster_id))
        self._head = (
            select(ledger.c.seq, rows.text("hash"), rows.time)
            .where(ours, rows.whole_number, ledger.c.seq > 0, ledger.c.seq < NO_END)
            .order_by(ledger.c.seq.desc())
            .limit(1)
        )
        self._taken = select(ledger.c.once).where(
            ours, ledger.c.once.is_not(None), ledger.c.once.in_(bindparam("keys", expanding=True))
        )
        # Overwrite old rows. If entries were removed, their numbers are used again, and that must
        # not stop decisions.
        add = database.insert(ledger_times)
        self._index_times = add.on_conflict_do_update(
            index_elements=list(ledger_times.primary_key), set_={"at": add.excluded.at}
        )
        self._close_intents = delete(open_intents).where(
            open_intents.c.cluster_id == cluster_id,
            open_intents.c.intent_id.in_(bindparam("ids", expanding=True)),
        )

    async def append(self, drafts: Sequence[Draft]) -> list[Entry | None]:
        """The entries are on disk when this returns.

        A draft whose `once` key is used, or whose premise no longer holds, gives None.
        """
        async with self._database.write() as connection:
            entries = await self.append_in(connection, drafts)
        self.guard.committed(entries)
        return entries

    async def lock(self, connection: AsyncConnection) -> None:
        """Until the transaction ends. On SQLite every write transaction has the lock already."""
        if self._database.is_postgres:
            await connection.execute(self._lock)

    async def append_in(
        self, connection: AsyncConnection, drafts: Sequence[Draft]
    ) -> list[Entry | None]:
        await self.lock(connection)
        head, clock = await self._head_in(connection), now()
        # An entry's time is never before the previous entry's, even if the clock is set back. So a
        # period of time is one range of entries.
        seq, previous, at = head.seq, head.hash, max(head.at or clock, clock)
        await self.guard.before_append(connection, seq, previous)
        keys = [draft.once for draft in drafts if draft.once]
        taken = set(await connection.scalars(self._taken, {"keys": keys})) if keys else set()
        entries: list[Entry | None] = []
        rows = []
        holding = await premises_hold(self._declarations, connection, drafts)
        for draft, holds in zip(drafts, holding, strict=True):
            if not holds or (draft.once and draft.once in taken):
                entries.append(None)
                continue
            taken.add(draft.once)
            seq += 1
            evidence = draft.evidence if at == clock else with_times(draft.evidence, clock_at=clock)
            entry = self._chained(replace(draft, evidence=evidence), seq, at, previous)
            previous = entry.hash
            entries.append(entry)
            row = {**asdict(entry), "cluster_id": self._cluster_id, "once": draft.once}
            del row["cluster"]
            rows.append(row)
        if rows:
            await connection.execute(_ADD_ENTRIES, rows)
        if times := [row for each in entries if each for row in time_rows(self._cluster_id, each)]:
            await connection.execute(self._index_times, times)
        await self._track_intents(connection, drafts, entries)
        return entries

    async def _head_in(self, connection: AsyncConnection) -> Head:
        row = (await connection.execute(self._head)).first()
        if row is None:
            return Head(0, GENESIS, None)
        at = time_from(row[2])
        if at is None:
            earlier = await connection.execute(self._head.limit(_CHUNK))
            at = next(filter(None, (time_from(each[2]) for each in earlier)), None)
        return Head(row[0], text_from(row[1]), at)

    def _chained(self, draft: Draft, seq: int, at: datetime, previous: str) -> Entry:
        fields = asdict(draft) | {"action": draft.action.value, "outcome": draft.outcome.value}
        del fields["once"], fields["premise"]
        entry = Entry(cluster=self.cluster, seq=seq, at=at, previous=previous, hash="", **fields)
        return replace(entry, hash=entry_hash(entry))

    async def _track_intents(
        self, connection: AsyncConnection, drafts: Sequence[Draft], entries: list[Entry | None]
    ) -> None:
        opened = [
            {"cluster_id": self._cluster_id, "intent_id": entry.intent_id, "seq": entry.seq}
            for entry in entries
            if entry and entry.outcome == Outcome.INTENT
        ]
        closed = [d.intent_id for d in drafts if d.intent_id and d.outcome is not Outcome.INTENT]
        if opened:
            await connection.execute(_OPEN_INTENTS, opened)
        if closed:
            await connection.execute(self._close_intents, {"ids": closed})

    async def _read(self, query: Select[Any]) -> list[Entry]:
        async with self._database.read() as connection:
            return [self._rows.entry(row) for row in await connection.execute(query)]

    async def head(self) -> Head:
        async with self._database.read() as connection:
            return await self._head_in(connection)

    async def last_seq(self) -> int:
        return (await self.head()).seq

    async def has_misnumbered_row(self, after: int) -> bool:
        """Whether a row has a number that reads skip, either below 1 or after this entry."""
        seq = ledger.c.seq
        ours = select(ledger.c.cluster_id).where(ledger.c.cluster_id == self._cluster_id)
        beyond = ours.where(seq > after, or_(~self._rows.whole_number, seq >= NO_END))
        async with self._database.read() as connection:
            return bool(
                await connection.scalar(select(ours.where(seq < 1).exists() | beyond.exists()))
            )

    async def clock_reading_after(self, seq: int) -> datetime | None:
        """What the clock read at the next entry that was written while it was behind the chain."""
        times = ledger_times.c
        query = select(times.at).where(
            times.cluster_id == self._cluster_id, times.seq > seq, times.kind == CLOCK
        )
        async with self._database.read() as connection:
            found: datetime | None = await connection.scalar(query.order_by(times.seq).limit(1))
        return found

    async def entry(self, seq: int) -> Entry | None:
        return next(iter(await self._read(self._entries.where(ledger.c.seq == seq))), None)

    async def about(self, uids: Sequence[str], after: int = 0) -> AsyncIterator[list[Entry]]:
        """The entries of these requests that follow entry `after`, each request's oldest first."""
        for start in range(0, len(uids), _REQUESTS_A_READ):
            # No bound or order on `seq`, which could make the planner walk the whole chain.
            chosen = ledger.c.csr_uid.in_(uids[start : start + _REQUESTS_A_READ])
            found = await self._read(self._entries.where(chosen))
            yield sorted((e for e in found if e.seq > after), key=lambda entry: entry.seq)

    async def taken(self, keys: Sequence[str]) -> set[str]:
        """Which of these `once` keys the ledger has."""
        async with self._database.read() as connection:
            return set(await connection.scalars(self._taken, {"keys": keys}))

    async def open_intents(self) -> list[Entry]:
        seqs = select(open_intents.c.seq).where(open_intents.c.cluster_id == self._cluster_id)
        found = await self._read(self._entries.where(ledger.c.seq.in_(seqs)).order_by(ledger.c.seq))
        # Leave out damaged intents. An outcome copies its intent's fields, and would give the
        # damaged values a valid hash.
        return [entry for entry in found if not fault_of(entry)]

    async def open_intent(self, intent_id: str) -> Entry | None:
        """The intent with this id, if it is undamaged and nothing has concluded it."""
        column = open_intents.c
        seq = select(column.seq).where(
            column.cluster_id == self._cluster_id, column.intent_id == intent_id
        )
        found = await self._read(self._entries.where(ledger.c.seq.in_(seq)))
        return next((e for e in found if e.intent_id == intent_id and not fault_of(e)), None)

    async def last_of(self, actor: str, action: str) -> Entry | None:
        query = self._entries.where(ledger.c.actor == actor, ledger.c.action == action)
        return next(iter(await self._read(query.order_by(ledger.c.seq.desc()).limit(1))), None)

    async def attributions(self, uids: Sequence[str]) -> list[Entry]:
        """The entries that name the users who decided these requests."""
        naming = ledger.c.csr_uid.in_(uids), ledger.c.action == Action.ATTRIBUTION.value
        return await self._read(self._entries.where(*naming))

    async def entries(
        self, where: EntryFilter, limit: int, after: int | None = None, newest_first: bool = False
    ) -> list[Entry]:
        """The next entries after the one numbered `after`, in the order asked for."""
        narrow = where.since or where.until or where.node_matches or where.actor_matches
        period = await self.period(where) if narrow else Period(0, NO_END)
        if after is not None and newest_first:
            period = replace(period, below=min(period.below, after))
        elif after is not None:
            period = replace(period, above=max(period.above, after))
        order = ledger.c.seq.desc() if newest_first else ledger.c.seq
        return await self._read(self._matching(where, period).order_by(order).limit(limit))

    async def batches(
        self, where: EntryFilter, period: Period | None = None
    ) -> AsyncIterator[list[Entry]]:
        """All entries that match now, oldest first. No transaction stays open for a slow reader."""
        period = period or await self.period(where)
        while batch := await self._read(
            self._matching(where, period).order_by(ledger.c.seq).limit(_CHUNK)
        ):
            yield batch
            period = replace(period, above=batch[-1].seq)

    def _matching(self, where: EntryFilter, period: Period) -> Select[Any]:
        """Uses one bound on each side. Given two, SQLite may start at the wider one and scan."""
        names = ("csr_uid", "node", "actor", "outcome")
        equal = narrowest_first({ledger.c[name]: getattr(where, name) for name in names})
        return self._entries.where(*equal, *period.bounds, *period.conditions)

    async def period(self, where: EntryFilter, unbroken: bool = False) -> Period:
        """Where the entries lie that match the times and the typed text."""
        async with self._database.read() as connection:
            matches = Matches(connection, self._cluster_id, self._rows.whole_number)
            return await matches.within(await self._by_time(connection, where, unbroken), where)

    async def _by_time(
        self, connection: AsyncConnection, where: EntryFilter, unbroken: bool
    ) -> Period:
        head = await self._head_in(connection)
        if head.at is None or not (where.since or where.until):
            return Period(0, head.seq + 1)
        periods = Periods(connection, self._cluster_id, head.seq, head.at)
        # A command may read a database that no server of this release has migrated yet.
        if not await connection.run_sync(_has_times):
            return await periods.by_chain_time(where)
        return await periods.by_every_time(where, unbroken)


def _has_times(connection: Connection) -> bool:
    return inspect(connection).has_table(ledger_times.name)
