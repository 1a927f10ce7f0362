import asyncio
import sqlite3
import stat
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from joinwatch.model.errors import JoinwatchError
from joinwatch.store.database import Database
from joinwatch.store.schema import REVISIONS, alembic_config, open_database, open_for_reading
from joinwatch.store.tables import metadata


async def open_and_close(url, how=open_database):
    async with how(url):
        pass


async def test_migrations_give_exactly_the_table_definitions(database_url):
    """A new database is made from the definitions, and an old one by the migrations."""

    def migrate(connection):
        config = alembic_config(connection)
        scripts = ScriptDirectory.from_config(config).walk_revisions()
        assert [script.revision for script in scripts] == REVISIONS[::-1]
        command.upgrade(config, "head")
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        return compare_metadata(context, metadata)

    database = Database(database_url)
    async with database.write() as connection:
        differences = await connection.run_sync(migrate)
    await database.close()
    assert differences == []


async def test_replicas_can_migrate_together(postgres_url):
    await asyncio.gather(*(open_and_close(postgres_url) for _ in range(4)))
    async with open_for_reading(postgres_url) as database, database.read() as connection:
        assert await connection.scalar(text("SELECT count(*) FROM alembic_version")) == 1


@pytest.mark.parametrize("how", [open_database, open_for_reading])
async def test_a_database_from_a_newer_release_is_refused(database_url, how):
    async with open_database(database_url) as database, database.write() as connection:
        await connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(JoinwatchError, match=r"newer joinwatch \(schema 9999\)"):
        await open_and_close(database_url, how)


async def test_a_refused_file_is_untouched(sqlite_url, tmp_path):
    file = tmp_path / "joinwatch.db"
    with closing(sqlite3.connect(file)) as newer:
        newer.executescript("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    before = file.read_bytes()
    with pytest.raises(JoinwatchError, match="newer"):
        await open_and_close(sqlite_url)
    assert file.read_bytes() == before


async def test_a_sqlite_file_is_private_and_has_one_writer(sqlite_url, tmp_path):
    async with open_database(sqlite_url) as database:
        with pytest.raises(JoinwatchError, match="another joinwatch is using"):
            await open_and_close(sqlite_url)
        await open_and_close(sqlite_url, open_for_reading)
        async with database.read() as connection:
            assert await connection.scalar(text("PRAGMA journal_mode")) == "wal"
    assert stat.S_IMODE((tmp_path / "joinwatch.db").stat().st_mode) == 0o600


async def test_a_wrong_database_is_named_without_its_password(postgres):
    url = postgres.url("missing").replace("@", ":hunter2@", 1)
    with pytest.raises(JoinwatchError, match="cannot use the database") as refusal:
        await open_and_close(url)
    assert "hunter2" not in str(refusal.value)
