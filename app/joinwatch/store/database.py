"""Connections to SQLite or PostgreSQL. Every failure is raised as a StoreError."""

import asyncio
import copy
import sqlite3
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, ExceptionContext, NullPool, Table, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from joinwatch.model.errors import InDoubtError, InvalidInputError, UnavailableError
from joinwatch.model.text import printable
from joinwatch.store.file_guard import BEGIN_WRITE, FileGuard, FileLostError, GuardedConnection
from joinwatch.store.loss import Loss
from joinwatch.store.postgres_url import SCHEME, parse_postgres_url
from joinwatch.store.prepared import PreparedInsert
from joinwatch.store.sqlite_driver import Driver

STATEMENT_SECONDS = 20.0
_CONNECT_SECONDS = 5.0
# The server releases the locks of a frozen or lost replica after this long.
_IDLE_LIMIT = "10s"
_OLDEST_POSTGRES = 14
_READ_ONLY = "25006"
_SQLITE_READERS = 4
# The most PostgreSQL connections, in all and for one cluster. With the session for locks and the
# one for LISTEN, a replica has at most 18.
_READERS, _CLUSTERS_READERS = 9, 5
_WRITERS, _CLUSTERS_WRITERS = 7, 3


class StoreError(UnavailableError):
    pass


class RejectedError(StoreError):
    """The database works, and will never take this value."""


class CommitInDoubtError(StoreError, InDoubtError):
    """PostgreSQL did not confirm a commit, which may have gone through all the same."""


def parse_url(text: str) -> URL:
    """Of a PostgreSQL URL this tells only the kind. `parse_postgres_url` reads the rest."""
    if SCHEME.match(text.strip()):
        return URL.create("postgresql+asyncpg")
    expected = "--database must look like sqlite:///FILE or postgresql://USER@HOST/NAME"
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise InvalidInputError(expected) from None
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite+aiosqlite")
    raise InvalidInputError(expected)


def _is_from_the_database(error: Exception) -> bool:
    # asyncpg is imported only for PostgreSQL, and its errors have no common base.
    from_asyncpg = type(error).__module__.partition(".")[0] == "asyncpg"
    return from_asyncpg or isinstance(error, SQLAlchemyError | OSError | sqlite3.Error)


@contextmanager
def as_store_error(label: str) -> Iterator[None]:
    try:
        yield
    except FileLostError as error:
        raise StoreError(str(error)) from None
    except Exception as error:
        if not _is_from_the_database(error):
            raise
        cause = getattr(error, "orig", None) or error
        reason = str(cause).partition("\n")[0].rpartition("'>: ")[2] or type(cause).__name__
        # PostgreSQL's classes for a data exception and a limit exceeded.
        rejected = str(getattr(cause, "sqlstate", "")).startswith(("22", "54"))
        kind = RejectedError if rejected else StoreError
        raise kind(f"cannot use the database {label}: {printable(reason, 300)}") from None


class Database:
    def __init__(self, url: str) -> None:
        self.url = parse_url(url)
        self.is_postgres = self.url.get_backend_name() == "postgresql"
        self.file = None if self.is_postgres else Path(self.url.database or "").expanduser()
        self.label = str(self.file)
        # The ids of the clusters whose ledger lacks entries that this process has seen.
        self.rolled_back: set[int] = set()
        self._file_guard: FileGuard | None = None
        self._sqlite_class: Any = sqlite3.Connection
        self._read_slots: asyncio.Semaphore | None = None
        self._write_slots: asyncio.Semaphore | None = None
        if self.file:
            self._reader = self._sqlite_engine(self.file, "BEGIN", _SQLITE_READERS)
            # SQLite allows one writer at a time, so writers queue for a pool of one connection.
            self._writer = self._sqlite_engine(self.file, BEGIN_WRITE, pool_size=1)
        else:
            from joinwatch.store.postgres_connection import Connector

            postgres_url = parse_postgres_url(url)
            self.label, self._connector = postgres_url.label, Connector(postgres_url)
            # Separate pools, so that a connection that was opened to a standby for reading is never
            # used to write.
            self._reader = self._postgres_engine(**_pool(_READERS))
            self._writer = self._postgres_engine(**_pool(_WRITERS))
            self._dedicated = self._postgres_engine(poolclass=NullPool)

    def for_one_cluster(self) -> Self:
        """The same database, but a cluster whose statements hang cannot take every connection."""
        if not self.is_postgres:
            return self
        limited = copy.copy(self)
        limited._read_slots = asyncio.Semaphore(_CLUSTERS_READERS)
        limited._write_slots = asyncio.Semaphore(_CLUSTERS_WRITERS)
        return limited

    @property
    def loss(self) -> Loss | None:
        """Why this is no longer the database that we wrote to, as far as has been noticed."""
        of_file = self._file_guard.loss if self._file_guard else None
        return of_file or (Loss.ROLLED_BACK if self.rolled_back else None)

    def require_no_loss(self) -> None:
        if self.loss:
            raise StoreError(self.loss.with_advice)

    async def require_suitable_server(self) -> None:
        """Refuse a PostgreSQL on which our locks would not keep two replicas apart."""
        # A prepared statement would not survive a change of session.
        from joinwatch.store.postgres_connection import is_shared

        options = {"command_timeout": STATEMENT_SECONDS, "statement_cache_size": 0}
        with as_store_error(self.label):
            connection = await self._connector.connect(**options)
            try:
                version = connection.get_server_version().major
                shared = await is_shared(self._connector, connection, **options)
            finally:
                connection.terminate()
        if version < _OLDEST_POSTGRES:
            raise InvalidInputError(
                f"the database {self.label} runs on PostgreSQL {version}, and joinwatch needs "
                f"{_OLDEST_POSTGRES} or later"
            )
        if shared:
            raise InvalidInputError(
                f"the database {self.label} is behind a pooler in transaction or statement mode. "
                "joinwatch keeps locks on its sessions, so two replicas could both lead. Connect "
                "directly, or set pool_mode = session"
            )

    async def guard_file(self) -> None:
        """From now on, fail every write once the SQLite file is deleted, swapped or overwritten.

        No connection may be open yet.
        """
        assert self.file is not None
        with as_store_error(self.label):
            self._file_guard = await asyncio.to_thread(FileGuard, self.file)
            self._sqlite_class = partial(GuardedConnection, self._file_guard)
            # Opened now, so that a deleted file can still be read and exported.
            async with AsyncExitStack() as stack:
                for engine in (self._writer, *[self._reader] * _SQLITE_READERS):
                    await stack.enter_async_context(engine.connect())

    async def checkpoint(self) -> None:
        if self._file_guard:
            with as_store_error(self.label):
                await asyncio.to_thread(self._file_guard.checkpoint)

    @asynccontextmanager
    async def read(self) -> AsyncIterator[AsyncConnection]:
        with as_store_error(self.label):
            async with _one_of(self._read_slots), self._reader.connect() as connection:
                yield connection

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        """A transaction that is on disk when the block ends."""
        committing = False
        try:
            with as_store_error(self.label):
                async with _one_of(self._write_slots), self._writer.begin() as connection:
                    yield connection
                    committing = True
        except StoreError as error:
            if committing and self.is_postgres:
                raise CommitInDoubtError(f"it may or may not have been stored: {error}") from None
            raise

    async def insert_alone(self, insert: PreparedInsert, rows: Iterable[Mapping[str, Any]]) -> None:
        """A transaction of one statement, for a caller who waits on it. Only for SQLite."""
        parameters = [insert.parameters(row) for row in rows]
        with as_store_error(self.label):
            async with self._writer.connect() as connection:
                assert connection.sync_connection is not None
                driver = connection.sync_connection.connection.driver_connection
                assert isinstance(driver, Driver)
                await driver.write_alone(BEGIN_WRITE, insert.sql, parameters)

    async def dedicated(self) -> AsyncConnection:
        """A PostgreSQL connection outside the pools, for locks and LISTEN. The caller closes it."""
        with as_store_error(self.label):
            return await self._dedicated.connect()

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        return postgresql.insert(table) if self.is_postgres else sqlite.insert(table)

    async def close(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()
        if self.is_postgres:
            await self._dedicated.dispose()
        guard, self._file_guard = self._file_guard, None
        if guard:
            guard.close()

    def _sqlite_engine(self, file: Path, begin: str, pool_size: int) -> AsyncEngine:
        path = file.absolute()

        def connect() -> sqlite3.Connection:
            # The driver's own transactions begin too late, and leave migrations out.
            connection: sqlite3.Connection = sqlite3.connect(
                path, _CONNECT_SECONDS, isolation_level=None, factory=self._sqlite_class
            )
            try:
                connection.execute("PRAGMA synchronous = FULL")
                connection.execute("PRAGMA foreign_keys = ON")
                if begin == BEGIN_WRITE and self._file_guard:
                    # Or a statement of many rows would keep its undo log in a temporary file.
                    connection.execute("PRAGMA temp_store = MEMORY")
            except BaseException:
                connection.close()
                raise
            return connection

        engine = create_async_engine(
            URL.create("sqlite+aiosqlite", database=str(path)),
            async_creator=lambda: Driver(connect),
            pool_size=pool_size,
            max_overflow=0,
            pool_timeout=STATEMENT_SECONDS,
            hide_parameters=True,
        )

        @event.listens_for(engine.sync_engine, "begin")
        def start(connection: Any) -> None:
            connection.connection.driver_connection.begin(begin)

        return engine

    def _postgres_engine(self, **options: Any) -> AsyncEngine:
        async def connect() -> Any:
            connection = await self._connector.connect(command_timeout=STATEMENT_SECONDS)
            try:
                # Not among the settings of the connection itself, where PgBouncer refuses it.
                limit = f"SET idle_in_transaction_session_timeout = '{_IDLE_LIMIT}'"
                await connection.execute(limit)
            except BaseException:
                connection.terminate()
                raise
            return connection

        engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=connect,
            hide_parameters=True,
            # Override the server's default: after taking a lock, we must see what its previous
            # holder wrote.
            isolation_level="READ COMMITTED",
            **options,
        )
        engine.dialect.do_ping = _ping  # type: ignore[method-assign]

        @event.listens_for(engine.sync_engine, "handle_error")
        def leave_a_standby(context: ExceptionContext) -> None:
            # After a failover, only new connections reach the primary.
            if getattr(context.original_exception, "sqlstate", "") == _READ_ONLY:
                context.is_disconnect = True

        return engine


def _ping(dbapi_connection: Any) -> bool:
    """One round trip. SQLAlchemy makes three, for poolers in transaction mode, which we refuse."""
    level, dbapi_connection.isolation_level = dbapi_connection.isolation_level, "autocommit"
    try:
        dbapi_connection.ping()
    finally:
        dbapi_connection.isolation_level = level
    return True


def _pool(size: int) -> dict[str, Any]:
    # All stay open once they were needed, because signing in costs more than many queries.
    return {"pool_size": size, "max_overflow": 0, "pool_pre_ping": True}


@asynccontextmanager
async def _one_of(slots: asyncio.Semaphore | None) -> AsyncIterator[None]:
    if slots is None:
        yield
        return
    try:
        async with asyncio.timeout(STATEMENT_SECONDS if slots.locked() else None):
            await slots.acquire()
    except TimeoutError:
        raise ConnectionError("this cluster's earlier statements have not finished") from None
    try:
        yield
    finally:
        slots.release()
