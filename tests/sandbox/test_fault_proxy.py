import asyncio
import json

import aiohttp
import pytest

from joinwatch.sandbox.client import Client
from joinwatch.sandbox.errors import ApiError
from joinwatch.sandbox.resources import NODES
from tests.fixtures.waiting import eventually


@pytest.fixture
async def client(control_plane, proxy):
    async with Client(proxy.url, control_plane.ssl_context(), control_plane.admin_token) as proxied:
        yield proxied


@pytest.fixture
async def session(control_plane, proxy):
    async with aiohttp.ClientSession(
        proxy.url,
        headers={"Authorization": f"Bearer {control_plane.admin_token}"},
        connector=aiohttp.TCPConnector(ssl=control_plane.ssl_context()),
    ) as proxied:
        yield proxied


@pytest.fixture
async def watch(admin, session):
    """An open watch on Nodes that has delivered an event."""
    version = (await admin.call("GET", NODES.path()))["metadata"]["resourceVersion"]
    params = {"watch": "true", "resourceVersion": version}
    async with session.get(NODES.path(), params=params) as response:
        await admin.create_node("first")
        assert json.loads(await response.content.readline())["type"] == "ADDED"
        yield response.content


async def test_a_step_before_a_call_causes_a_real_conflict(admin, proxy, client, control_plane):
    node = await admin.create_node("worker-1")
    proxy.before(lambda _: admin.set_ready("worker-1", False), method="PUT", path="/nodes/")
    with pytest.raises(ApiError, match="409"):
        await client.replace(node)
    [call] = proxy.seen(method="PUT")
    assert (call.status, call.token) == (409, control_plane.admin_token)


async def test_canned_answers_are_given_in_order_and_then_spent(proxy, session):
    proxy.throttle(7, path="nodes")
    proxy.unavailable(times=2)
    proxy.expire()
    answers = [await session.get(NODES.path()) for _ in range(4)]
    assert [answer.status for answer in answers] == [429, 503, 503, 200]
    assert answers[0].headers["Retry-After"] == "7"
    expired = await session.get(NODES.path(), params={"watch": "1"})
    assert (await expired.json())["object"]["code"] == 410


async def test_a_lost_answer_still_changed_the_cluster(admin, proxy, client):
    proxy.lose_answer(method="POST")
    with pytest.raises(aiohttp.ClientConnectionError):
        await client.create(NODES.new("worker-1"))
    assert await admin.find(NODES, "worker-1")


async def test_a_frozen_watch_stays_open_and_silent(admin, proxy, watch):
    proxy.freeze_watches("nodes")
    await admin.create_node("second")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(watch.readany(), 0.5)


async def test_an_expired_watch_ends_with_an_error_event(proxy, watch):
    proxy.expire_watches()
    assert json.loads(await watch.read())["object"]["code"] == 410


async def test_a_cut_watch_breaks_in_mid_line(admin, proxy, watch):
    proxy.cut_watches()
    _, half = await asyncio.gather(admin.create_node("second"), watch.readany())
    assert half.startswith(b'{"type":"ADDED"')
    assert b"\n" not in half
    with pytest.raises(aiohttp.ClientPayloadError):
        await watch.read()


async def test_dropped_connections_end_watches(proxy, watch):
    proxy.drop_connections()
    with pytest.raises(aiohttp.ClientError):
        await watch.read()
    await eventually(lambda: not proxy.open_watches())


@pytest.mark.usefixtures("admin")
async def test_its_kubeconfig_leads_through_it(proxy, control_plane):
    arguments = [f"--kubeconfig={proxy.write_kubeconfig()}", "get", "--raw", "/api/v1/nodes"]
    assert json.loads(await asyncio.to_thread(control_plane.kubectl, *arguments))["items"] == []
    assert proxy.seen(path="/nodes$")
