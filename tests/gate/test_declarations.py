"""Quarantines, expected joins and first approvals, as the gate sees them."""

import asyncio

import pytest

from joinwatch.model.declarations import Quarantine
from joinwatch.model.sources import NODES
from joinwatch.model.value import now
from joinwatch.sandbox.access import node_identity
from tests.checks.test_expected_join import OURS, THEIRS
from tests.declarations.test_two_people import ADA, POLICY
from tests.fixtures.waiting import eventually
from tests.gate.gated import review_of
from tests.gate.test_reviews import make_stale
from tests.web.api.calls import post

pytestmark = pytest.mark.parametrize("control_plane", ["fake"], indirect=True)


async def allows(gated, csr, user="ada"):
    return (await gated.ask(review_of(csr, user)))["allowed"]


async def test_a_quarantined_renewal_is_refused_also_on_stale_data(admin, start_gate):
    gated = await start_gate("block")
    await admin.create_node("w1", ["192.0.2.1"])
    csr = await admin.file_client("w1", by=node_identity("w1"))
    await gated.verdict(csr, "verified")
    await post(gated, "/nodes/w1/quarantine", reason="Stolen")
    assert not await allows(gated, csr)
    make_stale(gated, NODES)
    assert not await allows(gated, csr)


async def test_strict_lets_only_the_expected_token_through(admin, start_gate):
    gated = await start_gate("strict", policy="automation: {dry_run: true}")
    await post(gated, "/expectations", node="w1", token_id="abcdef")
    requests = [await admin.file_client("w1", by=who) for who in (OURS, THEIRS)]
    assert [await allows(gated, csr) for csr in requests] == [True, False]


async def test_one_of_two_people_does_not_open_the_strict_gate(admin, start_gate):
    gated = await start_gate("strict", policy=POLICY)
    csr = await admin.file_client("w1")
    assert (await gated.decide(csr, actor=ADA, reason="Ours")).outcome == "awaiting-second"
    await gated.cluster.expectations.expect(ADA, "w1")
    assert [await allows(gated, csr, user) for user in ("ada", "bob", "admin")] == [False] * 3


async def test_a_quarantine_counts_although_whoever_made_it_went_away(
    admin, start_gate, monkeypatch
):
    gated = await start_gate("block")
    csr = await admin.file_client("w1")
    declarations, store = gated.cluster.declarations, gated.cluster.store.declarations
    await eventually(lambda: declarations.surely_current)
    change = store.change

    async def cancelled_after_the_commit(*arguments):
        await change(*arguments)
        raise asyncio.CancelledError

    monkeypatch.setattr(store, "change", cancelled_after_the_commit)
    monkeypatch.setattr(declarations, "reload", lambda: asyncio.sleep(0))
    held = Quarantine("w1", "ada", "Stolen", now())
    with pytest.raises(asyncio.CancelledError):
        await declarations.change(Quarantine, "w1", lambda _: (held, None))
    assert not await allows(gated, csr)


async def test_a_quarantine_counts_before_another_replica_has_told_of_it(
    admin, start_gate, postgres_url, monkeypatch
):
    gated = await start_gate("block", database=postgres_url)
    csr = await admin.file_client("w1")
    monkeypatch.setattr(gated.cluster.declarations, "reload", lambda: asyncio.sleep(0))
    assert not gated.cluster.declarations.surely_current
    held = Quarantine("w1", "ada", "Stolen", now())
    await gated.cluster.store.declarations.change(Quarantine, "w1", lambda _: (held, None))
    assert not await allows(gated, csr)
