"""PostgreSQL's advisory locks. One of them decides which replica records a cluster."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from itertools import count

from sqlalchemy import func, select, text
from sqlalchemy.ext.asyncio import AsyncConnection

from joinwatch.store.database import Database, RejectedError, StoreError, as_store_error

# The first half of each lock's key ("jw" and a number); the second is the cluster's id.
MIGRATION_LOCK = 0x6A770001
LEDGER_LOCK = 0x6A770002
RECORDER_LOCK = 0x6A770003
_BATCH_LOCK = 0x6A770004
# Its second half is random. It tells our session from a later one with the same process id.
_SESSION_LOCK = 0x6A770005

# The server ends a leader's session after this much silence, which frees its locks.
LEADER_SILENCE_SECONDS = 10

_TAKE = text(
    "SELECT id FROM unnest(CAST(:ids AS integer[])) AS id "
    f"WHERE pg_try_advisory_lock({RECORDER_LOCK}, id)"
)
_WAIT_FOR_BATCHES = text(f"SELECT pg_advisory_xact_lock({_BATCH_LOCK}, :id)")
_IS_TAKEN = text(
    "SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid() "
    f"AND classid = {_SESSION_LOCK}"
)
_POOLED = "a pooler shares our sessions with other clients; set it to session mode"
_HOLDS = text(
    "SELECT count(*) = 2 FROM pg_locks WHERE locktype = 'advisory' AND granted AND pid = :pid "
    "AND (CAST(classid AS bigint), CAST(objid AS bigint)) "
    f"IN (({RECORDER_LOCK}, :id), ({_SESSION_LOCK}, :token))"
)


class LeaderLocks:
    """One session holds the locks of all the clusters that this replica leads.

    Nothing that can wait for a lock runs on it, so no cluster can hold up the others.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._session: AsyncConnection | None = None
        self._identity: dict[str, int] = {}
        self._in_use = asyncio.Lock()
        self._failure: StoreError | None = None
        self._asked_at = float("-inf")
        self._next_term = count(1)
        # By cluster id. A lock that is lost and taken again has a new term.
        self.terms: dict[int, int] = {}

    @property
    def surely_alive(self) -> bool:
        """Whether the server cannot yet have ended the session for its silence."""
        return time.monotonic() - self._asked_at < LEADER_SILENCE_SECONDS - 1

    @property
    def is_open(self) -> bool:
        return self._session is not None

    async def take(self, cluster_ids: Collection[int]) -> None:
        """Those of these locks that are free."""
        async with self.transaction() as session:
            wanted = [each for each in cluster_ids if each not in self.terms]
            for taken in await session.scalars(_TAKE, {"ids": wanted}):
                self.terms[taken] = next(self._next_term)

    async def release(self, cluster_id: int) -> None:
        """With the last lock, the session ends too."""
        with suppress(StoreError):
            async with self._turn():
                held = self.terms.pop(cluster_id, None)
                if not self.terms:
                    await self._close()
                elif held:
                    async with self._transaction() as session:
                        unlock = func.pg_advisory_unlock(RECORDER_LOCK, cluster_id)
                        await session.execute(select(unlock))

    async def prove(self, connection: AsyncConnection, cluster_id: int) -> None:
        """Lets a transaction on another connection write as the leader, or raises StoreError.

        A new leader's first batch waits here for the old leader's last one. A batch that the old
        leader begins later finds that its lock is gone.
        """
        term, identity = self.terms.get(cluster_id), self._identity
        await connection.execute(_WAIT_FOR_BATCHES, {"id": cluster_id})
        if not (term and await connection.scalar(_HOLDS, identity | {"id": cluster_id})):
            raise StoreError("this replica has lost the lock that lets it record the cluster")

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        """On the session itself. If it fails, every lock is given up."""
        async with self._turn(), self._transaction() as session:
            yield session

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        earlier = self._failure
        async with self._in_use:
            # Or every cluster in the queue would wait for the same timeout, one after another.
            if self._failure is not earlier:
                raise StoreError(str(self._failure))
            try:
                yield
            except BaseException as error:
                if isinstance(error, StoreError):
                    self._failure = error
                # SQLAlchemy would reconnect by itself, and the new session would hold no lock.
                await self._close()
                raise

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[AsyncConnection]:
        with as_store_error(self._database.label):
            session, asked_at = self._session or await self._open(), time.monotonic()
            async with session.begin():
                if await session.scalar(select(func.pg_backend_pid())) != self._identity["pid"]:
                    raise StoreError(_POOLED)
                yield session
        self._asked_at = asked_at

    async def _open(self) -> AsyncConnection:
        self._session = session = await self._database.dedicated()
        token = secrets.randbits(31)
        async with session.begin():
            # A pooler's mode can be changed while we run, and a session never refuses a lock that
            # it holds already.
            if await session.scalar(_IS_TAKEN):
                raise StoreError(_POOLED)
            await session.execute(text(f"SET idle_session_timeout = '{LEADER_SILENCE_SECONDS}s'"))
            lock = func.pg_advisory_lock(_SESSION_LOCK, token)
            pid, _ = (await session.execute(select(func.pg_backend_pid(), lock))).one()
        self._identity = {"pid": pid, "token": token}
        return session

    async def _close(self) -> None:
        session, self._session = self._session, None
        self.terms.clear()
        if session is not None:
            with suppress(StoreError), as_store_error(self._database.label):
                await session.invalidate()
                await session.close()


class Leadership:
    """One replica records each cluster. On SQLite the only process always leads."""

    def __init__(self, database: Database, cluster_id: int, locks: LeaderLocks) -> None:
        self._database = database
        self._cluster_id = cluster_id
        self._locks = locks

    @property
    def term(self) -> int | None:
        return self._locks.terms.get(self._cluster_id) if self._database.is_postgres else 1

    @property
    def held(self) -> bool:
        """As far as we have heard."""
        return self.term is not None

    @property
    def surely_held(self) -> bool:
        return self.held and (self._locks.surely_alive or not self._database.is_postgres)

    async def try_to_take(self) -> bool:
        try:
            self._database.require_no_loss()
        except StoreError:
            # Step down, so that a replica that was started on the restored database can lead.
            await self.release()
            raise
        if not self.held:
            await self._locks.take([self._cluster_id])
        return self.held

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        if not self.held:
            raise StoreError("this replica does not record the cluster")
        try:
            async with self._database.write() as connection:
                if self._database.is_postgres:
                    await self._locks.prove(connection, self._cluster_id)
                yield connection
        except RejectedError:
            raise
        except StoreError:
            # Another replica may be able to write.
            await self.release()
            raise

    async def release(self) -> None:
        await self._locks.release(self._cluster_id)
