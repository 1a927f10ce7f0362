import asyncio
import logging
import secrets

import pytest
from structlog.testing import capture_logs

from joinwatch.sandbox.access import rule
from joinwatch.sandbox.objects import CLIENT_SIGNER, SERVING_SIGNER
from joinwatch.store.schema import open_for_reading
from joinwatch.store.tables import metadata
from joinwatch.web.auth import middleware
from joinwatch.web.auth.throttle import BURST
from tests.fixtures.waiting import eventually
from tests.web.auth import people
from tests.web.auth.people import APPROVER, VIEWER, approval, approver, bearer

CLUSTERS = "/api/v1/clusters"


async def waiting(admin, joinwatch, node="worker-1"):
    csr = await admin.file_client(node)
    await joinwatch.seen(csr)
    return csr


@pytest.mark.parametrize(
    ("rules", "view", "client", "serving"),
    [
        pytest.param([], 403, 403, 403, id="a stranger may do nothing"),
        pytest.param([people.LIST_NODES], 403, 403, 403, id="listing Nodes is not enough"),
        pytest.param([people.LIST_REQUESTS], 403, 403, 403, id="listing requests is not enough"),
        pytest.param(VIEWER, 200, 403, 403, id="a viewer cannot decide"),
        pytest.param([*VIEWER, people.UPDATE_APPROVAL], 200, 403, 403, id="a signer is needed"),
        pytest.param(approver(CLIENT_SIGNER), 200, 200, 403, id="a client-only approver"),
        pytest.param(approver("kubernetes.io/*"), 200, 200, 200, id="a wildcard approver"),
        pytest.param(approver("example.com/*"), 200, 403, 403, id="another domain's wildcard"),
        pytest.param(APPROVER, 200, 200, 200, id="a full approver"),
    ],
)
async def test_rights_are_the_clusters(
    shared, admin, account, visitor, rules, view, client, serving
):
    user = await account(rules)
    await admin.create_node("worker-2", [("InternalIP", "192.0.2.2")])
    csrs = [await waiting(admin, shared), await admin.file_serving("worker-2", ["192.0.2.2"])]
    await shared.seen(csrs[1])
    caller = visitor(shared, headers=user.headers)
    assert await caller.status(f"{shared.api}/backlog") == await caller.status(CLUSTERS) == view
    assert (await visitor(shared).sign_in(user.token)).status == (303 if view == 200 else 403)
    for csr, expected in zip(csrs, (client, serving), strict=True):
        response = await caller.post(approval(shared, csr))
        assert response.status == expected, response.page
        approvers = [e.actor for e in await shared.ledger(csr) if e.outcome == "approved"]
        assert approvers == ([user.user] if expected == 200 else [])


@pytest.mark.parametrize("token", ["nonsense", "two words", "é", "x" * 20_000])
async def test_a_token_that_the_cluster_does_not_know_is_401(shared, visitor, token):
    assert await visitor(shared).status(CLUSTERS, headers=bearer(token)) == 401
    assert (await visitor(shared).sign_in(token)).status == 401


async def test_a_cluster_token_is_not_taken_from_an_address(shared, account, visitor):
    client, user = visitor(shared), await account(VIEWER)
    assert (await client.status(f"/login?token={user.token}"), client.cookies) == (400, {})


@pytest.mark.parametrize(
    ("name", "token", "status"),
    [
        pytest.param("system:anonymous", "any", 401, id="anonymous is nobody"),
        pytest.param("admin", secrets.token_urlsafe(2400), 303, id="3,200 characters fit a cookie"),
        pytest.param("admin", secrets.token_urlsafe(4000), 400, id="a longer token is refused"),
    ],
)
async def test_answers_that_other_authenticators_give(
    proxy, start_shared, visitor, name, token, status
):
    client = visitor(await start_shared(kubeconfig=proxy.write_kubeconfig()))
    user = {"username": name, "groups": ["system:masters"]}
    proxy.answer(201, {"status": {"authenticated": True, "user": user}}, path="tokenreviews")
    response = await client.sign_in(token)
    assert response.status == status
    assert len(response.headers.get("Set-Cookie", "")) < 4096


async def test_a_missing_rule_of_our_own_is_named(control_plane, start_shared, account, visitor):
    ours = await account([rule("", "nodes", "list watch")])
    kubeconfig = control_plane.write_kubeconfig(token=ours.token)
    joinwatch = await start_shared(kubeconfig=kubeconfig, live=False)
    response = await visitor(joinwatch).get(CLUSTERS, headers=ours.headers)
    assert response.status == 503
    assert "tokenreviews" in response.page


async def test_a_session_does_not_outlive_its_token(shared, admin, account, visitor, monkeypatch):
    monkeypatch.setattr("joinwatch.workflows.sign_in.reviews.FRESH_SECONDS", 600)
    user, client, csr = await account(APPROVER), visitor(shared), await waiting(admin, shared)
    await client.sign_in(user.token)
    csrf = {"X-CSRF-Token": await client.csrf()}
    await user.revoke()

    async def cluster_refuses_it():
        body = {"spec": {"token": user.token}}
        review = await admin.call("POST", "/apis/authentication.k8s.io/v1/tokenreviews", body)
        return not review["status"].get("authenticated")

    await eventually(cluster_refuses_it, interval=0.5)
    assert await client.status(CLUSTERS) == 200
    assert (await client.post(approval(shared, csr), headers=csrf)).status == 401
    assert await shared.outcomes(csr) == []
    assert await client.status(CLUSTERS) == 401


async def test_losing_the_right_to_view_ends_pages_and_streams(
    shared, account, visitor, no_caching, monkeypatch
):
    monkeypatch.setattr(middleware, "RECHECK_SECONDS", 0)
    user, client = await account(VIEWER), visitor(shared)
    await client.sign_in(user.token)
    async with client.http.get(f"{shared.api}/events") as stream:
        assert stream.status == 200
        await user.set_rules([])
        await eventually(lambda: shared.cluster.feed.wake() or stream.content.is_eof())
    assert await client.status(f"{shared.api}/backlog") == 403
    assert (await client.post("/logout", data={"csrf": await client.csrf()})).status == 303


async def test_a_token_that_a_proxy_adds_is_no_use_to_another_site(shared, admin, account, visitor):
    user, csr = await account(APPROVER), await waiting(admin, shared)
    forwarded = visitor(shared, headers={"X-Forwarded-Access-Token": user.token})
    own = {
        "X-CSRF-Token": await forwarded.csrf(f"/clusters/sandbox/requests/{csr['metadata']['uid']}")
    }
    for client in (forwarded, visitor(shared, headers=user.headers)):
        assert await client.status(CLUSTERS) == 200
        for foreign in ({"Origin": "https://other.example"}, {"Sec-Fetch-Site": "cross-site"}):
            assert (await client.post(approval(shared, csr), headers=own | foreign)).status == 403
    assert (await forwarded.post(approval(shared, csr))).status == 403
    assert await shared.outcomes(csr) == []
    assert (await forwarded.post(approval(shared, csr), headers=own)).status == 200


async def test_failures_do_not_lock_out_those_signed_in(proxy, start_shared, account, visitor):
    shared, user = await start_shared(kubeconfig=proxy.write_kubeconfig()), await account(VIEWER)
    client, stranger = visitor(shared), visitor(shared)
    await client.sign_in(user.token)
    for attempt in range(2 * BURST):
        refused = await stranger.get(CLUSTERS, headers=bearer(f"wrong-{attempt}"))
    assert (refused.status, int(refused.headers["Retry-After"]) > 0) == (429, True)
    assert len(proxy.seen(path="tokenreviews")) < 2 * BURST
    assert await client.status(CLUSTERS) == 200
    assert await visitor(shared).status(CLUSTERS, headers=user.headers) == 200


async def test_tokens_reach_neither_logs_nor_the_database(
    start_shared, admin, account, visitor, tmp_path, caplog
):
    caplog.set_level(logging.WARNING)
    with capture_logs() as logs:
        shared, user = await start_shared(), await account(APPROVER)
        client, csr = visitor(shared), await waiting(admin, shared)
        await client.sign_in(user.token + "x")
        await client.sign_in(user.token)
        await client.post(approval(shared, csr), headers={"X-CSRF-Token": await client.csrf()})
        await shared.stop()
    files = await asyncio.to_thread(lambda: [f.read_bytes() for f in tmp_path.glob("*.db*")])
    stored, logged = b"".join(files).decode("latin-1"), repr(logs) + caplog.text
    # Some values are compressed, so the file's bytes alone would not show a token.
    url = shared.fleet.settings.database
    async with open_for_reading(url) as database, database.read() as connection:
        for table in metadata.sorted_tables:
            stored += repr([tuple(row) for row in await connection.execute(table.select())])
    assert user.user in stored
    assert user.user in logged
    (cookie,) = client.cookies.values()
    for secret in (user.token[-40:], cookie[:40]):
        assert secret not in stored + logged
    assert user.token[-40:] not in cookie


@pytest.mark.parametrize(
    ("rules", "read_only", "why"),
    [
        (VIEWER, False, "lacks the right to update on certificatesigningrequests/approval"),
        (approver(SERVING_SIGNER), False, f"to approve on the signer {CLIENT_SIGNER}"),
        (APPROVER, True, "This joinwatch is read-only."),
    ],
)
async def test_a_viewer_sees_why_the_button_is_off(
    start_shared, admin, account, visitor, rules, read_only, why
):
    shared, user = await start_shared(read_only=read_only), await account(rules)
    uid = (await waiting(admin, shared))["metadata"]["uid"]
    response = await visitor(shared).get(f"/clusters/sandbox/requests/{uid}", headers=user.headers)
    assert why in response.page
