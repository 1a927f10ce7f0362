"""What waits for a bulk decision, and what does not."""

import asyncio

import pytest

from joinwatch.aio import RightOfWay
from joinwatch.model.watchdog import Watchdog
from joinwatch.workflows.history import recorder as recorder_module
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually


async def test_a_loop_gives_way_until_the_last_holder_leaves_or_its_time_is_up():
    way = RightOfWay(seconds=60)
    with way.taken():
        with pytest.raises(ValueError, match="failed"), way.taken():
            raise ValueError("failed")
        waiting = asyncio.create_task(way.give(Watchdog()))
        await way.give(Watchdog(), unless=lambda: True)
        await asyncio.sleep(0.01)
        assert not waiting.done()
    await asyncio.wait_for(waiting, 30)

    brief = RightOfWay(seconds=0.01)
    with brief.taken():
        await asyncio.wait_for(brief.give(Watchdog()), 30)


@pytest.fixture
async def held_back(admin, joinwatch, monkeypatch):
    """A request that arrived during a bulk decision which takes for ever."""
    cluster = joinwatch.cluster
    monkeypatch.setattr(cluster.decider._bulk, "_seconds", 600)
    # Its first turn would ask for what is held back.
    monkeypatch.setattr(cluster.maintenance, "_may_have_orphans", False)
    monkeypatch.setattr(cluster.maintenance, "prune", lambda _: asyncio.sleep(0))
    with cluster.decider.together([]):

        async def filed():
            csr = await admin.file_client("w1")
            await joinwatch.seen(csr)
            await asyncio.sleep(0.5)
            assert cluster.recorder._giving_way
            assert await cluster.store.history.request(uid_of(csr)) is None
            return csr

        yield await eventually(filed)


async def test_the_lead_is_kept_and_the_history_does_not_claim_to_be_whole(joinwatch, held_back):
    recorder, store = joinwatch.cluster.recorder, joinwatch.cluster.store
    whole_until, wrote_at = (await store.row()).recorded_until, recorder._wrote_at
    await eventually(lambda: recorder._wrote_at > wrote_at)
    assert recorder.leading
    assert (await store.row()).recorded_until == whole_until
    assert await store.history.request(uid_of(held_back)) is None


@pytest.mark.one_database
@pytest.mark.parametrize("cause", ["a reader", "an outside approval", "a crowded buffer"])
async def test_the_history_does_not_wait_for(admin, joinwatch, held_back, monkeypatch, cause):
    if cause == "a reader":
        await joinwatch.cluster.recorder.caught_up()
    elif cause == "an outside approval":
        await admin.approve(held_back)
    else:
        monkeypatch.setattr(recorder_module, "_CROWDED_WHEN_LIVE", 1)
    stored = await eventually(joinwatch.cluster.store.history.request, uid_of(held_back))
    assert stored.node == "w1"


@pytest.mark.one_database
async def test_audits_and_decisions_do_not_wait(admin, joinwatch, held_back):
    await admin.create_node("w1")
    await joinwatch.verdict(held_back, "review")
    answer = await joinwatch.decide(held_back, approve=False, reason="Not ours")
    assert answer.outcome == "denied"
