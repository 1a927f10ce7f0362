"""The quarantined names, and one name's quarantine."""

from aiohttp import web

from joinwatch.formats.declarations import node_name
from joinwatch.model.errors import JoinwatchError
from joinwatch.web.context import actor_of, cluster_of, watched_cluster_of
from joinwatch.web.form_fields import read_form, required
from joinwatch.web.form_posts import see_failure, see_other
from joinwatch.web.form_result import typed_before
from joinwatch.web.presenters.candidates import why_buttons_are_off
from joinwatch.web.rendering import Links, render
from joinwatch.web.url_state import paged, text

routes = web.RouteTableDef()


@routes.get("/clusters/{cluster}/quarantine")
async def quarantine_page(request: web.Request) -> web.Response:
    cluster = watched_cluster_of(request)
    if node := text(request, "node"):
        return await _page_of(request, node)
    page = paged(request, cluster.quarantines.all())
    return render(request, "nodes/quarantines.html", {"page": page})


@routes.post("/clusters/{cluster}/quarantine")
async def quarantine_or_release(request: web.Request) -> web.Response:
    cluster, form = cluster_of(request), await read_form(request)
    releasing = required(form, "switch", "quarantine", "release") == "release"
    change = cluster.quarantines.release if releasing else cluster.quarantines.impose
    node, reason = node_name(required(form, "node")), form.get("reason", "")
    page = Links(request).cluster_url("/quarantine", node=node)
    try:
        await change(await actor_of(request, cluster), node, reason)
    except JoinwatchError as error:
        return await see_failure(request, page, error, {"reason": reason})
    return see_other(page)


async def _page_of(request: web.Request, node: str) -> web.Response:
    cluster = cluster_of(request)
    context = {
        "status": await cluster.quarantines.status(node),
        "off": await why_buttons_are_off(request, cluster),
        "reason": typed_before(request).get("reason", ""),
    }
    return render(request, "nodes/quarantine.html", context)
