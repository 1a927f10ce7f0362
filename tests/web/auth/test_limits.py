"""What one caller, or a stranger, can make joinwatch spend."""

import asyncio
import json
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
import pytest
from structlog.testing import capture_logs
from yarl import URL

from joinwatch.web.api import events
from joinwatch.web.auth import install, login, throttle
from joinwatch.web.auth.guards import MAX_CONTENT_TYPE
from joinwatch.web.auth.throttle import BURST, REPEAT_SECONDS, Repeats
from joinwatch.workflows.diagnosis import explain
from joinwatch.workflows.sign_in import refusals
from tests.fixtures.service import TOKEN, uid_of
from tests.fixtures.waiting import eventually
from tests.web.auth.people import VIEWER, bearer

CLUSTERS = "/api/v1/clusters"
FORM = "application/x-www-form-urlencoded"
START = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"


@asynccontextmanager
async def connection(joinwatch):
    url = URL(joinwatch.url)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    try:
        async with asyncio.timeout(30):
            yield reader, writer
    finally:
        writer.close()


@pytest.fixture
async def watched(proxy, start_shared, monkeypatch):
    """No failure is forgiven during the test."""
    monkeypatch.setattr(throttle, "SECONDS_PER_FAILURE", 3600)
    return await start_shared(kubeconfig=proxy.write_kubeconfig())


async def test_a_long_content_type_is_refused_unparsed(joinwatch, visitor):
    async def post(kind):
        return await visitor(joinwatch).post("/login", data=b"x", headers={"Content-Type": kind})

    for filler in ";(":
        refused = await post("a/b".ljust(MAX_CONTENT_TYPE + 1, filler))
        assert (refused.status, "Content-Type: over 256" in refused.page) == (400, True)
        assert (await post("a/b".ljust(MAX_CONTENT_TYPE, filler))).status in (400, 401)


@pytest.mark.parametrize("before", [b"", START + b"\r\n"], ids=["at first", "after a request"])
async def test_unfinished_headers_are_dropped(start_joinwatch, monkeypatch, before):
    monkeypatch.setattr(install, "HEADERS_SECONDS", 0.5)
    async with connection(await start_joinwatch()) as (reader, writer):
        writer.write(before + START + b"X-Slow: ")

        async def dropped():
            if not (writer.is_closing() or reader.at_eof()):
                writer.write(b"a")
            return writer.is_closing() or reader.at_eof()

        if before:
            await reader.readuntil(b"\r\n\r\n")
        draining = asyncio.gather(reader.read(), return_exceptions=True)
        assert await eventually(dropped)
        await draining


async def test_a_stream_outlasts_the_time_for_headers(start_joinwatch, monkeypatch):
    monkeypatch.setattr(install, "HEADERS_SECONDS", 0.5)
    monkeypatch.setattr(events, "PING_SECONDS", 0.3)
    joinwatch = await start_joinwatch()
    async with joinwatch.http.get(f"{joinwatch.api}/events") as stream:
        for _ in range(5):
            assert (await stream.content.readuntil(b"event: ping")).endswith(b"ping")


async def test_too_many_headers_are_refused(joinwatch):
    async with connection(joinwatch) as (reader, writer):
        writer.write(START + b"X-Many: a\r\n" * install.MAX_HEADERS + b"\r\n")
        assert b" 400 " in await reader.readline()


async def test_the_sign_in_form_is_bounded_in_size_and_time(joinwatch, visitor, monkeypatch):
    assert (await visitor(joinwatch).sign_in("a" * login.MAX_FORM_BYTES)).status == 413
    monkeypatch.setattr(login, "FORM_SECONDS", 0.05)
    async with connection(joinwatch) as (reader, writer):
        head = f"POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM}\r\n"
        writer.write(f"{head}Content-Length: 99\r\n\r\ntoken={TOKEN}".encode())
        assert b" 408 " in await reader.readline()


async def test_parallel_bad_tokens_get_no_more_reviews_than_serial_ones(watched, proxy, visitor):
    client, go_on = visitor(watched), asyncio.Event()
    proxy.before(lambda _: go_on.wait(), path="tokenreviews", times=None)
    calls = [
        asyncio.create_task(client.status(CLUSTERS, headers=bearer(f"wrong-{number}")))
        for number in range(2 * BURST)
    ]
    await eventually(lambda: sum(call.done() for call in calls) == BURST)
    go_on.set()
    assert Counter(await asyncio.gather(*calls)) == {401: BURST, 429: BURST}
    assert len(proxy.seen(path="tokenreviews")) == BURST


async def test_a_proxy_that_repeats_a_refused_token_locks_nobody_out(
    watched, proxy, account, visitor
):
    expired = visitor(watched, headers=bearer("expired"))
    no_rights = visitor(watched, headers=(await account([])).headers)
    for client, status in ((expired, 401), (no_rights, 403)):
        assert {await client.status(CLUSTERS) for _ in range(2 * BURST)} == {status}
    assert len(proxy.seen(path="tokenreviews")) < BURST
    newcomer = visitor(watched, headers=(await account(VIEWER)).headers)
    assert await newcomer.status(CLUSTERS) == 200
    page = await expired.get("/", headers={"Accept": "text/html", "Sec-Fetch-Mode": "navigate"})
    assert "Sign out at the proxy" in page.page


def test_a_repeated_token_is_counted_again_after_a_minute():
    now = [0.0]
    repeats = Repeats(lambda: now[0])
    repeats.add("old")
    assert ("old" in repeats, "other" in repeats) == (True, False)
    now[0] = REPEAT_SECONDS
    assert "old" not in repeats


async def test_a_viewer_costs_nothing_and_a_token_without_rights_does(watched, account, visitor):
    viewer, nobody = visitor(watched, headers=(await account(VIEWER)).headers), await account([])
    first_calls = await asyncio.gather(*(viewer.status(CLUSTERS) for _ in range(2 * BURST)))
    assert set(first_calls) == {200}
    statuses = [(await visitor(watched).sign_in(nobody.token)).status for _ in range(BURST + 1)]
    assert statuses == [403] * BURST + [429]


async def test_forbidden_attempts_past_the_allowance_are_only_logged(
    shared, admin, account, visitor, monkeypatch
):
    monkeypatch.setattr(refusals, "ENTRIES_AN_HOUR", 3)
    csrs = [await admin.file_client(f"worker-{number}") for number in range(5)]
    await shared.seen(csrs[-1])
    for user in (await account(VIEWER), await account(VIEWER)):
        with capture_logs() as logs:
            response = await visitor(shared, headers=user.headers).post(
                f"{shared.api}/approvals", json={"uids": list(map(uid_of, csrs))}
            )
        assert [item["outcome"] for item in json.loads(response.page)["items"]] == ["forbidden"] * 5
        entries = await shared.ledger(actor=user.user)
        assert ["only logged" in entry.evidence for entry in entries] == [False, False, True]
        assert [line["actor"] for line in logs if line["event"] == "forbidden"] == [user.user] * 2


async def test_one_viewer_cannot_hold_every_stream(shared, account, visitor, monkeypatch):
    monkeypatch.setattr(events, "MAX_FOR_A_CALLER", 1)
    one, other = [visitor(shared, headers=(await account(VIEWER)).headers) for _ in range(2)]
    async with AsyncExitStack() as stack:
        streams = [
            await stack.enter_async_context(client.http.get(f"{shared.api}/events"))
            for client in (one, one, other)
        ]
        assert [stream.status for stream in streams] == [200, 503, 200]


@pytest.mark.parametrize("path", ["/api/v1/explain", "/clusters/sandbox/explain"])
async def test_one_viewer_cannot_hold_every_place_for_a_log(shared, account, visitor, path):
    users, go_on = [await account(VIEWER) for _ in range(2)], asyncio.Event()
    one, other = (visitor(shared, headers=u.headers | {"Content-Type": FORM}) for u in users)

    async def slowly():
        yield b"log="
        await go_on.wait()
        yield b"hello"

    calls = [
        asyncio.create_task(one.post(path, data=slowly(), timeout=aiohttp.ClientTimeout(30)))
        for _ in range(explain.MAX_FOR_A_CALLER + 1)
    ]
    (refused,), held = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
    assert (refused.result().status, "logs of yours" in refused.result().page) == (503, True)
    explained = 200 if path.startswith("/api/") else 303
    assert (await other.post(path, data=b"log=hello")).status == explained
    go_on.set()
    assert {response.status for response in await asyncio.gather(*held)} == {explained}
