"""PostgreSQL as it is hosted: behind a pooler, with a standby, on a socket, and in old versions."""

import asyncio
import subprocess
import sys
from collections import Counter

import pytest

from joinwatch.model.errors import InvalidInputError
from joinwatch.sandbox.postgres import Postgres
from joinwatch.store.database import Database, StoreError
from joinwatch.store.locks import LeaderLocks
from joinwatch.store.loss import Loss
from joinwatch.store.schema import open_database
from tests.faults.agreement import assert_recovered
from tests.faults.steps import (
    PUT,
    WORKERS,
    approve,
    file_known,
    get,
    known,
    must_approve,
    post,
    shown_store_failure,
)
from tests.faults.test_lost_database import assert_says
from tests.fixtures.waiting import eventually
from tests.wide.hosted_postgres import Standby, pgbouncer

pytestmark = pytest.mark.slow

# docs/guides/database.md promises this one.
OLDEST = "postgresql=14"


def leads(replica):
    return replica.cluster.recorder.leading


@pytest.fixture
def replica(admin, start_joinwatch, proxy):
    async def start(url):
        kubeconfig = proxy.write_kubeconfig()
        joinwatch = await start_joinwatch(database=url, policy=WORKERS, kubeconfig=kubeconfig)
        joinwatch.database = url
        return joinwatch

    return start


async def two_replicas_work(admin, replica, url):
    first = await replica(url)
    await eventually(leads, first)
    second = await replica(url)
    await admin.wait_for_certificate(await admin.file_client("worker-1"))
    await must_approve(second, await admin.file_client("node-1"))
    assert (await post(second, "/nodes/node-9/quarantine", {"reason": "lost"}))[0] == 200
    await first.verdict(await admin.file_client("node-9"), "blocked")
    await assert_recovered(first, admin, blind=False)
    assert (leads(first), leads(second)) == (True, False)

    await first.stop()
    await admin.wait_for_certificate(await admin.file_client("worker-2"))
    decisions = await assert_recovered(second, admin, blind=False)
    assert Counter(entry.actor for entry in decisions.values()) == {"rule:workers": 2, "admin": 1}
    command = [sys.executable, "-c", "from joinwatch.cli.main import main; main()", "verify"]
    await asyncio.to_thread(subprocess.run, [*command, f"--database={url}"], check=True)


async def test_behind_pgbouncer_in_session_mode(admin, postgres, postgres_url, replica):
    with pgbouncer(postgres, "session", "default_pool_size = 40") as pooler:
        await two_replicas_work(admin, replica, pooler.url(postgres_url))


@pytest.mark.parametrize("mode", ["transaction", "statement"])
@pytest.mark.parametrize("more", ["", "default_pool_size = 1", "server_round_robin = 1"])
async def test_a_pooler_that_shares_sessions_is_refused(postgres, postgres_url, mode, more):
    with pgbouncer(postgres, mode, more) as pooler:
        url = pooler.url(postgres_url)
        # Fill its pool, so that it has a choice.
        busy = [postgres.programs / "psql", "-Xqo/dev/null", "-cSELECT pg_sleep(0.5)", url]
        await asyncio.gather(
            *(asyncio.to_thread(subprocess.run, busy, check=True) for _ in range(4))
        )
        with pytest.raises(InvalidInputError, match="pooler in transaction or statement mode"):
            async with open_database(url):
                pass
    tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"
    assert postgres.sql(tables, postgres_url) == "0"


async def test_a_pooler_that_is_switched_to_transaction_mode_gives_no_two_leaders(
    postgres, postgres_url
):
    with pgbouncer(postgres, "session") as pooler:
        databases = [Database(pooler.url(postgres_url)) for _ in range(2)]
        for database in databases:
            await database.require_suitable_server()
        pooler.switch_to("transaction")
        first, second = map(LeaderLocks, databases)
        await first.take([1])
        with pytest.raises(StoreError, match="session mode"):
            await second.take([1])
        assert (list(first.terms), list(second.terms)) == ([1], [])
        await first.release(1)
        for database in databases:
            await database.close()


@pytest.fixture
def pair():
    """A primary, its standby, and a URL that lists the standby first."""
    with Postgres() as primary:
        url = primary.create_database()
        with Standby(primary) as standby:
            yield primary, standby, url.replace("@", f"@127.0.0.1:{standby.port},")


async def test_a_failover_loses_nothing_and_needs_no_restart(admin, proxy, replica, pair):
    primary, standby, url = pair
    replicas = [await replica(url) for _ in range(2)]
    await must_approve(replicas[0], await admin.file_client("node-1"))
    waiting = await known(replicas[1], await file_known(admin, replicas[0], "node-2"))
    await assert_recovered(replicas[0], admin, blind=False)
    await eventually(asyncio.to_thread, standby.has_caught_up)

    await asyncio.to_thread(primary.stop)
    covered = await admin.file_client("worker-1")
    for each in replicas:
        await shown_store_failure(each)
        assert (await approve(each, waiting))[0] == 503
    assert len(proxy.seen(**PUT)) == 1

    await asyncio.to_thread(standby.promote)
    await admin.wait_for_certificate(covered)
    for each in replicas:
        await assert_recovered(each, admin, blind=False)
    await must_approve(replicas[1], waiting)
    assert len(await assert_recovered(replicas[0], admin, blind=False)) == 3
    assert sorted(map(leads, replicas)) == [False, True]


async def test_a_standby_that_lost_the_ledgers_tail_is_noticed(admin, proxy, replica, pair):
    primary, standby, url = pair
    joinwatch = await replica(url)
    lost, waiting = [await file_known(admin, joinwatch, node) for node in ("node-1", "node-2")]
    await assert_recovered(joinwatch, admin, blind=False)
    await eventually(asyncio.to_thread, standby.has_caught_up)
    await asyncio.to_thread(standby.stop_receiving)
    await must_approve(joinwatch, lost)

    await asyncio.to_thread(primary.stop)
    await asyncio.to_thread(standby.promote)
    covered = await admin.file_client("worker-1")
    await assert_says(joinwatch, Loss.ROLLED_BACK)
    assert "a standby that lagged" in (await get(joinwatch))["store_error"]
    assert (await approve(joinwatch, waiting))[0] == 503
    await joinwatch.verdict(covered, "verified")
    assert (leads(joinwatch), len(proxy.seen(**PUT))) == (False, 1)

    # A restart accepts the loss. The approval is then on record again, but not as ours.
    await joinwatch.stop()
    joinwatch = await replica(url)
    await admin.wait_for_certificate(covered)
    (entry,) = await eventually(joinwatch.ledger, lost)
    assert (entry.action, entry.outcome) == ("outside-decision", "approved")


async def test_a_socket_folder_and_a_password_that_needs_escaping():
    with Postgres() as server:
        server.stop()
        folder, command = server.workspace.folder, [server.programs / "postgres", "-D", "data"]
        server.workspace.start("postgres", [*command, "-k", folder, "-p", str(server.port)])
        server.workspace.wait_until("postgres", (folder / f".s.PGSQL.{server.port}").exists)
        await eventually(asyncio.to_thread, lambda: server._psql("SELECT 1").returncode == 0)
        server.sql("ALTER ROLE joinwatch PASSWORD 'p@ss/w:rd%+#?'")
        sign_in = "postgres://joinwatch:p%40ss%2Fw%3Ard%25%2B%23%3F@"
        for place in (
            f"/postgres?host={folder}&port={server.port}",
            f"{str(folder).replace('/', '%2F')}:{server.port}/postgres",
        ):
            async with open_database(sign_in + place) as database, database.read() as connection:
                found = await connection.exec_driver_sql("SELECT inet_server_addr()")
                assert found.scalar() is None


async def test_the_oldest_version_that_the_manual_promises(admin, replica):
    with Postgres([OLDEST]) as server:
        assert server.sql("SHOW server_version").startswith("14.")
        await two_replicas_work(admin, replica, server.create_database())


async def test_an_older_version_is_refused():
    with Postgres(["postgresql=13"]) as server, pytest.raises(InvalidInputError, match="needs 14"):
        async with open_database(server.url()):
            pass
