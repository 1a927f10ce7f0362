"""Replicas, several clusters, and an API server that is down."""

import asyncio
import json

import pytest
import yaml

from joinwatch.sandbox.admin import Admin
from joinwatch.workflows.sign_in import cache
from tests.fixtures.fault_proxy import FaultProxy
from tests.fixtures.waiting import eventually
from tests.web.auth.people import APPROVER, VIEWER, approval, bearer

CLUSTERS = "/api/v1/clusters"


async def test_replicas_share_sign_ins_and_their_end(
    postgres_url, start_shared, admin, account, visitor
):
    first, second = [await start_shared(database=postgres_url) for _ in range(2)]
    user, client, csr = await account(APPROVER), visitor(first), await admin.file_client("worker-1")
    await second.seen(csr)
    await client.sign_in(user.token)
    csrf = {"X-CSRF-Token": await client.csrf()}
    elsewhere = visitor(second, cookies=client.cookies)
    assert (await elsewhere.post(approval(second, csr), headers=csrf)).status == 200
    assert (await client.post("/logout", headers=csrf)).status == 303
    assert await elsewhere.status(CLUSTERS) == 401


async def test_while_the_api_server_is_down_the_signed_in_only_read(
    proxy, postgres_url, start_shared, admin, account, visitor, no_caching, monkeypatch
):
    options = {"database": postgres_url, "kubeconfig": proxy.write_kubeconfig()}
    shared, replica = [await start_shared(**options) for _ in range(2)]
    user, newcomer = await account(APPROVER), await account(APPROVER)
    client, csr = visitor(shared), await admin.file_client("worker-1")
    await shared.seen(csr)
    await client.sign_in(user.token)
    csrf, backlog = {"X-CSRF-Token": await client.csrf()}, f"{shared.api}/backlog"
    proxy.disconnect(times=None)
    proxy.drop_connections()
    await eventually(lambda: shared.view.state == "stale")

    assert await client.status(backlog) == 200
    assert await visitor(shared).status(backlog, headers=user.headers) == 200
    assert await visitor(replica, cookies=client.cookies).status(backlog) == 200
    assert (await client.post(approval(shared, csr), headers=csrf)).status == 503
    refused = await visitor(shared).get(backlog, headers=newcomer.headers)
    assert refused.status == 503
    assert str(proxy.port) not in refused.page
    monkeypatch.setattr(cache, "STAND_IN_SECONDS", 0)
    assert await client.status(backlog) == 503

    proxy.clear()
    await eventually(client.gets, 200, backlog)


async def test_pages_do_not_each_wait_for_a_server_that_hangs(
    proxy, start_shared, account, visitor, monkeypatch
):
    monkeypatch.setattr("joinwatch.workflows.sign_in.reviews.FRESH_SECONDS", 0)
    monkeypatch.setattr(cache, "RETRY_SECONDS", 600)
    shared, user = await start_shared(kubeconfig=proxy.write_kubeconfig()), await account(VIEWER)
    client = visitor(shared)
    await client.sign_in(user.token)
    fault = proxy.before(lambda _: asyncio.Future(), path="reviews", times=None)
    statuses = await asyncio.gather(*(client.status(f"{shared.api}/backlog") for _ in range(5)))
    assert (statuses, fault.hits) == ([200] * 5, 1)


@pytest.fixture
async def west(start_control_plane):
    plane = await start_control_plane()
    async with FaultProxy(plane) as proxy, Admin(plane) as admin:
        yield plane, proxy, admin


def merged_kubeconfig(path, **proxies):
    parts = [yaml.safe_load(p.write_kubeconfig(context=n).read_text()) for n, p in proxies.items()]
    lists = ("clusters", "users", "contexts")
    path.write_text(yaml.safe_dump(parts[0] | {k: [part[k][0] for part in parts] for k in lists}))
    return path


async def test_each_token_goes_only_to_its_own_cluster(
    west, proxy, start_shared, account, visitor, no_caching, tmp_path
):
    plane, west_proxy, west_admin = west
    kubeconfig = merged_kubeconfig(tmp_path / "kubeconfig", east=proxy, west=west_proxy)
    shared = await start_shared(kubeconfig=kubeconfig, contexts=("east", "west"))
    in_east, in_west = await account(APPROVER), await account(VIEWER, plane)
    csr = await west_admin.file_client("worker-1")
    uid = csr["metadata"]["uid"]
    await eventually(lambda: shared.fleet.cluster("west").view.requests.get(uid))

    async def listed(caller, query=""):
        return [
            each["name"] for each in json.loads((await caller.get(CLUSTERS + query)).page)["items"]
        ]

    script = visitor(shared, headers=in_east.headers)
    unnamed = await script.get(CLUSTERS)
    assert (unnamed.status, "?cluster=" in unnamed.page) == (401, True)
    assert await listed(script, "?cluster=east") == ["east"]
    assert await script.status(f"{CLUSTERS}/east?cluster=west") == 200
    assert await script.status(f"{CLUSTERS}/north") == 404

    client = visitor(shared)
    assert (await client.sign_in(in_east.token)).status == 400
    await client.sign_in(in_east.token, cluster="east")
    assert await listed(client) == ["east"]
    assert '<option value="west" selected>' in (await client.get("/clusters/west/backlog")).page
    assert await client.status(f"{CLUSTERS}/west/backlog") == 401
    await client.sign_in(in_west.token, cluster="west")
    assert await listed(client) == ["east", "west"]
    csrf = {"X-CSRF-Token": await client.csrf()}
    refused = await client.post(f"{CLUSTERS}/west/csrs/{uid}/approve", headers=csrf)
    assert (refused.status, in_west.user in refused.page) == (403, True)

    await asyncio.to_thread(plane.stop_api_server)
    asked = len(west_proxy.seen(path="reviews"))
    assert await client.status(f"{CLUSTERS}/east/backlog") == 200
    assert len(west_proxy.seen(path="reviews")) == asked
    assert await client.status(f"{CLUSTERS}/west/backlog") == 200
    assert (await client.post(f"{CLUSTERS}/west/csrs/{uid}/deny", headers=csrf)).status == 503
    await client.post("/logout", headers=csrf)
    assert client.cookies == {}

    for own, other, user in ((proxy, west_proxy, in_east), (west_proxy, proxy, in_west)):
        assert any(user.token.encode() in call.body for call in own.calls)
        assert not any(user.token in repr(call) for call in other.calls)


async def test_several_clusters_behind_a_proxy(proxy, start_shared, account, visitor, tmp_path):
    kubeconfig = merged_kubeconfig(tmp_path / "kubeconfig", east=proxy, west=proxy)
    shared = await start_shared(kubeconfig=kubeconfig, contexts=("east", "west"))
    for headers in (bearer("only-for-east"), {"X-Forwarded-Access-Token": "only-for-east"}):
        client = visitor(shared, headers=headers)
        links = await client.get("/")
        assert (links.status, 'href="/clusters/east"' in links.page) == (200, True)
        assert await client.status(CLUSTERS) == 401
        await client.sign_in((await account(VIEWER)).token, cluster="west")
        for path in ("/", "/clusters/west", f"{CLUSTERS}/west/audit/export"):
            assert await client.status(path) == 200
        assert (await client.post("/clusters/west/explain", data={"log": "a"})).status == 403
    assert not any(b"only-for-east" in call.body for call in proxy.calls)
    assert await visitor(shared).status("/") == 401
