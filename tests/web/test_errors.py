import aiohttp
import pytest
from aiohttp import web
from structlog.testing import capture_logs

from joinwatch import service
from joinwatch.model.errors import (
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
)

ERRORS = {
    400: InvalidInputError("<b>wrong</b>"),
    403: ForbiddenError("<b>wrong</b>"),
    404: NotFoundError("<b>wrong</b>"),
    409: web.HTTPConflict(text="<b>wrong</b>"),
    500: RuntimeError("an inner detail"),
    503: UnavailableError("<b>wrong</b>"),
}


async def fail(request):
    if "late" in request.query:
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b"half")
    raise ERRORS[int(request.match_info["status"])]


@pytest.fixture
async def http(start_joinwatch, monkeypatch):
    """The real application, with routes that fail."""
    build_app = service.build_app

    def with_failures(fleet):
        app = build_app(fleet)
        app.add_routes([web.get("/api/fail/{status}", fail), web.get("/fail/{status}", fail)])
        return app

    monkeypatch.setattr(service, "build_app", with_failures)
    return (await start_joinwatch()).http


async def test_an_error_is_a_problem_for_programs_and_a_page_for_people(http):
    for status in ERRORS.keys() - {500}:
        response = await http.get(f"/api/fail/{status}")
        assert (response.status, response.content_type) == (status, "application/problem+json")
        assert await response.json() == {
            "type": "about:blank",
            "title": response.reason,
            "status": status,
            "detail": "<b>wrong</b>",
        }
        page = await http.get(f"/fail/{status}")
        assert (page.status, page.content_type) == (status, "text/html")
        assert "&lt;b&gt;wrong" in await page.text()


async def test_the_routers_own_errors_are_problems(http):
    assert (await (await http.get("/api/v1/nothing")).json())["status"] == 404
    response = await http.delete("/api/v1/clusters")
    assert ((await response.json())["status"], response.headers["Allow"]) == (405, "GET")


@pytest.mark.parametrize("route", ["/api/fail/{status}", "/fail/{status}"])
async def test_an_unexpected_error_is_a_bare_500_and_a_log_line(http, route):
    with capture_logs() as logs:
        response = await http.get(route.format(status=500), params={"token": "private"})
    assert response.status == 500
    assert "inner detail" not in await response.text()
    (line,) = [line for line in logs if line["event"] == "a request failed"]
    assert (line["route"], line["exc_info"]) == (route, True)
    assert "private" not in repr(logs)


async def test_a_stream_that_fails_does_not_look_whole(http):
    async def download():
        return await (await http.get("/api/fail/503?late")).read()

    with pytest.raises(aiohttp.ClientError):
        await download()
