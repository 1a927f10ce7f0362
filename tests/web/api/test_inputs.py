"""Bad input gets a 400 that names the field, on both databases."""

import pytest
from yarl import URL

from joinwatch.model.cursors import to_cursor
from tests.web.api.calls import call, get

BAD_URLS = [
    ("/csrs?limit=0", "limit"),
    ("/csrs?limit=1001", "limit"),
    ("/csrs?limit=ten", "limit"),
    ("/csrs?limit=" + "9" * 5000, "limit"),
    ("/csrs?limit=1&limit=2", "limit"),
    ("/csrs?state=waiting", "state"),
    ("/csrs?state=null", "state"),
    ("/csrs?nodes=worker-1", "nodes"),
    ("/csrs?name=" + "a" * 1001, "name"),
    ("/csrs?cursor=%C3%A9", "cursor"),
    ("/csrs?cursor=" + to_cursor(("0001-01-01T00:00:00+23:00", "a")), "cursor"),
    ("/backlog?kind=both", "kind"),
    ("/backlog?cursor=" + to_cursor(("2026-01-01T00:00:00", "a", "b")), "cursor"),
    ("/audit?cursor=" + to_cursor((2**63,)), "cursor"),
    ("/audit?since=2026-01-01T00:00:00", "since"),
    ("/audit?since=yesterday", "since"),
    ("/audit?since=2026", "since"),
    ("/audit?until=9999-12-31T23:59:59-23:00", "until"),
    ("/audit?until=0001-01-01T00:00:00Z", "until"),
    ("/audit?order=up", "order"),
    ("/audit/" + "9" * 19, "seq"),
    ("/audit/export?format=xlsx", "format"),
]
BAD_BODIES = [
    ("/csrs/x/approve", b"{", "body"),
    ("/csrs/x/approve", b"[]", "body"),
    ("/csrs/x/approve", b'{"reason": "\xff"}', "body"),
    ("/csrs/x/approve", b'{"reason": "\\ud800"}', "body"),
    ("/csrs/x/approve", b'{"reason": 5}', "reason"),
    ("/csrs/x/approve", b'{"reason": "%b"}' % (b"a" * 1001), "reason"),
    ("/csrs/x/deny", b'{"reason": "a\\u0000"}', "reason"),
    ("/approvals", b"", "uids"),
    ("/approvals", b'{"uids": ["a", 1]}', "uids[1]"),
    ("/approvals", b'{"uids": ["a\\u0000"]}', "uids"),
    ("/approvals", b'{"uids": [%b"a"]}' % (b'"a",' * 5000), "uids"),
    ("/approvals", b'{"uids": ["a"], "digests": {"b": "0"}}', "digests"),
    ("/automation/pause", b'{"why": "x"}', "why"),
]


@pytest.fixture
async def joinwatch(admin, database_url, start_joinwatch):
    await admin.file_client("worker-1")
    return await start_joinwatch(database=database_url)


async def test_a_bad_parameter_is_named(joinwatch):
    for path, field in BAD_URLS:
        async with joinwatch.http.get(URL(joinwatch.api + path, encoded=True)) as response:
            assert response.status == 400, path
            assert (await response.json())["detail"].startswith(f"{field}: "), path


async def test_a_nul_or_broken_unicode_in_a_url_is_named(joinwatch):
    for path, field in (
        ("/csrs?limit=1&node=a%00b", "node"),
        ("/audit?actor=%FF&node=a", "actor"),
        ("/audit?%FF=a", "query"),
        ("/csrs/a%00b", "path"),
        ("/csrs/%ED%A0%80?a=b", "path"),
    ):
        async with joinwatch.http.get(URL(joinwatch.api + path, encoded=True)) as response:
            assert response.status == 400, path
            assert (await response.json())["detail"].startswith(f"{field}: "), path


async def test_a_bad_body_is_named(joinwatch):
    for path, body, field in BAD_BODIES:
        answer = await call(joinwatch, "POST", path, 400, data=body)
        assert field in answer["detail"], body[:80]
    await call(
        joinwatch, "POST", "/approvals", 400, data=b"plain", headers={"Content-Encoding": "gzip"}
    )


async def test_odd_but_valid_values_find_nothing(joinwatch):
    odd = {"actor": "' OR ''='", "node": "null", "since": "8999-12-31T23:59:59-23:00"}

    assert await get(joinwatch, "/audit", **odd) == {"items": [], "next": None}
    assert (await get(joinwatch, "/csrs", node="null"))["items"] == []
    await get(joinwatch, f"/audit/{2**53}", 404)
