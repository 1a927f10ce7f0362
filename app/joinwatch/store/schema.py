"""Opens a database for use: claims a SQLite file, and brings the schema up to date."""

import os
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import (
    Column,
    Connection,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    func,
    inspect,
    select,
)

from joinwatch.assets import MIGRATIONS
from joinwatch.model.errors import InvalidInputError
from joinwatch.store.database import Database, StoreError
from joinwatch.store.file_lock import lock_now
from joinwatch.store.locks import MIGRATION_LOCK
from joinwatch.store.tables import metadata

if TYPE_CHECKING:
    from alembic.config import Config

# Alembic's own table. Alembic takes 8 MB, so it is imported only for a migration.
_version = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)
REVISIONS = sorted(file.name[:4] for file in (MIGRATIONS / "versions").glob("[0-9]*.py"))


@asynccontextmanager
async def open_database(url: str) -> AsyncIterator[Database]:
    """For the one process that writes a SQLite file, or any replica on PostgreSQL."""
    database = Database(url)
    async with AsyncExitStack() as stack:
        if database.file:
            stack.enter_context(_claim(database.file))
        stack.push_async_callback(database.close)
        if database.is_postgres:
            await database.require_suitable_server()
        async with database.write() as connection:
            if database.is_postgres:
                await connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK, 0)))
            await connection.run_sync(_upgrade, database.label)
        if database.file:
            await database.close()
            _use_write_ahead_log(database.file)
            await database.guard_file()
        yield database


@asynccontextmanager
async def open_for_reading(url: str) -> AsyncIterator[Database]:
    """For commands that run beside a server. Creates and migrates nothing."""
    database = Database(url)
    try:
        if database.file and not database.file.is_file():
            raise InvalidInputError(f"there is no database at {database.file}")
        async with database.read() as connection:
            # The ledger, which is what commands read, has the same columns in every schema.
            if not await connection.run_sync(_revision, database.label):
                raise InvalidInputError(
                    f"the database {database.label} is empty; run `joinwatch serve` on it first"
                )
        yield database
    finally:
        await database.close()


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _revision(connection: Connection, label: str) -> str | None:
    if not inspect(connection).has_table(_version.name):
        return None
    found: str | None = connection.scalar(select(_version.c.version_num))
    if found and found not in REVISIONS:
        raise InvalidInputError(
            f"the database {label} is from a newer joinwatch (schema {found}) and was left "
            "untouched; upgrade joinwatch"
        )
    return found


def _upgrade(connection: Connection, label: str) -> None:
    found = _revision(connection, label)
    if found is None:
        # Without `checkfirst`, another program's table of the same name is an error.
        metadata.create_all(connection, checkfirst=False)
        _version.create(connection, checkfirst=True)
        connection.execute(_version.insert().values(version_num=REVISIONS[-1]))
    elif found != REVISIONS[-1]:
        from alembic import command

        command.upgrade(alembic_config(connection), "head")


def _use_write_ahead_log(file: Path) -> None:
    """Call this last.

    It rewrites the file's header, and a file that we refuse must stay as it is.
    """
    try:
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.Error as error:
        raise StoreError(f"cannot use the database {file}: {error}") from None


@contextmanager
def _claim(file: Path) -> Iterator[None]:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        # Lock a separate file, because closing any handle on the database would drop SQLite's
        # locks.
        lock = os.open(f"{file.resolve()}.lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise StoreError(f"cannot write the database {file}: {error.strerror}") from None
    try:
        _take(lock, file)
        yield
    finally:
        os.close(lock)


def _take(lock: int, file: Path) -> None:
    try:
        lock_now(lock)
        os.close(os.open(file, os.O_CREAT | os.O_RDWR, 0o600))
    except BlockingIOError:
        raise InvalidInputError(
            f"another joinwatch is using the database {file}; stop it, pass another "
            "--database, or use PostgreSQL for replicas"
        ) from None
    except OSError as error:
        raise StoreError(f"cannot write the database {file}: {error.strerror}") from None
