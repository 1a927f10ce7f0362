"""A resumed watch is live only once it has delivered what we missed."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import pytest
from msgspec import Raw

from joinwatch.cluster import resources, watch
from joinwatch.cluster.client import ClusterError
from joinwatch.cluster.decode.nodes import decode_node
from joinwatch.cluster.watch import Timing, Watcher
from joinwatch.model.sources import SourceState
from joinwatch.model.watchdog import Watchdog
from joinwatch.workflows.ingest.sinks import ViewSink
from tests.fixtures.waiting import eventually

MISSED = 5


class Server:
    """It is also the sink, and notes how many events it had taken when the watch went live."""

    def __init__(self, events, before_each, opening=0.0):
        self.events, self.before_each, self.opening = events, before_each, opening
        self.taken, self.live_after = 0, None

    async def call(self, *_, **__):
        return json.dumps({"metadata": {"resourceVersion": str(100 + MISSED)}}).encode()

    @asynccontextmanager
    async def stream(self, *_):
        await asyncio.sleep(self.opening)
        yield self.chunks()

    async def chunks(self):
        for version in range(101, 101 + self.events):
            await self.before_each()
            node = {"metadata": {"resourceVersion": str(version)}}
            yield json.dumps({"type": "MODIFIED", "object": node}).encode() + b"\n"
        await asyncio.Event().wait()

    def take(self, *_):
        self.taken += 1

    def report(self, source):
        if source.state is SourceState.LIVE:
            self.live_after = self.taken

    async def room(self):
        pass


async def at_once():
    await asyncio.sleep(0)


async def while_we_are_busy():
    """The bytes are in the socket, and other work keeps the event loop from reading them."""
    arrived, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.call_soon(time.sleep, 0.03)
    loop.call_later(0.001, arrived.set)
    await arrived.wait()


async def from_far_away():
    await asyncio.sleep(0.03)


@pytest.mark.parametrize(
    ("events", "before_each", "opening", "longest"),
    [
        pytest.param(MISSED, while_we_are_busy, 0, 60, id="our own pause is not the server's"),
        pytest.param(MISSED, from_far_away, 0.1, 60, id="a slow link pauses between packets"),
        pytest.param(50, at_once, 0, -1, id="a busy watch must reach the present version"),
    ],
)
async def test_it_is_not_live_halfway(monkeypatch, events, before_each, opening, longest):
    monkeypatch.setattr(watch, "_CAUGHT_UP_SECONDS", 0.02)
    monkeypatch.setattr(watch, "_BUSY_AFTER_SECONDS", longest)
    server = Server(events, before_each, opening)
    watcher = Watcher(server, resources.NODES, server, Timing())
    watcher._version = "100"
    watcher.fail(ClusterError("busy", 429))
    running = asyncio.create_task(watcher.run(Watchdog()))
    try:
        await eventually(lambda: server.live_after is not None)
    finally:
        running.cancel()
        await asyncio.wait([running])
    assert server.live_after == MISSED


async def test_a_restored_cluster_can_give_other_content_a_version_that_we_hold():
    def node(address, **envelope):
        meta = {"uid": "u", "name": "w1", "resourceVersion": "7"}
        meta["creationTimestamp"] = "2026-06-01T12:00:00Z"
        status = {"addresses": [{"type": "InternalIP", "address": address}]}
        return Raw(json.dumps(envelope | {"metadata": meta, "status": status}).encode())

    put = []
    sink = ViewSink(None, None, decode_node, put.append, held=lambda: put[-1:])
    # An event says what kind its object is, and the item of a list does not.
    sink.take(node("192.0.2.1", kind="Node", apiVersion="v1"), "ADDED")
    for address in ("192.0.2.1", "192.0.2.2"):
        await sink.begin_list()
        sink.take(node(address), "ADDED")
        sink.end_list()
    assert [each.ips for each in put] == [("192.0.2.1",), ("192.0.2.2",)]
