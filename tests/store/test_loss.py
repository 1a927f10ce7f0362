"""The database is deleted, swapped or restored while it is open."""

import asyncio
import subprocess
import sys
from contextlib import AsyncExitStack

import pytest

from joinwatch.model.history import Fact
from joinwatch.model.ledger import Action, Draft, EntryFilter, Outcome
from joinwatch.model.value import now
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import StoreError
from joinwatch.store.loss import Loss
from joinwatch.store.notices import Notices
from joinwatch.store.schema import open_database

DRAFT = Draft("dana", Action.APPROVE, Outcome.APPROVED)


def on_file(file, code):
    """In another process, because closing a handle in this one would drop SQLite's locks."""
    start = "import os, shutil, sqlite3, sys; file = sys.argv[1]; copy = file + '.copy'; "
    subprocess.run([sys.executable, "-c", start + code, str(file)], check=True)


BACK_UP = "sqlite3.connect(file).backup(sqlite3.connect(copy))"
COMPACT_COPY = "sqlite3.connect(file).execute('VACUUM INTO ?', [copy])"
FILE_FAULTS = {
    "deleted": ("os.remove(file)", Loss.DELETED),
    "swapped": ("os.replace(copy, file)", Loss.SWAPPED),
    "overwritten": ("shutil.copyfile(copy, file)", Loss.OVERWRITTEN),
    "emptied": ("os.truncate(file, 0)", Loss.OVERWRITTEN),
    "restored": ("sqlite3.connect(copy).backup(sqlite3.connect(file))", Loss.OVERWRITTEN),
    "log deleted": ("os.remove(file + '-wal')", Loss.LOG_GONE),
}


def postgres_tool(postgres, program, url, *arguments):
    subprocess.run([postgres.programs / program, f"--dbname={url}", *arguments], check=True)


def dump(postgres, url, file):
    postgres_tool(postgres, "pg_dump", url, "--format=custom", f"--file={file}")


def restore(postgres, url, file):
    postgres_tool(postgres, "pg_restore", url, "--clean", "--single-transaction", file)


@pytest.fixture
async def open_store():
    async with AsyncExitStack() as stack:

        async def opened(url):
            database = await stack.enter_async_context(open_database(url))
            return await ClusterStore.open(database, Notices(database), "prod")

        yield opened


WRITES = {
    "ledger": lambda store: store.ledger.append([DRAFT]),
    "shared fact": lambda store: store.share([Fact("kind", "key", now(), {})], "topic"),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("fault", FILE_FAULTS)
async def test_the_next_write_to_a_lost_file_fails(open_store, sqlite_url, fault, write):
    code, loss = FILE_FAULTS[fault]
    store = await open_store(sqlite_url)
    on_file(store.database.file, BACK_UP)
    await store.ledger.append([DRAFT])
    await store.database.checkpoint()
    on_file(store.database.file, code)
    for _ in range(2):
        with pytest.raises(StoreError, match=loss.value):
            await WRITES[write](store)
    assert store.database.loss is loss


async def test_a_compacted_copy_is_noticed_however_new_it_is(open_store, sqlite_url):
    store = await open_store(sqlite_url)
    on_file(store.database.file, COMPACT_COPY + "; shutil.copyfile(copy, file)")
    with pytest.raises(StoreError, match="overwritten"):
        await store.ledger.append([DRAFT])


async def test_a_file_that_goes_during_a_write_fails_that_write(open_store, sqlite_url):
    database = (await open_store(sqlite_url)).database
    with pytest.raises(StoreError, match="deleted"):
        async with database.write():
            database.file.unlink()


async def test_a_deleted_file_can_still_be_read_and_is_not_created_again(open_store, sqlite_url):
    store = await open_store(sqlite_url)
    written = await store.ledger.append([DRAFT])
    on_file(store.database.file, "[os.remove(file + end) for end in ('', '-wal', '-shm')]")
    reads = [store.ledger.entries(EntryFilter(), 10) for _ in range(10)]
    assert await asyncio.gather(*reads) == [written] * 10
    assert not store.database.file.exists()


@pytest.mark.parametrize(
    "chore",
    [
        BACK_UP,
        COMPACT_COPY,
        "shutil.copyfile(file, copy); os.utime(file); os.chmod(file, 0o640)",
        "sqlite3.connect(file).execute('VACUUM')",
        "sqlite3.connect(file).executescript('VACUUM; PRAGMA wal_checkpoint(TRUNCATE); ANALYZE')",
    ],
)
async def test_chores_on_the_file_are_no_loss(open_store, sqlite_url, chore):
    store = await open_store(sqlite_url)
    await store.ledger.append([DRAFT])
    on_file(store.database.file, chore)
    await store.ledger.append([DRAFT])
    await store.database.checkpoint()
    await store.ledger.guard.check()
    assert (store.database.loss, await store.ledger.last_seq()) == (None, 2)


async def test_a_write_that_is_rolled_back_is_no_loss(open_store, sqlite_url):
    store = await open_store(sqlite_url)

    async def fail_after_appending():
        async with store.database.write() as connection:
            await store.ledger.append_in(connection, [DRAFT])
            raise ZeroDivisionError

    for _ in range(3):
        with pytest.raises(ZeroDivisionError):
            await fail_after_appending()
    assert (await store.ledger.append([DRAFT]))[0].seq == 1


async def test_checks_beside_writes_are_no_loss(database_url, open_store, postgres):
    stores = [await open_store(database_url)]
    if stores[0].database.is_postgres:
        stores.append(await open_store(database_url))
        postgres.sql("VACUUM FULL", database_url)

    async def write(store):
        for _ in range(40):
            await store.ledger.append([DRAFT])

    async def check(store):
        for _ in range(40):
            await store.ledger.guard.check()
            await store.database.checkpoint()
            assert store.database.loss is None

    await asyncio.gather(*(job(store) for store in stores for job in (write, write, check)))
    assert await stores[0].ledger.last_seq() == 80 * len(stores)


@pytest.mark.parametrize("regrown", [0, 1, 5])
async def test_a_restored_postgresql_takes_no_entry_until_the_right_one_is_back(
    postgres, postgres_url, open_store, tmp_path, regrown
):
    writer, idle = await open_store(postgres_url), await open_store(postgres_url)
    await writer.ledger.append([DRAFT])
    dump(postgres, postgres_url, tmp_path / "old")
    await writer.ledger.append([DRAFT])
    await idle.ledger.guard.check()
    dump(postgres, postgres_url, tmp_path / "whole")

    restore(postgres, postgres_url, tmp_path / "old")
    await (await open_store(postgres_url)).ledger.append([DRAFT] * regrown)
    with pytest.raises(StoreError, match="restored"):
        await writer.ledger.append([DRAFT])
    await idle.ledger.guard.check()
    assert idle.database.loss is Loss.ROLLED_BACK
    assert await idle.ledger.last_seq() == 1 + regrown

    restore(postgres, postgres_url, tmp_path / "whole")
    await writer.ledger.guard.check()
    assert (await writer.ledger.append([DRAFT]))[0].seq == 3


async def test_another_postgresql_database_is_noticed_before_the_first_entry(
    postgres, postgres_url, open_store
):
    store = await open_store(postgres_url)
    postgres.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public", postgres_url)
    await open_store(postgres_url)
    await store.ledger.guard.check()
    assert store.database.loss is Loss.ROLLED_BACK
