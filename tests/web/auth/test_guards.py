import asyncio

import aiohttp
import pytest
from yarl import URL

from joinwatch.model.errors import InvalidInputError
from tests.fixtures.service import TOKEN
from tests.web.auth.people import PAGE, bearer

CLUSTERS = "/api/v1/clusters"


async def test_every_kind_of_response_has_the_headers(joinwatch, visitor):
    async def check(client, path):
        async with client.http.get(path, allow_redirects=False) as response:
            policy = response.headers["Content-Security-Policy"]
            assert "frame-ancestors 'none'" in policy
            assert "unsafe" not in policy
            assert response.headers["X-Content-Type-Options"] == "nosniff"
            assert response.headers["Referrer-Policy"] == "same-origin"
            return response.headers["Cache-Control"]

    operator = visitor(joinwatch, headers=bearer(TOKEN))
    paths = (CLUSTERS, PAGE, "/healthz", f"{joinwatch.api}/events", f"/login?token={TOKEN}")
    for path in paths:
        assert await check(visitor(joinwatch), path) == await check(operator, path) == "no-store"
    assert await check(visitor(joinwatch), "/static/app.css") == "no-cache"


async def test_an_unknown_host_is_refused_but_by_probes(start_joinwatch, visitor):
    joinwatch = await start_joinwatch(web={"allowed_hosts": ("joinwatch.example",)})
    client = visitor(joinwatch, headers=bearer(TOKEN))
    for path in (CLUSTERS, "/login", "/static/app.css"):
        response = await client.get(path, headers={"Host": "rebound.example"})
        assert (response.status, "--allowed-host" in response.page) == (400, True)
        assert await client.status(path, headers={"Host": "joinwatch.example:8080"}) == 200
    assert await client.status("/healthz", headers={"Host": "rebound.example"}) == 200


@pytest.mark.parametrize("target", ["/a%00", "/%ff", "/login?token=%00", f"{CLUSTERS}?x=%ed%a0%80"])
async def test_an_address_that_is_not_text_is_400(joinwatch, visitor, target):
    client = visitor(joinwatch, headers=bearer(TOKEN))
    assert await client.status(URL(joinwatch.url + target, encoded=True)) == 400


async def test_a_malformed_form_is_400(joinwatch, visitor):
    client = visitor(joinwatch, headers=bearer(TOKEN))
    for kind, body in (
        ("application/x-www-form-urlencoded", b"token=\xff"),
        ("application/x-www-form-urlencoded; charset=nonsense", b"token=a"),
        ("multipart/form-data", b"no boundary"),
        ("multipart/form-data; boundary=b", b"no parts"),
        ("multipart/form-data; boundary=b", b"--b\r\n\r\nno name\r\n--b--\r\n"),
        ("multipart/form-data; boundary=b", b"--b\r\nno colon\r\n\r\n\r\n--b--\r\n"),
        (
            "multipart/form-data; boundary=b",
            b"--b\r\nContent-Disposition: form-data; name=a\r\n\r\n",
        ),
    ):
        for path in ("/login", "/logout"):
            response = await client.post(path, data=body, headers={"Content-Type": kind})
            assert response.status == 400, (path, body)


async def test_a_request_that_is_not_http_is_not_quoted_in_the_log(joinwatch, caplog):
    url = URL(joinwatch.url)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: a=private\x01\r\n\r\n")
    assert b" 400 " in await reader.readline()
    writer.close()
    await writer.wait_closed()
    assert "private" not in caplog.text


async def test_tls_makes_the_cookie_secure(control_plane, start_joinwatch, visitor):
    certificate, key = control_plane.serving_files()
    joinwatch = await start_joinwatch(web={"tls_cert": certificate, "tls_key": key})
    client = visitor(joinwatch, connector=aiohttp.TCPConnector(ssl=control_plane.ssl_context()))
    (cookie,) = (await client.sign_in(TOKEN)).cookies.values()
    assert joinwatch.url.startswith("https://")
    assert cookie["secure"]
    assert await client.status(CLUSTERS) == 200


@pytest.mark.parametrize("kept", ["", "/tools/jw"], ids=["the proxy strips it", "it does not"])
async def test_under_a_path_prefix(start_joinwatch, visitor, kept):
    joinwatch = await start_joinwatch(web={"external_url": "https://ops.example/tools/jw/"})
    client = visitor(joinwatch, headers={"Origin": "https://ops.example"})
    form = (await client.get(f"{kept}/clusters/sandbox?a=%20b")).page
    assert 'action="/tools/jw/login"' in form
    assert 'href="/tools/jw/static/app.css' in form
    assert 'name="next" value="/clusters/sandbox?a=' in form
    response = await client.post(
        f"{kept}/login", data={"token": TOKEN, "next": "/clusters/sandbox"}
    )
    assert response.headers["Location"] == "/tools/jw/clusters/sandbox"
    (cookie,) = response.cookies.values()
    assert (cookie["path"], cookie["secure"]) == ("/tools/jw", True)
    assert await client.status(kept + CLUSTERS) == 401
    assert await client.status(kept + CLUSTERS, cookies={cookie.key: cookie.value}) == 200
    assert await client.status(f"{kept}/static/app.css") == 200


async def test_a_prefix_that_could_be_one_of_our_paths_is_refused(start_joinwatch):
    with pytest.raises(InvalidInputError, match="cannot start with /api"):
        await start_joinwatch(web={"external_url": "https://ops.example/api/joinwatch"})
