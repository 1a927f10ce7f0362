"""The locks of many clusters on one PostgreSQL session."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from joinwatch.model.history import Fact
from joinwatch.model.ledger import Action, Draft, Outcome
from joinwatch.model.value import now
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.database import StoreError
from joinwatch.store.fleet import FleetStore
from joinwatch.store.locks import RECORDER_LOCK
from joinwatch.store.notices import Notices
from joinwatch.store.schema import open_database
from joinwatch.store.tables import clusters
from tests.fixtures.waiting import eventually

HERE = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
END_THE_LEADER = (
    "SELECT pg_terminate_backend(pid, 5000) FROM (SELECT DISTINCT pid FROM pg_locks "
    f"WHERE classid = {RECORDER_LOCK} AND {HERE}) AS holders"
)
DRAFT = Draft("someone", Action.ACKNOWLEDGE, Outcome.DONE)


@pytest.fixture
async def replica(postgres_url):
    async with AsyncExitStack() as stack:

        async def start(count):
            database = await stack.enter_async_context(open_database(postgres_url))
            fleet, notices = FleetStore(database), Notices(database)
            stores = [
                await ClusterStore.open(database, notices, f"c{number}", fleet.locks)
                for number in range(count)
            ]
            for store in stores:
                stack.push_async_callback(store.leadership.release)
            return fleet, stores

        yield start


@pytest.fixture
def sql(postgres, postgres_url):
    return lambda statement: asyncio.to_thread(postgres.sql, statement, postgres_url)


async def test_each_cluster_has_one_leader_and_a_replica_has_few_connections(replica, sql):
    fleet, stores = await replica(25)
    await fleet.locks.take([store.id for store in stores])
    await asyncio.gather(
        *(store.record([], [DRAFT], now()) for store in stores), *(s.row() for s in stores)
    )
    sessions = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    assert int(await sql(sessions)) <= 18

    rival, theirs = await replica(3)
    await stores[1].leadership.release()
    await rival.locks.take([store.id for store in theirs])
    assert [store.leadership.held for store in stores[:3]] == [True, False, True]
    assert [store.leadership.held for store in theirs] == [False, True, False]


async def test_a_leader_whose_session_has_ended_cannot_write_after_the_next(replica, sql):
    (old_fleet, (old, unaware)), (_, (new, _)) = await replica(2), await replica(2)
    await old_fleet.locks.take([old.id, unaware.id])
    async with old.leadership.write():
        await sql(END_THE_LEADER)
        assert await new.leadership.try_to_take()
        first_batch = asyncio.create_task(new.record([], [], now()))
        await eventually(sql, f"SELECT pid FROM pg_locks WHERE NOT granted AND {HERE}")
    await first_batch

    assert unaware.leadership.held
    with pytest.raises(StoreError, match="has lost the lock"):
        await unaware.record([Fact("late", "", now(), DRAFT)], [], now())
    assert (await unaware.row()).recorded_until is None
    assert not old.leadership.held


async def test_a_cluster_whose_rows_are_locked_holds_up_no_other(replica, sql):
    (fleet, (hung, other)), (_, (blocker,)) = await replica(2), await replica(1)
    ids = [hung.id, other.id]
    await fleet.locks.take(ids)
    async with blocker.database.write() as connection:
        await blocker.ledger.lock(connection)
        await connection.execute(
            clusters.update().where(clusters.c.id == hung.id).values(paused_by=None)
        )
        stuck = asyncio.gather(
            hung.record([], [DRAFT], None), *(hung.ledger.append([DRAFT]) for _ in range(10))
        )
        await eventually(sql, f"SELECT pid FROM pg_locks WHERE NOT granted AND {HERE}")
        await other.record([], [DRAFT], None)
        assert await fleet.record_nothing_new(ids, ids, at := now()) == {other.id}
        assert (await fleet.glances(ids))[other.id].recorded_until == at
        assert not stuck.done()
    await stuck
    assert await hung.ledger.last_seq() == 11
