"""The expected joins, and the form that adds one."""

from aiohttp import web

from joinwatch.formats.declarations import wait_seconds
from joinwatch.model.errors import JoinwatchError
from joinwatch.web.context import actor_of, cluster_of, watched_cluster_of
from joinwatch.web.form_fields import read_form, required
from joinwatch.web.form_posts import see_failure, see_other
from joinwatch.web.form_result import typed_before
from joinwatch.web.presenters.candidates import why_buttons_are_off
from joinwatch.web.rendering import Links, render
from joinwatch.web.url_state import paged

routes = web.RouteTableDef()


@routes.get("/clusters/{cluster}/expected")
async def expectations_page(request: web.Request) -> web.Response:
    cluster = watched_cluster_of(request)
    off = await why_buttons_are_off(request, cluster)
    newest_first = sorted(cluster.expectations.all(), key=lambda held: held.made_at, reverse=True)
    context = {
        "page": paged(request, newest_first),
        "awaits_second": cluster.expectations.awaits_second,
        "automation": cluster.automation.status(),
        "off": off,
        "typed": typed_before(request),
    }
    return render(request, "nodes/expected.html", context)


@routes.post("/clusters/{cluster}/expected")
async def expect_or_cancel(request: web.Request) -> web.Response:
    cluster, form = cluster_of(request), await read_form(request)
    cancelling = required(form, "switch", "expect", "cancel") == "cancel"
    page = Links(request).cluster_url("/expected")
    try:
        actor, node = await actor_of(request, cluster), required(form, "node")
        if cancelling:
            await cluster.expectations.cancel(actor, node)
        else:
            await cluster.expectations.expect(
                actor,
                node,
                form.get("addresses", "").replace(",", " ").split(),
                form.get("token_id") or None,
                wait_seconds("wait", form.get("wait") or "1h"),
                form.get("reason"),
            )
    except JoinwatchError as error:
        return await see_failure(request, page, error, {} if cancelling else _typed(form))
    return see_other(page)


def _typed(form: dict[str, str]) -> dict[str, str]:
    typed = {name: form[name] for name in ("node", "addresses", "wait", "reason") if name in form}
    # What is longer than an id may be a whole token, which no page shows.
    token_id = form.get("token_id", "")
    return typed | {"token_id": token_id if len(token_id) <= 6 else ""}
