"""A bulk decision shares its reads. Whatever changed before it must still stop it."""

import pytest

from joinwatch.cluster.watch import Timing
from joinwatch.sandbox.resources import CSRS, NODES
from joinwatch.workflows.decisions import bulk, reads
from tests.faults.steps import PUT, REQUESTS, file_known
from tests.fixtures.service import OPERATOR, uid_of
from tests.fixtures.waiting import eventually


@pytest.fixture
async def joinwatch(start, monkeypatch):
    monkeypatch.setattr(reads, "_FEWEST_TO_SHARE", 2)
    return await start(timing=Timing())


async def outcomes_of(joinwatch, *csrs):
    answers = await bulk.approve_all(joinwatch.cluster.decider, OPERATOR, list(map(uid_of, csrs)))
    return [answer.outcome for answer in answers]


def single_reads(proxy):
    calls = proxy.seen(method="GET", path="/(nodes|certificatesigningrequests)/")
    return sorted(call.path.rpartition("/")[2] for call in calls)


async def test_what_the_watches_missed_before_the_click_stops_it(admin, proxy, joinwatch):
    for number, name in enumerate(("same", "moved", "deleted"), 1):
        await admin.create_node(name, [f"192.0.2.{number}"])
    serving = [
        await admin.file_serving(name, [f"192.0.2.{number}"])
        for number, name in enumerate(("same", "moved", "deleted"), 1)
    ]
    await eventually(lambda: len(joinwatch.view.nodes) == 3)
    new, taken, decided, replaced = [
        await file_known(admin, joinwatch, name) for name in ("new", "taken", "decided", "replaced")
    ]
    proxy.freeze_watches("/nodes$|" + REQUESTS)
    await admin.create_node("taken")
    await admin.patch_status(
        NODES, "moved", {"addresses": [{"type": "InternalIP", "address": "192.0.2.99"}]}
    )
    await admin.delete(NODES, "deleted")
    await admin.approve(decided)
    await admin.delete(CSRS, replaced["metadata"]["name"])
    await admin.file_client("replaced", name=replaced["metadata"]["name"])

    got = await outcomes_of(joinwatch, serving[0], new, *serving[1:], taken, decided, replaced)

    assert got[:2] == ["approved", "approved"]
    assert "approved" not in got[2:]
    assert len(proxy.seen(**PUT)) == 2
    assert single_reads(proxy) == ["deleted", "moved", "taken"]


@pytest.mark.parametrize("watch_hangs", [False, True])
async def test_a_node_that_registers_during_it_stops_its_request(
    admin, proxy, joinwatch, monkeypatch, watch_hangs
):
    monkeypatch.setattr(bulk, "_WORKERS", 1)
    monkeypatch.setattr(bulk, "_MOST_WORKERS", 1)
    first, taken = [await file_known(admin, joinwatch, name) for name in ("first", "taken")]
    if watch_hangs:
        proxy.freeze_watches("/nodes$")

    async def register(_):
        await admin.create_node("taken")
        if watch_hangs:
            monkeypatch.setattr(reads, "NODES_MAX_AGE_SECONDS", 0)
        else:
            await eventually(joinwatch.view.nodes.get, "taken")

    proxy.before(register, **PUT)
    got = await outcomes_of(joinwatch, first, taken)
    assert got[0] == "approved" != got[1]


async def test_a_request_that_changes_after_the_list_keeps_the_change(admin, proxy, joinwatch):
    csrs = [await file_known(admin, joinwatch, name) for name in ("node-1", "node-2")]
    path = CSRS.path(csrs[0]["metadata"]["name"])
    label = {"metadata": {"labels": {"team": "a"}}}
    proxy.before(lambda _: admin.call("PATCH", path, label), method="PUT", path=path)
    proxy.unavailable(path="/nodes$", watch=False)

    assert await outcomes_of(joinwatch, *csrs) == ["approved", "approved"]
    assert (await admin.call("GET", path))["metadata"]["labels"] == {"team": "a"}
    assert set(single_reads(proxy)) == {"node-1", "node-2", csrs[0]["metadata"]["name"]}
