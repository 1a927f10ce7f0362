"""The credential register."""

from aiohttp import web

from joinwatch.web import url_state
from joinwatch.web.api.credentials import CredentialFilters
from joinwatch.web.api.inputs import parse_query
from joinwatch.web.context import cluster_of
from joinwatch.web.rendering import render

routes = web.RouteTableDef()

# Each view's label, and its filters as the API takes them.
_VIEWS = {
    "": ("Valid", {"valid": "true"}),
    "override": ("By override", {"valid": "true", "override": "true"}),
    "orphaned": ("Orphaned", {"orphaned": "true"}),
    "unclear": ("Node unclear", {"valid": "true", "node_state": "unclear"}),
    "all": ("All, with expired", {}),
}


@routes.get("/clusters/{cluster}/credentials")
async def credentials_page(request: web.Request) -> web.Response:
    register, show = cluster_of(request).credentials, url_state.choice(request, "show", _VIEWS)
    filters = {**_VIEWS[show][1], "node_matches": url_state.text(request, "node")}
    where = parse_query(filters.items(), CredentialFilters).where(cluster_of(request))
    context = {
        "coverage": await register.coverage(),
        "page": await register.page(where, url_state.PAGE_SIZE, request.query.get("cursor")),
        "views": [(name, label) for name, (label, _) in _VIEWS.items()],
        "show": show,
        "filters": filters,
    }
    return render(request, "credentials.html", context)
