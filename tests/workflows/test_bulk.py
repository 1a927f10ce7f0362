import asyncio
from collections import Counter

import pytest

from joinwatch.sandbox.resources import CSRS
from joinwatch.workflows.decisions import bulk
from joinwatch.workflows.decisions.bulk import approve_all, clear_superseded
from tests.fixtures.service import OPERATOR, uid_of
from tests.fixtures.waiting import eventually


@pytest.mark.slow
async def test_280_requests_from_three_nodes_are_three_rows_and_three_approvals(admin, joinwatch):
    async def pile_up(number, count):
        await admin.create_node(f"cp-{number}", [f"192.0.2.{number}"])
        return [
            await admin.file_serving(f"cp-{number}", [f"192.0.2.{number}"]) for _ in range(count)
        ]

    piles = await asyncio.gather(pile_up(1, 94), pile_up(2, 93), pile_up(3, 93))
    await eventually(lambda: len(joinwatch.view.requests) == 280)
    cluster = joinwatch.cluster
    rows = cluster.requests.backlog()
    assert {(row.pending, row.newest.uid) for row in rows} == {
        (len(pile), uid_of(pile[-1])) for pile in piles
    }

    everything = [uid_of(csr) for pile in piles for csr in pile]
    answers = await approve_all(cluster.decider, OPERATOR, everything, "even with a reason")

    assert [answer.uid for answer in answers] == everything
    assert Counter(answer.outcome for answer in answers) == {"approved": 3, "superseded": 277}
    cleared = await clear_superseded(cluster.decider, cluster.view, OPERATOR)
    assert Counter(answer.outcome for answer in cleared) == {"denied": 277}
    await eventually(lambda: not cluster.requests.backlog())


async def test_each_request_gets_its_own_outcome(admin, joinwatch):
    await admin.create_node("silent", ready=None)
    fine = await admin.file_client("new")
    review = await admin.file_client("silent")
    blocked = await admin.file_serving("silent", ["kubernetes"])
    await joinwatch.seen(blocked)
    uids = [uid_of(fine), uid_of(review), uid_of(blocked), "unknown", uid_of(fine)]

    async def outcomes(reason):
        return [
            a.outcome for a in await approve_all(joinwatch.cluster.decider, OPERATOR, uids, reason)
        ]

    assert await outcomes(None) == ["approved", "reason-needed", "blocked", "not-found"]
    assert await outcomes("power cut") == ["already-decided", "approved", "blocked", "not-found"]


async def test_clearing_denies_nothing_that_a_kubelet_may_wait_on(admin, joinwatch):
    filed = [await admin.file_client("twin"), await admin.file_client("twin")]
    filed += [await admin.file_serving("w1", ["w1"]), await admin.file_serving("w1", ["w1"])]
    await joinwatch.seen(filed[-1])
    cluster = joinwatch.cluster
    await clear_superseded(cluster.decider, cluster.view, OPERATOR, [uid_of(csr) for csr in filed])
    decided = [uid_of(csr) for csr in await admin.items(CSRS) if csr["status"].get("conditions")]
    assert decided == [uid_of(filed[2])]


@pytest.mark.parametrize(
    ("made", "quick_seconds", "most"), [(True, 60, 320), (False, 60, 64), (True, 0, 64)]
)
async def test_more_decisions_queue_only_while_they_are_made_quickly(
    monkeypatch, made, quick_seconds, most
):
    monkeypatch.setattr(bulk, "_QUICK_SECONDS", quick_seconds)
    under_way, counts, seen = set(), [], []

    async def decide(order):
        under_way.add(order)
        counts.append(len(under_way))
        await asyncio.sleep(0)
        under_way.remove(order)
        seen.append(order)
        return made

    await bulk._side_by_side(decide, list(range(2000)))
    assert (max(counts), sorted(seen)) == (most, list(range(2000)))
