"""The nodes page, and one node's page."""

from collections import Counter
from datetime import timedelta

from aiohttp import web

from joinwatch.model.timeline import Stage
from joinwatch.model.value import now
from joinwatch.web.charts.axis import FIT, RANGE_CHOICES, RANGES, taken
from joinwatch.web.charts.fleet import ALIGNED, fitting_range, fleet_chart
from joinwatch.web.charts.life import life
from joinwatch.web.charts.waterfall import waterfall
from joinwatch.web.context import cluster_of
from joinwatch.web.presenters.candidates import candidates_of_node, why_buttons_are_off
from joinwatch.web.presenters.node_order import SORTS
from joinwatch.web.presenters.node_problems import problems_of_node
from joinwatch.web.rendering import render
from joinwatch.web.timeline_report import timeline_report
from joinwatch.web.url_state import choice, paged, text

routes = web.RouteTableDef()

_ATTEMPTS_DRAWN = 10
_LONGEST_LIFE = timedelta(days=20 * 365)


@routes.get("/clusters/{cluster}/nodes")
async def nodes_page(request: web.Request) -> web.Response:
    cluster, at = cluster_of(request), now()
    timelines = cluster.timelines
    stage = choice(request, "stage", list(Stage))
    wanted = cluster.finder.node_matcher(text(request, "q"))
    sort = choice(request, "sort", SORTS, "attention")
    known = timelines.nodes()
    named = [node for node in known if wanted.matches(node.name)]
    counts = Counter(node.stage for node in named)
    nodes = [node for node in named if stage in ("", node.stage)]
    nodes.sort(key=SORTS["name"])
    nodes.sort(key=SORTS[sort])
    page = paged(request, nodes)
    span = choice(request, "range", [FIT, *RANGES, ALIGNED], FIT)
    length = fitting_range(page.items, at) if span == FIT else RANGES.get(span)
    present = filter(None, (cluster.view.nodes.get(node.name) for node in page.items))
    registered = {node.name: node.created_at for node in present}
    spells = await timelines.blind_spells(at - length) if length else ()
    context = {
        "page": page,
        "chart": fleet_chart(page.items, registered, length, spells, at),
        "total": len(known),
        "counts": {each: counts[each] for each in Stage},
        "expected": len(cluster.expectations.all()),
        "quarantined": len(cluster.quarantines.all()),
        "statistics": timelines.stage_statistics(),
        "stage": stage,
        "sort": sort,
        "span": span if length else ALIGNED,
        "ranges": [(FIT, "Fit"), *RANGE_CHOICES, (ALIGNED, "Side by side")],
        "taken": taken,
    }
    return render(request, "nodes/list.html", context)


@routes.get("/clusters/{cluster}/nodes/{name}")
async def node_page(request: web.Request) -> web.Response:
    cluster, name = cluster_of(request), request.match_info["name"]
    span = choice(request, "range", [*RANGES, "all"], "all")
    scale = choice(request, "scale", ("true", "compressed"), "true")
    timeline, at = await cluster.timelines.timeline(name), now()
    first = min(at, max(timeline.items[0].at, at - _LONGEST_LIFE)) if timeline.items else at
    since = at - RANGES[span] if span in RANGES else first - (at - first) / 50
    usual = cluster.timelines.stage_statistics()
    context = {
        "timeline": timeline,
        "node": cluster.view.nodes.get(name),
        "probe": cluster.view.probes.of(cluster.view.nodes.get(name)),
        "quarantine": cluster.quarantines.of(name),
        "problems": problems_of_node(cluster, name),
        "candidates": candidates_of_node(cluster, name),
        "off": await why_buttons_are_off(request, cluster),
        "waterfalls": [
            waterfall(attempt, timeline.blind_spells, usual, at, scale == "compressed")
            for attempt in reversed(timeline.attempts[-_ATTEMPTS_DRAWN:])
        ],
        "life": life(timeline, since, at),
        "page": paged(request, [item for item in reversed(timeline.items) if item.at >= since]),
        "span": span,
        "scale": scale,
        "ranges": [*RANGE_CHOICES, ("all", "All")],
        "taken": taken,
    }
    return render(request, "nodes/node.html", context)


@routes.get("/clusters/{cluster}/nodes/{name}/markdown")
async def markdown_page(request: web.Request) -> web.Response:
    name = request.match_info["name"]
    markdown = await timeline_report(cluster_of(request), name)
    return render(request, "nodes/markdown.html", {"name": name, "markdown": markdown})
