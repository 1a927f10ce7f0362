"""What must hold after every fault, checked against the cluster and the database themselves."""

import re
from collections import Counter
from contextlib import asynccontextmanager

from joinwatch.formats.history.chain import ChainVerifier
from joinwatch.model.ledger import EntryFilter
from joinwatch.model.value import now
from joinwatch.sandbox.resources import CSRS, NODES
from joinwatch.store.cluster import ClusterStore
from joinwatch.store.schema import open_for_reading
from tests.faults.steps import get, probe, whole
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually

_OUR_CONDITION = re.compile(r"joinwatch intent (\w+): (?:Approved|Denied) by (.+?); the audit")


@asynccontextmanager
async def stored(joinwatch):
    async with open_for_reading(joinwatch.database) as database:
        yield await ClusterStore.existing(database, joinwatch.api.rpartition("/")[2])


async def ledger_of(joinwatch):
    async with stored(joinwatch) as store:
        return await _entries(store)


async def outcomes(joinwatch, csr):
    return [entry.outcome for entry in await ledger_of(joinwatch) if entry.csr_uid == uid_of(csr)]


async def recorded_up_to_now(joinwatch):
    """Wait until the leader has marked the history as current."""
    asked_at = now()
    async with stored(joinwatch) as store:

        async def marked():
            return ((await store.row()).recorded_until or asked_at) > asked_at

        await eventually(marked)


async def assert_recovered(joinwatch, admin, *, blind):
    """It is healthy again by itself, and its ledger and history agree with the cluster.

    `blind` says whether a blind spell must be on record; None allows either.
    Returns the ledger's one decision for each request, by UID.
    """
    await whole(joinwatch)
    async with stored(joinwatch) as store:

        async def agreed():
            assert [await probe(joinwatch, path) for path in ("/healthz", "/readyz")] == [200, 200]
            status = await get(joinwatch)
            assert [warning for warning in status["warnings"] if warning["serious"]] == []
            csrs = await admin.items(CSRS)
            assert await store.ledger.open_intents() == []
            decisions = _sound_decisions(await _entries(store), store.ledger.cluster)
            for csr in csrs:
                _assert_same_decision(csr, decisions.get(uid_of(csr)))
            await _assert_same_objects(store, csrs, await admin.items(NODES), status)
            spells = await store.history.blind_spells()
            assert [spell for spell in spells if spell.ended_at is None] == []
            assert blind in (None, bool(spells)), spells
            return (decisions,)

        return (await eventually(agreed, timeout=45, interval=0.25))[0]


async def _entries(store):
    return [entry async for batch in store.ledger.batches(EntryFilter()) for entry in batch]


def _sound_decisions(entries, cluster):
    chain = ChainVerifier(cluster)
    intents, decisions, concluded = {}, {}, Counter()
    for entry in entries:
        chain.add(entry)
        if entry.outcome == "intent":
            intents[entry.intent_id] = entry
            continue
        decided = entry.outcome in ("approved", "denied")
        if decided:
            assert decisions.setdefault(entry.csr_uid, entry) is entry, "decided twice"
        if entry.intent_id or (decided and entry.action != "outside-decision"):
            assert entry.intent_id in intents, f"no intent before {entry}"
            intent = intents[entry.intent_id]
            assert (intent.csr_uid, intent.actor) == (entry.csr_uid, entry.actor)
            # A write that lands after we gave up on it follows its `not-applied`.
            concluded[entry.intent_id, decided] += 1
    assert {intent_id for intent_id, _ in concluded} == intents.keys()
    assert set(concluded.values()) <= {1}
    return decisions


def _assert_same_decision(csr, entry):
    conditions = csr["status"].get("conditions", ())
    condition = next((c for c in conditions if c["type"] in ("Approved", "Denied")), None)
    assert (entry and entry.outcome) == (condition and condition["type"].lower()), csr["metadata"]
    if condition and (ours := _OUR_CONDITION.match(condition["message"])):
        assert (entry.intent_id, entry.actor) == ours.groups()
    elif condition:
        assert entry.action == "outside-decision"


async def _assert_same_objects(store, csrs, nodes, status):
    assert {node.uid async for node in store.history.present_nodes()} == set(map(uid_of, nodes))
    waiting = {uid_of(csr): not csr["status"].get("conditions") for csr in csrs}
    recorded = {request.uid: request.waiting async for request in store.history.present_requests()}
    assert recorded.items() <= waiting.items()
    assert len(recorded) + status["requests_left_out"] == len(csrs)
