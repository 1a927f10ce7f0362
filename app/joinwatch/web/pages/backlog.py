"""The backlog page: a row for each node and kind."""

from collections import Counter
from urllib.parse import urlencode

from aiohttp import web

from joinwatch.web import url_state
from joinwatch.web.context import cluster_of
from joinwatch.web.presenters.backlog import rows_of_any_verdict, selection_of
from joinwatch.web.presenters.backlog_updates import followed_requests, older_requests
from joinwatch.web.presenters.candidates import why_buttons_are_off
from joinwatch.web.presenters.jobs import backlog_view_of
from joinwatch.web.presenters.leftovers import leftovers_of
from joinwatch.web.rendering import render
from joinwatch.workflows.decisions.bulk import abandoned

routes = web.RouteTableDef()


@routes.get("/clusters/{cluster}/backlog")
async def backlog_page(request: web.Request) -> web.Response:
    cluster, wanted = cluster_of(request), selection_of(request)
    off = await why_buttons_are_off(request, cluster)
    found = await rows_of_any_verdict(cluster, wanted)
    rows = [row for row in found if not row.group.only_leftovers]
    over = [row.group for row in found if row.group.only_leftovers and not wanted.verdict]
    page = url_state.paged(request, list(filter(wanted.has_verdict_of, rows)))
    context = {
        "wanted": wanted,
        "page": page,
        "verdicts": Counter(verdict for row in rows for verdict in row.verdicts),
        "row_count": len(rows),
        "size": cluster.view.requests.backlog_size(),
        "leftovers": [leftovers_of(cluster.view, group) for group in over[: url_state.PAGE_SIZE]],
        "leftover_count": len(over),
        "older": {row.lead.request.uid: older_requests(cluster, row) for row in page.items},
        "abandoned": len(abandoned(cluster.view)),
        # Only OpenShift's approver is held up by requests that are denied already.
        "deletable": cluster.deleter.count() if cluster.view.is_openshift else 0,
        "off": off,
        "in_doubt": cluster.doubts.waiting(),
        "back": urlencode(backlog_view_of(request.query)),
        "followed": await followed_requests(request, cluster),
    }
    return render(request, "backlog.html", context)
