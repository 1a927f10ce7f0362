"""Asks one cluster whose a token is, and what they may do."""

import hashlib
from contextlib import suppress

from joinwatch.cluster import reviews
from joinwatch.cluster.resources import REQUESTS
from joinwatch.model.actors import Actor
from joinwatch.model.errors import UnavailableError
from joinwatch.model.sources import ClusterState
from joinwatch.model.text import printable
from joinwatch.model.value import Value
from joinwatch.workflows.cluster import Cluster
from joinwatch.workflows.decisions.identity import kubeconfig_actor, own_actor
from joinwatch.workflows.sign_in.cache import Recent, Upstream
from joinwatch.workflows.sign_in.sessions import Session, Sessions

FRESH_SECONDS = 10.0
_OWN_IDENTITY_SECONDS = 60.0
_API_SERVER = "the cluster's API server"
_ANONYMOUS = "system:anonymous"
_TO_VIEW = ((REQUESTS.group, REQUESTS.plural), ("", "nodes"))


class Holder(Value, frozen=True):
    """Of a token that the cluster accepts."""

    actor: Actor
    why_cannot_view: str | None = None


class OwnIdentity:
    """Who decides under local sign-in. The name always came from the cluster or the kubeconfig."""

    def __init__(self, cluster: Cluster) -> None:
        self._client = cluster.client
        self._view = cluster.view
        self._answers: Recent[Actor] = Recent(Upstream(_API_SERVER))

    @property
    def known(self) -> Actor | None:
        return self._answers.last(None)

    async def actor(self) -> Actor:
        ask = self._ask
        if self.known:
            actor = await self._answers.get(None, _OWN_IDENTITY_SECONDS, ask)
        else:
            actor = await self._answers.refresh(None, ask)
        assert actor is not None
        return actor

    async def actor_even_if_down(self) -> Actor:
        """For pausing, which must not wait for a cluster that is known to be down."""
        if self._view.state is not ClusterState.STALE:
            with suppress(UnavailableError):
                return await self.actor()
        return self.known or kubeconfig_actor(self._client)

    async def close(self) -> None:
        await self._answers.close()

    async def _ask(self) -> Actor:
        return await own_actor(self._client)


class Reviews:
    def __init__(self, cluster: Cluster) -> None:
        self.sessions = Sessions(cluster)
        self._client = cluster.client
        self._server = Upstream(_API_SERVER)
        self._holders: Recent[Holder] = Recent(self._server)
        # The missing right, or "" if none is.
        self._rights: Recent[str] = Recent(self._server)
        # Tokens that stopped working. Their sessions' rows may still vouch for them.
        self._lapsed: Recent[bool] = Recent(self._server)
        # Apart from the holders, so that strangers cannot crowd those out.
        self._refused: Recent[bool] = Recent(self._server)

    def known(self, token: str) -> Holder | None:
        return self._holders.last(_key(token))

    def is_under_review(self, token: str) -> bool:
        return self._holders.is_asking(_key(token))

    async def holder(self, token: str) -> Holder | None:
        """Good enough for reading: cached, and kept for a while if the cluster is down."""
        if self.known(token) is None and self._refused.within(_key(token), FRESH_SECONDS):
            return None
        return await self._holders.get(_key(token), FRESH_SECONDS, lambda: self._review(token))

    async def holder_now(self, token: str) -> Holder | None:
        """For signing in and deciding."""
        return await self._holders.refresh(_key(token), lambda: self._review(token))

    def known_in(self, session: Session) -> Holder | None:
        """What this replica last heard, or else what another did."""
        token, row = session.token, session.row
        unheard_of = self.known(token) is None and not self._lapsed.last(_key(token))
        if unheard_of and row.viewer and row.confirmed_at:
            self._holders.adopt(_key(token), Holder(row.viewer), row.confirmed_at.timestamp())
        return self.known(token)

    async def holder_of(self, session: Session) -> Holder | None:
        """A session ends with its token."""
        self.known_in(session)
        holder = await self.holder(session.token)
        if holder is None:
            await self.revoke(session)
        elif self._holders.within(_key(session.token), FRESH_SECONDS):
            await self.sessions.confirm(session, None if holder.why_cannot_view else holder.actor)
        return holder

    async def revoke(self, session: Session) -> None:
        with suppress(UnavailableError):
            await self.sessions.end(session)

    async def why_cannot_decide(self, actor: Actor, signer: str) -> str | None:
        async def ask() -> str:
            return await reviews.missing_right_to_decide(self._client, actor, signer) or ""

        try:
            missing = await self._rights.get((actor, signer), FRESH_SECONDS, ask)
            self._server.require_up()
        except UnavailableError:
            return "The cluster's API server does not answer, so nobody can decide."
        return f"{printable(actor.name, 300)} lacks the right to {missing}." if missing else None

    async def close(self) -> None:
        for each in (self._holders, self._rights, self.sessions):
            await each.close()

    async def _review(self, token: str) -> Holder | None:
        actor = await reviews.review_token(self._client, token)
        if actor is None or actor.name == _ANONYMOUS:
            if self.known(token):
                self._lapsed.put(_key(token), True)
            self._refused.put(_key(token), True)
            return None
        for group, resource in _TO_VIEW:
            if not await reviews.is_allowed(
                self._client, actor, verb="list", group=group, resource=resource
            ):
                name = printable(actor.name, 300)
                return Holder(actor, f"{name} lacks the right to list {resource}.")
        return Holder(actor)


def _key(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
