"""Every problem by itself: those that are open, and those that have closed."""

from aiohttp import web

from joinwatch.diagnosis.catalogue import CAUSES
from joinwatch.web import url_state
from joinwatch.web.context import cluster_of, fleet_of
from joinwatch.web.presenters.candidates import candidates_for, why_buttons_are_off
from joinwatch.web.presenters.cluster_summary import summary_of
from joinwatch.web.presenters.search import problems_matching
from joinwatch.web.rendering import render

routes = web.RouteTableDef()

_PAGE_SIZE = 25


@routes.get("/clusters/{cluster}/problems")
async def problems_page(request: web.Request) -> web.Response:
    cluster = cluster_of(request)
    show = url_state.choice(request, "show", ("closed",))
    node = url_state.text(request, "node") or None
    named = cluster.finder.node_matcher(node or "")
    shared = {"show": show, "node": node, "causes": CAUSES}
    if show == "closed":
        cursor = url_state.text(request, "cursor") or None
        closed = await cluster.problems.history(url_state.PAGE_SIZE, cursor, node=named)
        return render(request, "problems/closed.html", {**shared, "closed": closed})
    off = await why_buttons_are_off(request, cluster)
    found = problems_matching(cluster, named)
    # The filter offers every cause that is present, even one that a later release stored.
    present = {problem.cause: problem.title for problem in found}
    cause = url_state.choice(request, "cause", CAUSES | present)
    wanted = [problem for problem in found if cause in ("", problem.cause, problem.caused_by)]
    wanted.sort(key=lambda problem: (bool(problem.caused_by), CAUSES[problem.cause].rank))
    page = url_state.paged(request, wanted, _PAGE_SIZE)
    context = {
        "page": page,
        "cause": cause,
        "present": present,
        "candidates": {problem.key: candidates_for(cluster, [problem]) for problem in page.items},
        "off": off,
        "summary": summary_of(cluster, fleet_of(request)),
    }
    return render(request, "problems/open.html", {**shared, **context})
