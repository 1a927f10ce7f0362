"""Each node's client and serving certificate, soonest to expire first."""

from aiohttp import web

from joinwatch.web import url_state
from joinwatch.web.context import cluster_of
from joinwatch.web.presenters.certificates import holders
from joinwatch.web.rendering import render

routes = web.RouteTableDef()


@routes.get("/clusters/{cluster}/certificates")
async def certificates_page(request: web.Request) -> web.Response:
    text = url_state.text(request, "q")
    show = url_state.choice(request, "show", ("late", "unseen"))
    wanted = cluster_of(request).finder.node_matcher(text)
    named = [each for each in holders(cluster_of(request).view) if wanted.matches(each.node)]
    groups = {
        "": named,
        "late": [holder for holder in named if holder.late],
        "unseen": [holder for holder in named if not (holder.client and holder.serving)],
    }
    context = {
        "page": url_state.paged(request, groups[show]),
        "counts": {name: len(group) for name, group in groups.items()},
        "probing": cluster_of(request).view.probes.enabled,
        "text": text,
        "show": show,
    }
    return render(request, "certificates.html", context)
