"""The first pages: every cluster, and one cluster at a glance."""

import asyncio
import heapq
from datetime import timedelta

from aiohttp import web

from joinwatch.model.causes import CAUSES
from joinwatch.model.errors import UnavailableError
from joinwatch.model.problems import Finding
from joinwatch.model.requests import Kind
from joinwatch.model.value import now
from joinwatch.web.charts.backlog import BacklogChart, backlog_chart
from joinwatch.web.context import actor_of, cluster_of, fleet_of, url_for, visible_clusters
from joinwatch.web.pages import query
from joinwatch.web.pages.certificates import holders
from joinwatch.web.pages.forms import read_form, required
from joinwatch.web.pages.offers import Offer, offer_of, offers_for, why_buttons_are_off, with_rivals
from joinwatch.web.pages.standing import standing_of
from joinwatch.web.rendering import Links, render
from joinwatch.workflows.cluster import Cluster

routes = web.RouteTableDef()

_RANGES = {
    "1h": timedelta(hours=1),
    "6h": timedelta(hours=6),
    "24h": timedelta(days=1),
    "7d": timedelta(days=7),
    "30d": timedelta(days=30),
}
_SHOWN = 5


@routes.get("/")
async def fleet_page(request: web.Request) -> web.Response:
    fleet, visible = fleet_of(request), visible_clusters(request)
    if len(fleet.clusters) == 1 and visible:
        only = url_for(request, f"/clusters/{visible[0].name}")
        return web.Response(status=303, headers={"Location": only})
    standings = [(cluster, standing_of(cluster, fleet.health)) for cluster in visible]
    worst_first = ("bad", "warn", "neutral", "ok")
    context = {
        "standings": sorted(standings, key=lambda pair: worst_first.index(pair[1].tone)),
        "locked": [name for name, cluster in fleet.clusters.items() if cluster not in visible],
    }
    return render(request, "fleet.html", context)


@routes.get("/clusters/{cluster}")
async def overview_page(request: web.Request) -> web.Response:
    cluster = cluster_of(request)
    span = query.choice(request, "range", _RANGES, "1h")
    off = await why_buttons_are_off(request, cluster)
    chart = await _chart(cluster, _RANGES[span])
    certificates = holders(cluster.view)
    await asyncio.sleep(0)  # Both halves walk every node.
    standing = standing_of(cluster, fleet_of(request).health)
    offers = {f.cause: offers_for(cluster, (*f.problems, *f.symptoms)) for f in standing.findings}
    context = {
        "standing": standing,
        "offers": offers,
        "other_offers": _waiting_without_a_problem(cluster, standing.findings),
        "off": off,
        "causes": CAUSES,
        "stages": cluster.timelines.stage_counts(),
        "chart": chart,
        "span": span,
        "spans": [(name, name) for name in _RANGES],
        "holders": certificates,
        "automation": cluster.automation.status(),
    }
    return render(request, "overview.html", context)


@routes.get("/clusters/{cluster}/frame")
async def frame_only(request: web.Request) -> web.Response:
    """What a page with nothing live in it fetches, to keep its header and warnings true."""
    return render(request, "base.html", {})


@routes.post("/clusters/{cluster}/automation")
async def pause_or_resume(request: web.Request) -> web.Response:
    cluster, form = cluster_of(request), await read_form(request)
    paused = required(form, "switch", "pause", "resume") == "pause"
    await cluster.pause.set(await actor_of(request, cluster), paused)
    return web.Response(status=303, headers={"Location": Links(request).cluster_url()})


async def _chart(cluster: Cluster, span: timedelta) -> BacklogChart | None:
    """The rest of the overview is needed most when the database is down."""
    try:
        return backlog_chart(await cluster.timelines.backlog_history(now() - span))
    except UnavailableError:
        return None


def _waiting_without_a_problem(cluster: Cluster, findings: list[Finding]) -> list[Offer]:
    told = {each.request_uid for found in findings for each in (*found.problems, *found.symptoms)}
    rest = [
        group
        for group in cluster.view.requests.backlog.values()
        if group.current and group.kind is not Kind.OTHER and told.isdisjoint(group.current)
    ]
    oldest = heapq.nsmallest(_SHOWN, rest, key=lambda group: group.since)
    return with_rivals(cluster, [offer_of(cluster, group.newest) for group in oldest])
