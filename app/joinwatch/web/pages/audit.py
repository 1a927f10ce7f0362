"""The audit history, newest first."""

from aiohttp import web

from joinwatch.model.ledger import EntryFilter, Outcome
from joinwatch.model.matching import actor_matcher
from joinwatch.model.value import rfc3339, typed_time
from joinwatch.web import url_state
from joinwatch.web.context import cluster_of
from joinwatch.web.presenters.entries import tell, with_attributions
from joinwatch.web.presenters.refusal_counts import with_refusal_counts
from joinwatch.web.rendering import render

routes = web.RouteTableDef()


@routes.get("/clusters/{cluster}/audit")
async def audit_page(request: web.Request) -> web.Response:
    history = cluster_of(request).audit_history
    node, actor = url_state.text(request, "node"), url_state.text(request, "actor")
    where = EntryFilter(
        since=typed_time("since", url_state.text(request, "since")),
        until=typed_time("until", url_state.text(request, "until")),
        node_matches=cluster_of(request).finder.node_matcher(node),
        actor_matches=actor_matcher(actor),
        outcome=url_state.choice(request, "outcome", list(Outcome)) or None,
        any_time=True,
    )
    cursor = url_state.text(request, "cursor")
    backwards = bool(where.since and where.until and where.until <= where.since)
    page = await history.entries(where, url_state.PAGE_SIZE, cursor, newest_first=True)
    await history.recheck(page.items)
    times = {"since": where.since, "until": where.until}
    pairs = with_attributions(page.items, await history.attributions(page.items))
    told = await with_refusal_counts(cluster_of(request), [each for each, _ in pairs])
    context = {
        "entries": list(zip(told, (named for _, named in pairs), strict=True)),
        "next": page.next,
        "where": where,
        "node": node,
        "actor": actor,
        "backwards": backwards,
        "filtered": where != EntryFilter(any_time=True),
        "times": {name: rfc3339(moment) for name, moment in times.items() if moment},
        "outcomes": list(Outcome),
        "chain": history.chain,
    }
    return render(request, "audit/list.html", context)


@routes.get(r"/clusters/{cluster}/audit/{seq:[0-9]{1,18}}")
async def entry_page(request: web.Request) -> web.Response:
    history = cluster_of(request).audit_history
    entry = await history.entry(int(request.match_info["seq"]))
    await history.recheck([entry], neighbours=True)
    [told] = await with_refusal_counts(cluster_of(request), [tell(entry)])
    attribution = (await history.attributions([entry])).get(entry.seq)
    return render(
        request,
        "audit/entry.html",
        {"told": told, "attribution": attribution, "chain": history.chain},
    )
