"""What is recorded, on both databases."""

import pytest

from joinwatch.model.requests import State
from joinwatch.sandbox.resources import CSRS, NODES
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

    kept = await second.cluster.browser.request(uid_of(csr))
    assert kept.request.state is State.ISSUED
    assert kept.request.deleted_at is not None
    assert kept.audit.verdict == "consistent"
    documents = await second.cluster.browser.documents(uid_of(csr))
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
