import secrets
from contextlib import AsyncExitStack

import aiohttp
import pytest

from joinwatch.model.settings import AuthMode
from joinwatch.workflows.sign_in import cache, reviews
from tests.web.auth.people import Account, Visitor


@pytest.fixture
async def visitor():
    """`visitor(joinwatch)` is a new client with no credential, which keeps cookies."""
    async with AsyncExitStack() as stack:

        def new(joinwatch, **options):
            jar = aiohttp.CookieJar(unsafe=True)
            http = aiohttp.ClientSession(joinwatch.url, cookie_jar=jar, **options)
            stack.push_async_callback(http.close)
            return Visitor(http)

        yield new


@pytest.fixture
def account(control_plane):
    """`await account(rules)` is a new service account."""

    async def new(rules, plane=control_plane):
        return await Account(plane, f"user-{secrets.token_hex(4)}").create(rules)

    return new


@pytest.fixture
def start_shared(admin, start_joinwatch):
    """joinwatch with `--auth kubernetes`."""

    async def start(web=None, **settings):
        web = {"auth": AuthMode.KUBERNETES, "token": "", **(web or {})}
        return await start_joinwatch(web=web, **settings)

    return start


@pytest.fixture
async def shared(start_shared):
    return await start_shared()


@pytest.fixture
def no_caching(monkeypatch):
    monkeypatch.setattr(reviews, "FRESH_SECONDS", 0.05)
    monkeypatch.setattr(cache, "RETRY_SECONDS", 0.05)
