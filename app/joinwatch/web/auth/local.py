"""`--auth local`: one token, and whoever holds it acts as the kubeconfig's user."""

from aiohttp import web

from joinwatch.model.actors import Actor
from joinwatch.model.errors import InvalidInputError
from joinwatch.web.auth.caller import Caller, NotSignedInError
from joinwatch.web.auth.cookies import cookie_name, end_sessions, find_session
from joinwatch.web.auth.throttle import Throttle
from joinwatch.web.auth.tokens import bearer_of, csrf_token_for, require_token, same
from joinwatch.workflows.protocols import ClusterReader, FleetReader
from joinwatch.workflows.sign_in.reviews import OwnIdentity
from joinwatch.workflows.sign_in.sessions import Session


class Operator(Caller):
    signed_in = True

    def __init__(self, identities: dict[str, OwnIdentity], cluster: str) -> None:
        self._identities = identities
        # This name is only for display, so use what is cached. The ledger gets its name from
        # `actor`.
        known = identities[cluster].known if cluster in identities else None
        self.name = known.name if known else "Local token"

    def may_view(self, cluster: ClusterReader) -> bool:
        return True

    def require_view(self, cluster: ClusterReader | None) -> None:
        pass

    async def actor(self, cluster: ClusterReader) -> Actor:
        return await self._identities[cluster.name].actor()

    async def actor_to_pause(self, cluster: ClusterReader) -> Actor:
        return await self._identities[cluster.name].actor_even_if_down()

    async def why_cannot_decide(self, cluster: ClusterReader, signer: str) -> str | None:
        return None


class LocalSignIn:
    def __init__(self, fleet: FleetReader, throttle: Throttle) -> None:
        self._token = fleet.settings.web.token
        if same(self._token, fleet.settings.web.ingest_token):
            raise InvalidInputError(
                "JOINWATCH_TOKEN and JOINWATCH_INGEST_TOKEN must differ: "
                "whoever sends audit events could approve requests"
            )
        self._throttle = throttle
        self._identities = {name: fleet.new_own_identity(name) for name in fleet.clusters}
        # A stored session must belong to a cluster. Use the first name, so that all replicas pick
        # the same one.
        self._sessions = fleet.new_local_sessions(bound_to=self._token)

    async def identify(self, request: web.Request) -> Caller:
        operator = Operator(self._identities, request.match_info.get("cluster", ""))
        if bearer := bearer_of(request):
            require_token(request, self._throttle, bearer, self._token)
            return operator
        session = await find_session(request, self._sessions, "")
        if session is None:
            raise NotSignedInError
        operator.sessions = [(self._sessions, session)]
        operator.csrf_tokens = [csrf_token_for(session.cookie)]
        return operator

    async def start(self, request: web.Request, token: str, cluster: str) -> tuple[str, Session]:
        require_token(request, self._throttle, token, self._token)
        session = await self._sessions.start()
        await end_sessions(request, self._sessions, "")
        return cookie_name(request, ""), session

    async def close(self) -> None:
        await self._sessions.close()
        for identity in self._identities.values():
            await identity.close()
