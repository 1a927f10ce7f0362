"""The database goes away, or takes no writes."""

import asyncio
import os
import resource
import signal
from contextlib import suppress

from joinwatch.sandbox.resources import CSRS, NODES
from joinwatch.store import database
from joinwatch.workflows.history import recorder
from tests.faults.agreement import assert_recovered, outcomes, stored
from tests.faults.steps import (
    PUT,
    REQUESTS,
    Barrier,
    approve,
    file_known,
    get,
    must_approve,
    shown_store_failure,
)
from tests.fixtures.service import QUICK, uid_of
from tests.fixtures.waiting import eventually


async def refuses_to_approve(joinwatch, admin, csr):
    status, body = await approve(joinwatch, csr)
    assert status == 503, body
    assert not (await admin.get(CSRS, csr["metadata"]["name"]))["status"].get("conditions")


async def test_what_happens_while_postgresql_restarts_is_still_recorded(
    admin, proxy, postgres_url, postgres_down, start
):
    joinwatch = await start(database=postgres_url, timing=QUICK)
    under_way, waiting = [await file_known(admin, joinwatch, n) for n in ("node-1", "node-2")]
    proxy.before(barrier := Barrier(), **PUT)
    decision = asyncio.create_task(approve(joinwatch, under_way))
    await barrier.holds()
    async with postgres_down():
        barrier.open()
        assert (await decision)[0] == 200
        await shown_store_failure(joinwatch)
        await refuses_to_approve(joinwatch, admin, waiting)
        fleeting = await admin.file_client("node-3")
        await admin.approve(fleeting)
        await admin.delete(CSRS, fleeting["metadata"]["name"])
        await admin.create_node("node-3")
    await assert_recovered(joinwatch, admin, blind=False)
    await must_approve(joinwatch, waiting)
    assert len(await assert_recovered(joinwatch, admin, blind=False)) == 3
    kept = await get(joinwatch, f"/csrs/{uid_of(fleeting)}")
    assert kept["deleted_at"]
    assert kept["request_pem"]
    assert await outcomes(joinwatch, under_way) == ["intent", "approved"]


async def test_an_approval_that_only_we_know_of_reaches_the_ledger_after_an_outage(
    admin, proxy, postgres_url, postgres_down, start
):
    joinwatch = await start(database=postgres_url, timing=QUICK)
    csr = await file_known(admin, joinwatch, "node-1")
    proxy.freeze_watches(REQUESTS)
    proxy.before(barrier := Barrier(), **PUT)
    decision = asyncio.create_task(approve(joinwatch, csr))
    await barrier.holds()
    async with postgres_down():
        barrier.open()
        assert (await decision)[0] == 200
        await admin.delete(CSRS, csr["metadata"]["name"])
        proxy.drop_connections()
    await assert_recovered(joinwatch, admin, blind=True)
    assert await outcomes(joinwatch, csr) == ["intent", "approved"]


async def test_sqlite_on_a_disk_that_takes_no_more(admin, start_process):
    process = await start_process()
    csr = await file_known(admin, process, "node-1")
    # Unlike file modes, this limit binds root too.
    usual = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    await admin.deny(await admin.file_client("node-2"))
    assert "disk" in await shown_store_failure(process)
    await refuses_to_approve(process, admin, csr)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, usual)
    await assert_recovered(process, admin, blind=False)
    await must_approve(process, csr)
    assert len(await assert_recovered(process, admin, blind=False)) == 2


async def test_postgresql_that_is_read_only_for_a_while(admin, postgres, postgres_url, start):
    """As behind a name that points at a standby, until it is pointed at the primary."""
    name = postgres_url.rpartition("/")[2]
    joinwatch = await start(database=postgres_url, timing=QUICK)
    csr = await file_known(admin, joinwatch, "node-1")
    for statement in (
        f"ALTER DATABASE {name} SET default_transaction_read_only = on",
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'",
    ):
        await asyncio.to_thread(postgres.sql, statement)
    await admin.deny(await admin.file_client("node-2"))
    await eventually(lambda: "read-only" in (joinwatch.cluster.recorder.error or ""))
    await shown_store_failure(joinwatch)
    await refuses_to_approve(joinwatch, admin, csr)
    await get(joinwatch, "/audit")
    await asyncio.to_thread(postgres.sql, f"ALTER DATABASE {name} RESET ALL")
    await assert_recovered(joinwatch, admin, blind=False)
    await must_approve(joinwatch, csr)
    assert len(await assert_recovered(joinwatch, admin, blind=False)) == 2


async def test_postgresql_that_stops_answering(admin, postgres, postgres_url, start, monkeypatch):
    monkeypatch.setattr(database, "STATEMENT_SECONDS", 2)
    joinwatch = await start(database=postgres_url, timing=QUICK)
    csr = await file_known(admin, joinwatch, "node-1")
    sessions = "SELECT pid FROM pg_stat_activity WHERE application_name = 'joinwatch'"
    backends = (await asyncio.to_thread(postgres.sql, sessions)).split()
    frozen = [*postgres.workspace.pids().values(), *map(int, backends)]

    def send(number):
        for pid in frozen:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        await admin.deny(await admin.file_client("node-2"))
        async with asyncio.timeout(40):
            await asyncio.gather(
                shown_store_failure(joinwatch), refuses_to_approve(joinwatch, admin, csr)
            )
    finally:
        send(signal.SIGCONT)
    await assert_recovered(joinwatch, admin, blind=False)
    await must_approve(joinwatch, csr)
    assert len(await assert_recovered(joinwatch, admin, blind=False)) == 2


async def test_an_outage_that_overflows_the_buffer(
    admin, postgres_url, postgres_down, start, monkeypatch
):
    joinwatch = await start(database=postgres_url, timing=QUICK)
    await admin.create_node("leaving")
    gone, decided = [await file_known(admin, joinwatch, node) for node in ("node-a", "node-b")]
    await assert_recovered(joinwatch, admin, blind=False)
    monkeypatch.setattr(recorder, "_MAX_BUFFERED", 20)
    monkeypatch.setattr(recorder, "_CROWDED_WHEN_LIVE", 10)
    async with postgres_down():
        await shown_store_failure(joinwatch)
        for number in range(30):
            await admin.file_client(f"node-{number}")
        await admin.delete(CSRS, gone["metadata"]["name"])
        await admin.delete(NODES, "leaving")
        await admin.approve(decided)
        await joinwatch.seen(await admin.file_client("node-last"))
        await eventually(lambda: not joinwatch.view.nodes.get("leaving"))
        assert len(joinwatch.cluster.recorder._buffer) == 20
        warnings = (await get(joinwatch))["warnings"]
        assert any("missing from the history" in warning["message"] for warning in warnings)
    assert list(await assert_recovered(joinwatch, admin, blind=True)) == [uid_of(decided)]
    assert (await get(joinwatch, f"/csrs/{uid_of(gone)}"))["deleted_at"]
    async with stored(joinwatch) as store:
        assert "the database was unusable" in (await store.history.blind_spells())[0].reason
