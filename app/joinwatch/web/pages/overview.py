"""The first pages: every cluster, and one cluster at a glance."""

import asyncio
from contextlib import suppress

from aiohttp import web

from joinwatch.diagnosis.catalogue import CAUSES
from joinwatch.model.errors import UnavailableError
from joinwatch.model.gate import REMOVE_COMMAND
from joinwatch.model.text import printable
from joinwatch.web import url_state
from joinwatch.web.charts.axis import FIT, RANGE_CHOICES, RANGES
from joinwatch.web.context import actor_of, cluster_of, fleet_of, url_for, visible_clusters
from joinwatch.web.form_fields import read_form, required
from joinwatch.web.form_posts import see_failure, see_other
from joinwatch.web.presenters.backlog_chart import chart_of
from joinwatch.web.presenters.candidates import why_buttons_are_off
from joinwatch.web.presenters.cards import blocked_requests, cards_of
from joinwatch.web.presenters.certificates import holders
from joinwatch.web.presenters.cluster_summary import summary_of
from joinwatch.web.rendering import Links, render

routes = web.RouteTableDef()


@routes.get("/")
async def fleet_page(request: web.Request) -> web.Response:
    fleet, visible = fleet_of(request), visible_clusters(request)
    if len(fleet.clusters) == 1 and visible:
        only = url_for(request, f"/clusters/{visible[0].name}")
        return web.Response(status=303, headers={"Location": only})
    summaries = [(cluster, summary_of(cluster, fleet)) for cluster in visible]
    worst_first = ("bad", "warn", "neutral", "ok")
    context = {
        "summaries": sorted(summaries, key=lambda pair: worst_first.index(pair[1].tone)),
        "locked": [name for name, cluster in fleet.clusters.items() if cluster not in visible],
    }
    return render(request, "fleet.html", context)


@routes.get("/clusters/{cluster}")
async def overview_page(request: web.Request) -> web.Response:
    cluster = cluster_of(request)
    span = url_state.choice(request, "range", [FIT, *RANGES], FIT)
    off = await why_buttons_are_off(request, cluster)
    chart = await chart_of(cluster, span)
    certificates = holders(cluster.view)
    await asyncio.sleep(0)  # Both halves walk every node.
    blocked = await blocked_requests(cluster)
    summary = summary_of(cluster, fleet_of(request))
    context = {
        "summary": summary,
        "cards": cards_of(cluster, summary.findings, blocked),
        "off": off,
        "causes": CAUSES,
        "stages": cluster.timelines.stage_counts(),
        "chart": chart,
        "span": span,
        "spans": [(FIT, "Fit"), *RANGE_CHOICES],
        "holders": certificates,
        "automation": cluster.automation.status(),
        "gate": cluster.gate.status,
        "remove_gate": REMOVE_COMMAND,
        "webhook": cluster.apiserver_audit.status,
    }
    return render(request, "overview.html", context)


@routes.get("/clusters/{cluster}/frame")
async def frame_only(request: web.Request) -> web.Response:
    """What a page with nothing live in it fetches, to keep its header and warnings true."""
    return render(request, "base.html", {})


@routes.get("/clusters/{cluster}/actor")
async def actor_name(request: web.Request) -> web.Response:
    """Under local sign-in only the cluster knows it, so a page asks after it has loaded."""
    name = ""
    with suppress(UnavailableError):
        name = printable((await actor_of(request, cluster_of(request))).name, 200)
    return web.Response(text=name, headers={"Cache-Control": "no-store"})


@routes.post("/clusters/{cluster}/automation")
async def pause_or_resume(request: web.Request) -> web.Response:
    cluster, form = cluster_of(request), await read_form(request)
    paused = required(form, "switch", "pause", "resume") == "pause"
    page = Links(request).cluster_url()
    try:
        await cluster.pause.set(await actor_of(request, cluster, pausing=paused), paused)
    except UnavailableError as error:
        return await see_failure(request, page, error)
    return see_other(page)
