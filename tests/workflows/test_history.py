"""What is recorded, on both databases."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select

from joinwatch.model.requests import State
from joinwatch.model.watchdog import Watchdog
from joinwatch.sandbox.admin import Admin
from joinwatch.sandbox.resources import CSRS, NODES
from joinwatch.store import retention, tables
from joinwatch.workflows.history import maintenance
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually


@pytest.fixture
def start(admin, database_url, start_joinwatch):
    return lambda **options: start_joinwatch(database=database_url, **options)


async def test_a_restart_loses_nothing(admin, start):
    first = await start()
    await admin.create_node("worker-1", ["192.0.2.1"])
    csr = await admin.file_serving("worker-1", ["192.0.2.1"])
    await first.verdict(csr, "consistent")
    assert (await first.decide(csr)).outcome == "approved"
    certificate = await admin.wait_for_certificate(csr)
    await eventually(lambda: first.view.certificates)
    before = await first.ledger()
    await first.stop()

    await admin.delete(CSRS, csr["metadata"]["name"])
    second = await start()

    kept = await second.cluster.requests.request(uid_of(csr))
    assert kept.request.state is State.ISSUED
    assert kept.request.deleted_at is not None
    assert kept.audit.verdict == "consistent"
    documents = await second.cluster.requests.documents(uid_of(csr))
    assert documents.certificate_pem == certificate.decode()
    assert await second.ledger() == before
    await second.verdict(await admin.file_serving("worker-1", ["192.0.2.1"]), "verified")
    (spell,) = await second.cluster.store.history.blind_spells()
    assert spell.reason == "joinwatch was not running"
    assert spell.ended_at > spell.started_at


async def test_a_node_replaced_while_we_were_away_is_told_apart_by_uid(admin, start):
    old = await admin.create_node("worker-1", ["192.0.2.1"])
    await (await start()).stop()
    await admin.delete(NODES, "worker-1")
    new = await admin.create_node("worker-1", ["192.0.2.1"])

    joinwatch = await start()

    await joinwatch.cluster.recorder.caught_up()
    stored = await joinwatch.cluster.store.history.nodes_named(["worker-1"])
    deleted = {node.uid: node.deleted_at is not None for node in stored}
    assert deleted == {uid_of(old): True, uid_of(new): False}


async def row_counts(joinwatch):
    await joinwatch.cluster.recorder.caught_up()
    async with joinwatch.cluster.store.database.read() as connection:
        return {
            table.name: await connection.scalar(select(func.count()).select_from(table))
            for table in (tables.requests, tables.nodes, tables.observations, tables.ledger)
        }


async def test_heartbeats_and_replays_add_nothing(admin, proxy, start):
    joinwatch = await start(kubeconfig=proxy.write_kubeconfig())
    node = await admin.create_node("worker-1", ["192.0.2.1"])
    csr = await admin.file_serving("worker-1", ["192.0.2.1"])
    await admin.approve(csr)
    await eventually(lambda: joinwatch.view.certificates and joinwatch.view.server_version)
    before = await row_counts(joinwatch)
    changes = []
    with pytest.warns(DeprecationWarning, match="events.on"):
        joinwatch.view.listen(lambda _, new: changes.append(type(new).__name__))

    beat = node["status"]["conditions"][0] | {"lastHeartbeatTime": "2031-01-01T00:00:00Z"}
    await admin.patch_status(NODES, "worker-1", {"conditions": [beat]})
    proxy.expire_watches()
    await eventually(lambda: joinwatch.view.state == "stale" or "Source" in changes)
    await joinwatch.live()

    assert set(changes) == {"Source"}
    assert await row_counts(joinwatch) == before


async def test_a_cluster_that_is_down_at_start_is_stale_and_readable(admin, proxy, start):
    kubeconfig = proxy.write_kubeconfig()
    first = await start(kubeconfig=kubeconfig)
    csr = await admin.file_client("worker-1")
    await first.seen(csr)
    await first.stop()
    proxy.disconnect(times=None)

    second = await start(kubeconfig=kubeconfig, live=False)

    await eventually(lambda: second.view.state == "stale")
    assert [row.newest.uid for row in second.cluster.requests.backlog()] == [uid_of(csr)]
    await second.verdict(csr, "review")
    assert (await second.decide(csr, reason="blind")).outcome == "unavailable"
    for probe in ("/healthz", "/readyz"):
        assert (await second.http.get(probe)).status == 200
    proxy.clear()
    await second.verdict(csr, "consistent")


async def test_a_cluster_rebuilt_under_its_name_inherits_no_trust(
    admin, start_control_plane, start_joinwatch
):
    first = await start_joinwatch()
    await admin.create_node("cp-1", ["192.0.2.11"])
    await admin.approve(await admin.file_serving("cp-1", ["192.0.2.11"]))
    await eventually(lambda: first.view.certificates)
    await first.stop()

    rebuilt = await start_control_plane()
    second = await start_joinwatch(kubeconfig=rebuilt.kubeconfig)
    async with Admin(rebuilt) as there:
        await there.create_node("cp-1", ["192.0.2.11"])
        await second.verdict(await there.file_serving("cp-1", ["192.0.2.11"]), "consistent")
    assert [e.action for e in await second.ledger()] == ["outside-decision", "cluster-replaced"]


async def test_retention_spares_the_ledger_and_a_live_nodes_certificate(admin, start, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    joinwatch = await start(retention_days=0)
    await admin.create_node("stays", ["192.0.2.1"])
    await admin.create_node("goes")
    backing = await admin.file_serving("stays", ["192.0.2.1"])
    await admin.approve(backing)
    await admin.wait_for_certificate(backing)
    for number in range(5):
        await admin.file_client(f"old-{number}")
    await admin.call("DELETE", CSRS.path())
    await admin.delete(NODES, "goes")
    waiting = await admin.file_client("waits")
    await joinwatch.seen(waiting)
    await eventually(lambda: "goes" in joinwatch.view.nodes.departed)
    ledger = await joinwatch.ledger()

    await joinwatch.cluster.maintenance.prune(Watchdog())

    history = joinwatch.cluster.store.history
    assert {r.uid for r in (await history.requests(100)).items} == {
        uid_of(backing),
        uid_of(waiting),
    }
    assert (await history.documents(uid_of(backing))).certificate_pem
    assert [node.name for node in await history.nodes_named(["stays", "goes"])] == ["stays"]
    assert joinwatch.view.nodes.departed == {}
    assert "goes" not in joinwatch.cluster.timelines.tracker.summaries()
    assert await joinwatch.ledger() == ledger != []
    await joinwatch.stop()
    await (await start()).verdict(await admin.file_serving("stays", ["192.0.2.1"]), "verified")


async def test_a_certificate_is_kept_until_it_has_expired(admin, start, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 1)
    joinwatch = await start()
    history = joinwatch.cluster.store.history
    await admin.create_node("goes", ["192.0.2.1"])
    filed = {
        days: await admin.file_serving("goes", ["192.0.2.1"], expiration_seconds=days * 86400)
        for days in (300, 200, 30)
    }
    for csr in filed.values():
        await admin.approve(csr)
        await admin.wait_for_certificate(csr)
    await admin.call("DELETE", CSRS.path())
    await admin.delete(NODES, "goes")
    await eventually(lambda: joinwatch.view.nodes.departed and not len(joinwatch.view.requests))
    today = maintenance.now()

    for days_later, valid in ((91, (300, 200)), (201, (300,)), (301, ())):
        later = today + timedelta(days=days_later)
        monkeypatch.setattr(maintenance, "now", lambda later=later: later)
        await joinwatch.cluster.maintenance.prune(Watchdog())

        kept = {request.uid for request in (await history.requests(100)).items}
        assert kept == {uid_of(filed[days]) for days in valid}
        for uid in kept:
            assert (await history.documents(uid)).certificate_pem
