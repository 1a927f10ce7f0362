"""What a handler can ask about its request."""

from collections.abc import Awaitable, Callable

from aiohttp import web

from joinwatch.model.actors import Actor
from joinwatch.model.errors import NotFoundError
from joinwatch.web.auth.caller import Caller
from joinwatch.web.auth.site import Site
from joinwatch.workflows.protocols import ClusterReader, FleetReader

FLEET: web.AppKey[FleetReader] = web.AppKey("fleet")
SITE = web.AppKey("site", Site)
CALLER = web.RequestKey("caller", Caller)
RECHECK: web.RequestKey[Callable[[], Awaitable[bool]]] = web.RequestKey("recheck")


def fleet_of(request: web.Request) -> FleetReader:
    return request.app[FLEET]


def cluster_of(request: web.Request) -> ClusterReader:
    """Of a route with `{cluster}` in its path. Sign-in has checked that the caller may view it."""
    return fleet_of(request).cluster(request.match_info["cluster"])


def watched_cluster_of(request: web.Request) -> ClusterReader:
    """For what only joinwatch's own records hold. On a dump, "none" would be a guess."""
    cluster = cluster_of(request)
    if cluster.view.dump:
        raise NotFoundError("A dump cannot show this: it is kept by joinwatch, not by the cluster.")
    return cluster


def caller_of(request: web.Request) -> Caller:
    """On the sign-in page and some error pages, `signed_in` is false and the name is empty."""
    return request.get(CALLER) or Caller()


def visible_clusters(request: web.Request) -> list[ClusterReader]:
    return list(filter(caller_of(request).may_view, fleet_of(request).clusters.values()))


async def actor_of(request: web.Request, cluster: ClusterReader, *, pausing: bool = False) -> Actor:
    """Who a change is made by. Raises UnavailableError if the cluster cannot say.

    With local sign-in, pausing does not depend on the cluster.
    """
    if cluster.view.dump:
        # There is no cluster to ask, and every change is refused as read-only.
        return Actor(caller_of(request).name)
    caller = caller_of(request)
    return await (caller.actor_to_pause if pausing else caller.actor)(cluster)


async def review_caller(request: web.Request, cluster: ClusterReader) -> Actor:
    """Like `actor_of`, for a bulk decision that asks again and again. A sign-out ends it too."""
    if cluster.view.dump:
        return await actor_of(request, cluster)
    return await caller_of(request).actor_if_still_signed_in(cluster)


async def why_cannot_decide(
    request: web.Request, cluster: ClusterReader, signer: str
) -> str | None:
    """A sentence for a button that is off. The decision itself checks again."""
    if cluster.view.dump:
        return "This is a dump, so nothing can be decided."
    if fleet_of(request).settings.read_only:
        return "This joinwatch is read-only."
    return await caller_of(request).why_cannot_decide(cluster, signer)


async def still_allowed(request: web.Request) -> bool:
    """For a long response: ask at least every few seconds, and end it on False. It is cached."""
    return RECHECK in request and await request[RECHECK]()


def url_for(request: web.Request, path: str) -> str:
    """Our own path as a browser must ask for it."""
    return request.app[SITE].prefix + path
