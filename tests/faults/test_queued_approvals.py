"""An approval can wait for others after its intent. What we learn meanwhile must still stop it."""

import asyncio
from collections import Counter

import pytest
from msgspec.structs import replace

from joinwatch.cluster import operations
from joinwatch.cluster.watch import Timing
from joinwatch.model.value import now
from joinwatch.sandbox.resources import CSRS, NODES
from joinwatch.workflows.decisions.bulk import approve_all
from joinwatch.workflows.decisions.grounds import CHANGED
from tests.checks.test_expected_join import THEIRS
from tests.faults.steps import PUT, Barrier, file_known
from tests.fixtures.service import OPERATOR, uid_of
from tests.fixtures.waiting import eventually


@pytest.fixture
async def joinwatch(start):
    return await start(timing=Timing())


@pytest.fixture
def decide_while(joinwatch, monkeypatch):
    """Makes a change between the first intent and its write."""

    async def decide(csr, change, **order):
        writer, changes = joinwatch.cluster.decider._ledger, [change]
        append = writer.append

        async def append_and_change(draft):
            entry = await append(draft)
            if changes:
                await changes.pop()()
            return entry

        monkeypatch.setattr(writer, "append", append_and_change)
        return await joinwatch.decide(csr, **order)

    return decide


@pytest.mark.parametrize(
    ("change", "outcome"),
    [("node", "reason-needed"), ("quarantine", "blocked"), ("rival", "reason-needed")],
)
async def test_worse_evidence_stops_it(admin, proxy, joinwatch, decide_while, change, outcome):
    csr = await file_known(admin, joinwatch, "w1")

    async def worsen():
        if change == "node":
            await admin.create_node("w1", ready=None)
            await eventually(joinwatch.view.nodes.get, "w1")
        elif change == "quarantine":
            await joinwatch.cluster.quarantines.impose(OPERATOR, "w1", "Stolen")
        else:
            await joinwatch.seen(await admin.file_client("w1", by=THEIRS))

    assert (await decide_while(csr, worsen)).outcome == outcome
    assert not proxy.seen(**PUT)
    entries = await joinwatch.ledger(csr)
    assert [entry.outcome for entry in entries] == ["intent", "not-applied", outcome]
    assert CHANGED in entries[1].evidence


async def test_an_address_that_another_node_takes_stops_it(admin, proxy, joinwatch, decide_while):
    await admin.create_node("w1", ["192.0.2.1"])
    csr = await admin.file_serving("w1", ["192.0.2.1"])
    await joinwatch.verdict(csr, "consistent")

    async def take():
        await admin.create_node("w2", ["192.0.2.1"])
        await eventually(joinwatch.view.nodes.get, "w2")

    assert not (await decide_while(csr, take)).done
    assert not proxy.seen(**PUT)


async def test_a_new_policy_has_it_audited_again(admin, joinwatch, decide_while):
    await admin.create_node("w1", ready=None)
    csr = await file_known(admin, joinwatch, "w1")

    async def ask_for_two():
        joinwatch.view.put_policy(replace(joinwatch.view.policy, approvers=2))

    assert not (await decide_while(csr, ask_for_two, reason="Rebuilt")).done
    assert (await joinwatch.outcomes(csr))[:2] == ["intent", "not-applied"]


async def test_a_change_that_leaves_the_audit_alone_does_not(admin, joinwatch, decide_while):
    await admin.create_node("w1", ["192.0.2.1"])
    csr = await admin.file_serving("w1", ["192.0.2.1"])
    digest = (await joinwatch.verdict(csr, "consistent")).digest

    async def label():
        await admin.patch(NODES, "w1", {"metadata": {"labels": {"team": "a"}}})
        await eventually(lambda: joinwatch.view.nodes.get("w1") is not before)

    before = joinwatch.view.nodes.get("w1")
    assert (await decide_while(csr, label, audit_digest=digest)).done
    assert await joinwatch.outcomes(csr) == ["intent", "approved"]


async def test_its_own_use_of_an_expected_join_does_not(admin, joinwatch, decide_while):
    await joinwatch.cluster.pause.set(OPERATOR, True)
    await joinwatch.cluster.expectations.expect(OPERATOR, "w1")
    csr = await file_known(admin, joinwatch, "w1")
    assert (await decide_while(csr, joinwatch.cluster.declarations.reload)).done
    assert joinwatch.view.declared.expectations["w1"].client.request_uid == uid_of(csr)
    assert await joinwatch.outcomes(csr) == ["intent", "approved"]


async def test_it_looks_after_its_wait_for_a_free_call(admin, proxy, joinwatch):
    csrs = [await file_known(admin, joinwatch, f"w{number}") for number in range(40)]
    barrier, cluster = Barrier(), joinwatch.cluster
    proxy.before(barrier, times=100, **PUT)
    job = asyncio.create_task(approve_all(cluster.decider, OPERATOR, list(map(uid_of, csrs))))
    await barrier.holds(16)

    async def all_intended():
        return len(await cluster.store.ledger.open_intents()) == 40

    await eventually(all_intended)
    for number in range(40):
        await cluster.quarantines.impose(OPERATOR, f"w{number}", "Stolen")
    barrier.open()
    assert Counter(answer.outcome for answer in await job) == {"approved": 16, "blocked": 24}
    assert sum(bool(csr["status"].get("conditions")) for csr in await admin.items(CSRS)) == 16


async def test_a_node_that_came_and_went_for_the_watch_stops_it(
    admin, proxy, joinwatch, decide_while
):
    proxy.freeze_watches("/nodes$")
    await admin.create_node("w1", ["192.0.2.1"])
    csr = await admin.file_serving("w1", ["192.0.2.1"])

    async def catch_up():
        node = await operations.read_node(joinwatch.cluster.client, "w1")
        joinwatch.view.put_node(node, now())
        await admin.delete(NODES, "w1")
        joinwatch.view.put_node(replace(node, deleted_at=now()), now())

    assert (await decide_while(csr, catch_up)).outcome == "reason-needed"
    assert not proxy.seen(**PUT)


async def test_it_looks_after_its_credentials_are_renewed(
    admin, proxy, joinwatch, decide_while, monkeypatch
):
    csr, cluster = await file_known(admin, joinwatch, "w1"), joinwatch.cluster
    session = cluster.client.credentials.session

    async def renew_slowly():
        deciding = asyncio.current_task().get_name() == "decision"
        if deciding and not joinwatch.view.declared.quarantine_of("w1"):
            await cluster.quarantines.impose(OPERATOR, "w1", "Stolen")
        return await session()

    async def expire():
        monkeypatch.setattr(cluster.client.credentials, "session", renew_slowly)

    assert (await decide_while(csr, expire)).outcome == "blocked"
    assert not proxy.seen(**PUT)
