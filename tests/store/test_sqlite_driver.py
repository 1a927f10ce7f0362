"""Fewer trips to SQLite's thread must change nothing that is stored or read."""

import asyncio
import random
import sqlite3
import threading
from datetime import datetime, timedelta, timezone

import pytest
from sqlalchemy import func, insert, select, text

from joinwatch.model.history import Fact
from joinwatch.model.value import now
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import StoreError
from joinwatch.store.notices import Notices
from joinwatch.store.records import write_records
from joinwatch.store.schema import open_database
from joinwatch.store.sqlite_driver import Driver
from joinwatch.store.tables import facts, open_intents

TABLE = "CREATE TABLE t (a INTEGER PRIMARY KEY, b TEXT)"
STATEMENTS = (
    "INSERT INTO t (a, b) VALUES (?, ?) ON CONFLICT (a) DO UPDATE SET b = excluded.b",
    "INSERT INTO t (a, b) VALUES (?, ?) ON CONFLICT (a) DO NOTHING",
    "INSERT INTO t (a, b) VALUES (?, 'new') ON CONFLICT (a) DO UPDATE SET b = ?",
    "UPDATE t SET b = ?2 WHERE a = ?1",
)
COUNT = select(func.count()).select_from(open_intents)


@pytest.fixture
async def store(sqlite_url):
    async with open_database(sqlite_url) as database:
        yield await ClusterStore.open(database, Notices(database), "test")


def intents(store, numbers):
    return [{"cluster_id": store.id, "intent_id": f"{n:04}", "seq": n} for n in numbers]


async def stored_count(store):
    async with store.database.read() as connection:
        return await connection.scalar(COUNT)


async def test_many_rows_at_once_have_the_effect_of_one_after_another():
    seeded, plain = random.Random(1), sqlite3.connect(":memory:")
    plain.execute(TABLE)
    async with Driver(lambda: sqlite3.connect(":memory:")) as driver:
        await driver.execute(TABLE)
        for _ in range(100):
            sql, size = seeded.choice(STATEMENTS), seeded.choice([1, 7, 8, 9, 63, 64, 65, 200])
            rows = [(seeded.randrange(400), f"(?, '{seeded.random()}") for _ in range(size)]
            cursor = driver.cursor()
            await cursor.executemany(sql, rows)
            assert cursor.rowcount == plain.executemany(sql, rows).rowcount
            await cursor.execute("SELECT * FROM t")
            assert await cursor.fetchall() == plain.execute("SELECT * FROM t").fetchall()
    plain.close()


@pytest.mark.parametrize("count", [0, 99, 100, 101, 350])
async def test_every_row_is_read_whole_or_as_a_stream(store, count):
    async with store.database.write() as connection:
        await connection.execute(insert(open_intents), intents(store, range(-1, count)))
    query = select(open_intents.c.seq).where(open_intents.c.seq >= 0).order_by("seq")
    async with store.database.read() as connection:
        whole = list(await connection.scalars(query))
        parts = (await connection.stream_scalars(query)).partitions(30)
        assert whole == [seq async for part in parts for seq in part] == list(range(count))


async def test_a_statement_and_its_commit_are_one_trip_each(store, monkeypatch):
    trips, execute = [], Driver._execute
    monkeypatch.setattr(Driver, "_execute", lambda *call: trips.append(call) or execute(*call))
    async with store.database.write() as connection:
        await connection.execute(insert(open_intents), intents(store, range(300)))
    assert len(trips) == 2
    await store.share([Fact("kind", "key", now(), {})], "topic")
    assert len(trips) == 3


async def test_a_failed_statement_undoes_its_whole_transaction(store):
    async def write():
        async with store.database.write() as connection:
            await connection.execute(insert(open_intents), intents(store, [500]))
            await connection.execute(insert(open_intents), intents(store, [*range(100), 0]))

    with pytest.raises(StoreError, match="UNIQUE"):
        await write()
    assert await stored_count(store) == 0


async def test_the_reads_of_one_block_see_one_state(store):
    async with store.database.read() as reader:
        assert await reader.scalar(COUNT) == 0
        async with store.database.write() as writer:
            await writer.execute(insert(open_intents), intents(store, [1]))
        assert await reader.scalar(COUNT) == 0
    assert await stored_count(store) == 1


async def test_a_write_that_is_cancelled_in_a_statement_leaves_no_lock_and_no_row(store):
    inside, go_on = threading.Event(), threading.Event()

    def hang():
        inside.set()
        return go_on.wait(30)

    async def write():
        async with store.database.write() as connection:
            driver = (await connection.get_raw_connection()).driver_connection
            await driver.create_function("hang", 0, hang)
            await connection.execute(insert(open_intents), intents(store, range(300)))
            await connection.execute(text("SELECT hang() FROM open_intents"))

    task = asyncio.create_task(write())
    await asyncio.to_thread(inside.wait)
    task.cancel()
    go_on.set()
    with pytest.raises(asyncio.CancelledError):
        await task
    async with store.database.write() as connection:
        await connection.execute(insert(open_intents), intents(store, [1]))
    assert await stored_count(store) == 1


async def test_shared_facts_are_stored_exactly_like_any_others(store):
    at = datetime(2026, 3, 1, 0, 30, tzinfo=timezone(timedelta(hours=2)))
    batch = [Fact("kind", str(n % 50), at, {"n": n}, "é'" * (n % 2), n % 3 == 0) for n in range(70)]

    async def raw_rows():
        async with store.database.write() as connection:
            rows = (await connection.execute(text("SELECT * FROM facts ORDER BY key"))).all()
            await connection.execute(facts.delete())
        return rows

    await store.share(batch, "topic")
    shared = await raw_rows()
    async with store.database.write() as connection:
        await write_records(store.database, connection, store.id, batch)
    assert shared == await raw_rows()
    assert len(shared) == 50


async def test_shared_facts_are_stored_all_or_none(store):
    batch = [Fact("kind", key, now(), {}) for key in ("a", None)]
    with pytest.raises(StoreError, match="NOT NULL"):
        await store.share(batch, "topic")
    await store.share([Fact("kind", "b", now(), {})], "topic")
    async with store.database.read() as connection:
        assert list(await connection.scalars(select(facts.c["key"]))) == ["b"]


async def test_removing_many_facts_spares_other_kinds_and_clusters(database_url):
    async with open_database(database_url) as database:
        ours, theirs = [await ClusterStore.open(database, Notices(database), n) for n in "ab"]
        keys = [str(n) for n in range(1100)]
        for store, kind in ((ours, "gone"), (ours, "kept"), (theirs, "gone")):
            await store.share([Fact(kind, key, now(), {}) for key in keys], "topic")
        await ours.share([Fact("gone", key, now(), None) for key in keys], "topic")
        left = select(facts.c.cluster_id, facts.c.kind, func.count()).group_by("cluster_id", "kind")
        async with database.read() as connection:
            found = set(await connection.execute(left))
        assert found == {(ours.id, "kept", 1100), (theirs.id, "gone", 1100)}
