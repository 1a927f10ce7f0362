import re

import pytest

from joinwatch.model.errors import InvalidInputError
from joinwatch.model.settings import AuthMode
from joinwatch.web.auth.throttle import BURST
from tests.fixtures.service import TOKEN
from tests.web.auth.people import bearer

INGEST_TOKEN = "ingest-token-0123456789abcdef"
OPEN = {"/healthz", "/readyz", "/login", "/static/{name}"}
WEBHOOK = "/api/v1/clusters/{cluster}/apiserver-audit"
NO_EVENTS = {"kind": "EventList", "apiVersion": "audit.k8s.io/v1", "items": []}


def closed_routes(joinwatch):
    for route in joinwatch.service.app.router.routes():
        pattern = route.resource.canonical
        if pattern not in OPEN:
            path = re.sub(r"{\w+}", "1", pattern.replace("{cluster}", joinwatch.cluster.name))
            yield route.method, pattern, path


@pytest.mark.parametrize("auth", AuthMode)
async def test_every_route_refuses_an_anonymous_caller(start_joinwatch, visitor, auth):
    joinwatch = await start_joinwatch(web={"auth": auth, "ingest_token": INGEST_TOKEN})
    routes = list(closed_routes(joinwatch))
    assert len(routes) > 20
    claims = {"X-Forwarded-User": "admin", "X-Remote-User": "admin", "Impersonate-User": "admin"}
    for method, _, path in [*routes, ("GET", "", "/unknown"), ("PUT", "", "/api/v1/clusters")]:
        response = await visitor(joinwatch).send(method, path, headers=claims)
        assert response.status == 401, (method, path)
        assert response.headers["WWW-Authenticate"].startswith("Bearer")
        for_programs = path.startswith(("/api/", "/metrics"))
        assert response.content_type == (
            "application/problem+json" if for_programs else "text/html"
        )


@pytest.mark.parametrize("auth", AuthMode)
async def test_the_ingest_token_opens_only_the_webhook(start_joinwatch, visitor, auth):
    joinwatch = await start_joinwatch(web={"auth": auth, "ingest_token": INGEST_TOKEN})
    client, webhook = visitor(joinwatch), f"{joinwatch.api}/apiserver-audit"
    for method, pattern, path in closed_routes(joinwatch):
        if pattern != WEBHOOK:
            response = await client.send(method, path, headers=bearer(INGEST_TOKEN))
            assert response.status in (401, 429), (method, path)
    assert (await client.post(webhook, json=NO_EVENTS, headers=bearer(INGEST_TOKEN))).ok
    assert (await client.post(webhook, json=NO_EVENTS, headers=bearer(TOKEN))).status == 401


async def test_the_webhook_takes_no_cookie_and_outlasts_wrong_tokens(start_joinwatch, visitor):
    joinwatch = await start_joinwatch(web={"ingest_token": INGEST_TOKEN})
    client, webhook = visitor(joinwatch), f"{joinwatch.api}/apiserver-audit"
    await client.sign_in(TOKEN)
    csrf = {"X-CSRF-Token": await client.csrf()}
    assert (await client.post(webhook, json=NO_EVENTS, headers=csrf)).status == 401
    for _ in range(2 * BURST):
        refused = await client.post(webhook, json=NO_EVENTS, headers=bearer("wrong"))
    assert refused.status == 429
    assert (await client.post(webhook, json=NO_EVENTS, headers=bearer(INGEST_TOKEN))).ok


@pytest.mark.parametrize("token", ["", TOKEN])
async def test_the_webhook_is_off_without_its_token(joinwatch, visitor, token):
    path = f"{joinwatch.api}/apiserver-audit"
    response = await visitor(joinwatch).post(path, json=NO_EVENTS, headers=bearer(token))
    assert response.status == 404


async def test_the_two_tokens_must_differ(start_joinwatch):
    with pytest.raises(InvalidInputError, match="JOINWATCH_INGEST_TOKEN must differ"):
        await start_joinwatch(web={"ingest_token": TOKEN})


async def test_an_empty_token_lets_nobody_in(start_joinwatch, visitor):
    client = visitor(await start_joinwatch(web={"token": ""}))
    assert await client.status("/api/v1/clusters", headers=bearer("")) == 401
    assert (await client.sign_in("")).status == 401


async def test_open_routes_tell_a_stranger_nothing_of_the_cluster(joinwatch, visitor):
    for path in ("/healthz", "/readyz", "/login", "/static/app.css"):
        response = await visitor(joinwatch).get(path)
        assert response.status == 200
        assert joinwatch.cluster.name not in response.page
