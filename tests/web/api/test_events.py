import asyncio
import json

import aiohttp
import pytest

from joinwatch.web.api import events
from joinwatch.workflows.feed import KEPT_EVENTS
from tests.fixtures.service import uid_of
from tests.fixtures.waiting import eventually
from tests.web.api.calls import get


def follow(joinwatch, **options):
    return joinwatch.http.get(joinwatch.api + "/events", **options)


async def next_event(response, *kinds):
    async with asyncio.timeout(30):
        while True:
            block = (await response.content.readuntil(b"\n\n")).decode()
            event = dict(line.split(": ", 1) for line in block.strip().split("\n"))
            if event["event"] in kinds:
                return event | {"data": json.loads(event["data"])}


def open_streams(joinwatch):
    return len(joinwatch.service.app[events.OPEN_STREAMS])


async def test_a_new_request_arrives_with_its_verdict_between_pings(admin, joinwatch, monkeypatch):
    monkeypatch.setattr(events, "PING_SECONDS", 0.05)
    async with follow(joinwatch) as response:
        assert response.content_type == "text/event-stream"
        assert response.headers["X-Accel-Buffering"] == "no"
        assert (await next_event(response, "ping"))["data"] == {"state": "live"}

        csr = await admin.file_client("worker-1")

        event = await next_event(response, "csr")
        assert (event["data"]["uid"], event["data"]["verdict"]) == (uid_of(csr), "consistent")
        assert await next_event(response, "ping")


async def test_a_reader_resumes_where_it_left_and_the_header_wins(admin, joinwatch):
    async with follow(joinwatch) as response:
        left = (await next_event(response, "ping"))["id"]
    for name in ("worker-1", "worker-2"):
        await admin.create_node(name)
    await eventually(joinwatch.view.nodes.get, "worker-2")

    async with follow(joinwatch, params={"last_event_id": left}) as response:
        first = await next_event(response, "node", "reset")
    header = {"Last-Event-ID": first["id"]}
    async with follow(joinwatch, params={"last_event_id": left}, headers=header) as response:
        second = await next_event(response, "node", "reset")

    assert [first["data"]["name"], second["data"]["name"]] == ["worker-1", "worker-2"]


async def test_an_id_that_is_too_old_or_not_ours_gets_a_reset(joinwatch):
    too_old = joinwatch.cluster.feed.last_id
    for _ in range(KEPT_EVENTS + 1):
        joinwatch.cluster.feed.publish("node", {})

    for last_id in (too_old, "another-1", "\N{SUPERSCRIPT TWO}"):
        async with follow(joinwatch, headers={"Last-Event-ID": last_id}) as response:
            event = await next_event(response, "reset", "node", "ping")
            assert event["event"] == "reset"
            assert joinwatch.cluster.feed.after(event["id"]) is not None


async def test_a_reader_that_takes_nothing_is_dropped_and_others_go_on(joinwatch, monkeypatch):
    monkeypatch.setattr(events, "WRITE_SECONDS", 1.0)
    async with follow(joinwatch) as slow, follow(joinwatch) as quick:
        while open_streams(joinwatch) == 2:
            joinwatch.cluster.feed.publish("node", "x" * 100_000)
            await next_event(quick, "node")

        with pytest.raises(aiohttp.ClientError):
            await slow.read()
        joinwatch.cluster.feed.publish("node", "last")
        assert (await next_event(quick, "node"))["data"] == "last"


async def test_streams_are_capped_and_a_closed_one_makes_room(joinwatch, monkeypatch):
    monkeypatch.setattr(events, "MAX_STREAMS", 1)
    monkeypatch.setattr(events, "PING_SECONDS", 0.05)
    async with follow(joinwatch):
        await get(joinwatch, "/events", 503)

    await eventually(lambda: not open_streams(joinwatch))


async def test_shutting_down_ends_the_stream_cleanly(joinwatch):
    async with (
        aiohttp.ClientSession(headers=joinwatch.http.headers) as http,
        http.get(f"{joinwatch.url}{joinwatch.api}/events") as response,
    ):
        await next_event(response, "ping")

        await joinwatch.stop()

        await response.read()
        assert response.content.at_eof()
