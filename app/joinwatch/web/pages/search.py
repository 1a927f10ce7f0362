"""Finding a node, a Machine, a host or a request by name or address."""

from aiohttp import web

from joinwatch.model.matching import name_matcher
from joinwatch.web import url_state
from joinwatch.web.context import cluster_of
from joinwatch.web.presenters.search import matching_nodes, problems_matching
from joinwatch.web.rendering import render

routes = web.RouteTableDef()

_SHOWN = 20


@routes.get("/clusters/{cluster}/search")
async def search_page(request: web.Request) -> web.Response:
    cluster, text = cluster_of(request), url_state.text(request, "q")
    if not text:
        return render(request, "search.html", {"searched": "", "found": False})
    finder = cluster.finder
    wanted, of_nodes = name_matcher(text), finder.node_matcher(text)
    nodes = matching_nodes(cluster, wanted, of_nodes)
    items = finder.inventory(wanted)
    items.sort(key=lambda each: (not wanted.matches_whole(each.item.name), each.item.label))
    problems = problems_matching(cluster, of_nodes)
    requests = await finder.requests(wanted, of_nodes)
    context = {
        "searched": text,
        "found": bool(nodes or items or problems or requests.items),
        "nodes": [(node, finder.addresses_of(node.name)) for node in nodes[:_SHOWN]],
        "node_count": len(nodes),
        "node_names": {node.name for node in nodes},
        "inventory": items[:_SHOWN],
        "inventory_count": len(items),
        "problem_count": len(problems),
        "page": url_state.paged(request, requests.items),
        "complete": requests.complete,
    }
    return render(request, "search.html", context)
