"""Join times by pool or label."""

from datetime import timedelta
from itertools import islice

from aiohttp import web

from joinwatch.model.errors import InvalidInputError
from joinwatch.model.join_times import POOL, JoinSelection
from joinwatch.model.value import now, typed_time
from joinwatch.web.charts.axis import taken
from joinwatch.web.charts.join_times import panels
from joinwatch.web.context import cluster_of
from joinwatch.web.presenters.search import key_meant
from joinwatch.web.rendering import render
from joinwatch.web.url_state import paged, text

routes = web.RouteTableDef()

_USUAL_PERIOD = timedelta(days=30)
_GROUPS_DRAWN = 12
_NODES_ASKED_FOR_LABELS = 200


@routes.get("/clusters/{cluster}/join-times")
async def join_times_page(request: web.Request) -> web.Response:
    cluster = cluster_of(request)
    since, until = text(request, "since"), text(request, "until")
    if not since and not until:
        since = (now() - _USUAL_PERIOD).date().isoformat()
    some_nodes = islice(cluster.view.nodes, _NODES_ASKED_FOR_LABELS)
    keys = [POOL, *sorted({key for node in some_nodes for key in node.join_labels})]
    by = key_meant(text(request, "by") or POOL, keys)
    form = {"by": by, "since": since, "until": until, "keys": keys}
    try:
        wanted = _selection(since, until, by)
    except InvalidInputError as error:
        return render(request, "nodes/join_times.html", form | {"mistake": str(error)}, 400)
    found = await cluster.timelines.join_times(wanted)
    page = paged(request, found.groups, _GROUPS_DRAWN)
    context = {
        **form,
        "mistake": None,
        "page": page,
        "panels": panels(page.items),
        "blind_spells": found.blind_spells,
        "taken": taken,
    }
    return render(request, "nodes/join_times.html", context)


def _selection(since: str, until: str, by: str) -> JoinSelection:
    """Its errors name the fields as the form labels them."""
    start, end = typed_time("“From”", since), typed_time("“Before”", until)
    if start and end and end <= start:
        raise InvalidInputError("“Before” must be later than “From”")
    return JoinSelection(start, end, by)
