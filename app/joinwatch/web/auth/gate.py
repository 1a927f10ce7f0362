"""Refuses by default: every route needs sign-in, but for the few named here."""

from hmac import compare_digest

from aiohttp import web
from aiohttp.typedefs import Handler

from joinwatch.model.actors import Actor
from joinwatch.web.auth.caller import Caller, NotSignedInError
from joinwatch.web.context import CALLER, fleet_of
from joinwatch.workflows.cluster import Cluster
from joinwatch.workflows.identity import own_actor

_OPEN = ("/healthz", "/readyz", "/login")


class _Operator(Caller):
    signed_in = True
    name = "operator"

    def may_view(self, cluster: Cluster) -> bool:
        return True

    async def actor(self, cluster: Cluster) -> Actor:
        return await own_actor(cluster.client)

    async def why_cannot_decide(self, cluster: Cluster, signer: str) -> str | None:
        return None

    async def still_allowed(self) -> bool:
        return True


@web.middleware
async def require_sign_in(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.path in _OPEN or request.path.startswith("/static/"):
        return await handler(request)
    settings = fleet_of(request).settings.web
    webhook = request.path.endswith("/apiserver-audit")
    token = settings.ingest_token if webhook else settings.token
    if webhook and not token:
        raise web.HTTPNotFound
    given = request.headers.get("Authorization", "").encode(errors="replace")
    if not token or not compare_digest(given, f"Bearer {token}".encode()):
        raise NotSignedInError("Sign in first.")
    request[CALLER] = _Operator()
    return await handler(request)
