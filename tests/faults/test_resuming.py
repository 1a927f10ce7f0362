"""A watch that broke goes on from its version, unless the cluster's history is another one."""

import asyncio

import pytest

from joinwatch.cluster import watch
from joinwatch.cluster.watch import Timing
from joinwatch.sandbox.resources import CSRS, NODES
from joinwatch.workflows.ingest import request_sink
from tests.faults.agreement import assert_recovered
from tests.faults.steps import REQUESTS, file_known, get, shown_stale, whole
from tests.fixtures.fault_proxy import FaultProxy
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually

LONG_WATCHES = Timing(discovery_seconds=0.5)


async def cut_off(proxy, joinwatch):
    proxy.disconnect(times=None, path="/nodes$|" + REQUESTS)
    proxy.drop_connections()
    await shown_stale(joinwatch)


def page_sizes(proxy, since):
    lists = [call for call in proxy.calls[since:] if call.matches(path=REQUESTS, watch=False)]
    return [int(call.query["limit"]) for call in lists]


async def reconnect(proxy, joinwatch):
    """Returns the page size of each list of requests that this took."""
    since = len(proxy.calls)
    proxy.clear()
    await whole(joinwatch)
    return page_sizes(proxy, since)


async def test_what_was_missed_comes_without_a_list_and_is_not_said_to_be_seen(admin, proxy, start):
    joinwatch = await start(timing=LONG_WATCHES)
    gone, decided = [await file_known(admin, joinwatch, node) for node in ("node-1", "node-2")]
    await cut_off(proxy, joinwatch)
    await admin.delete(CSRS, gone["metadata"]["name"])
    await admin.approve(decided)
    await admin.file_client("node-3")
    assert await reconnect(proxy, joinwatch) == []
    assert list(await assert_recovered(joinwatch, admin, blind=True)) == [uid_of(decided)]
    stored = await joinwatch.cluster.store.history.request(uid_of(gone))
    assert stored.deleted_at
    assert not stored.deletion_seen


async def test_a_long_quiet_list_is_checked_with_one_object_and_not_parsed_again(
    admin, proxy, start, monkeypatch
):
    monkeypatch.setattr(watch, "_PAGE_SIZE", 2)
    for number in range(3):
        await admin.file_client(f"node-{number}")
    joinwatch = await start(timing=LONG_WATCHES)
    await cut_off(proxy, joinwatch)
    assert await reconnect(proxy, joinwatch) == [1]

    decoded = []
    decode = request_sink.decode_request
    monkeypatch.setattr(
        request_sink, "decode_request", lambda *given: decoded.append(1) or decode(*given)
    )
    await cut_off(proxy, joinwatch)
    later = await admin.file_client("node-3")
    assert (await reconnect(proxy, joinwatch))[-2:] == [2, 2]
    assert (await get(joinwatch, f"/csrs/{uid_of(later)}"))["node"] == "node-3"
    assert (len(decoded), len(joinwatch.view.requests)) == (1, 4)


async def test_a_restored_cluster_that_accepts_our_version_is_listed_again(
    other_plane, other_admin, start
):
    async with FaultProxy(other_plane) as proxy:
        joinwatch = await start(kubeconfig=proxy.write_kubeconfig(), timing=LONG_WATCHES)
        await other_admin.create_node("kept")
        await asyncio.to_thread(other_plane.back_up)
        # Enough changes that the restarted API server begins below our version.
        for _ in range(15):
            await other_admin.create_node("lost")
            await other_admin.delete(NODES, "lost")
        await file_known(other_admin, joinwatch, "lost")
        ours = int((await other_admin.create_node("lost"))["metadata"]["resourceVersion"])
        await eventually(joinwatch.view.nodes.get, "lost")

        await cut_off(proxy, joinwatch)
        await asyncio.to_thread(other_plane.restore)
        names, version = ["kept"], 0
        # The Nodes' history goes past our version. No request is filed, so their watch is silent.
        while version <= ours:
            names.append(f"new-{len(names)}")
            version = int((await other_admin.create_node(names[-1]))["metadata"]["resourceVersion"])
        if len(names) < 3:
            pytest.fail("the restored cluster was never behind us, so this shows nothing")
        await reconnect(proxy, joinwatch)
        assert sorted(node.name for node in joinwatch.view.nodes) == sorted(names)
        assert list(joinwatch.view.requests) == []
