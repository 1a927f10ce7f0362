"""What a handler can ask about its request."""

from aiohttp import web

from joinwatch.workflows.cluster import Cluster
from joinwatch.workflows.fleet import Fleet

FLEET = web.AppKey("fleet", Fleet)


def fleet_of(request: web.Request) -> Fleet:
    return request.app[FLEET]


def cluster_of(request: web.Request) -> Cluster:
    """Of a route with `{cluster}` in its path. Sign-in has checked that the caller may view it."""
    return fleet_of(request).cluster(request.match_info["cluster"])
