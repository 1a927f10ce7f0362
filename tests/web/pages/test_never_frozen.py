"""Every page updates, offers its news, or says "as of". static/live.js acts on these marks."""

import re
from pathlib import Path

from aiohttp import web

from joinwatch.assets import TEMPLATES
from joinwatch.web.auth.middleware import require_sign_in
from joinwatch.web.pages.install import install_pages
from tests.fixtures.service import uid_of
from tests.web.pages.scene import file_consistent, home

ROOT = "/clusters/{cluster}"


def page_routes():
    app = web.Application(middlewares=[require_sign_in])
    install_pages(app)
    paths = (route.resource.canonical for route in app.router.routes() if route.method == "GET")
    return [path.removeprefix(ROOT) for path in paths if path.startswith(ROOT)]


async def test_every_page_of_a_cluster_bears_its_time_and_follows_its_status(admin, joinwatch):
    csr = await file_consistent(admin, joinwatch, "cp-1", "192.0.2.11")
    await joinwatch.decide(csr)
    known = {"uid": uid_of(csr), "name": "cp-1"}
    shown = {}
    for route in page_routes():
        path = re.sub(r"\{(\w+)\}", lambda part: known.get(part[1], "1"), route)
        async with joinwatch.http.get(home(joinwatch) + path) as response:
            if response.content_type == "text/html":
                shown[route] = await response.text()
    assert len(shown) > 15
    for route, page in shown.items():
        assert re.search(r'id="as-of".*As of \d{4}-', page), route
        assert "/static/live.js" in page, route
        assert re.search(r'id="freshness"[^>]*data-live="always"', page), route
    for route in ("/certificates", "/credentials", "/audit", "/audit/{seq}"):
        assert re.search(r'id="page"[^>]*data-live="offer"', shown[route]), route


def test_no_template_words_the_status_of_a_cluster_by_itself():
    for template in Path(TEMPLATES).rglob("*.html"):
        assert not re.search(r'view\.state|"Live"', template.read_text()), template
