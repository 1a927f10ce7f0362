"""A caller with tokens of their own, each good for one cluster."""

from dataclasses import dataclass, field

from joinwatch.model.actors import Actor
from joinwatch.model.errors import ForbiddenError, UnavailableError
from joinwatch.model.text import printable
from joinwatch.web.auth.caller import Caller, NotSignedInError
from joinwatch.web.auth.tokens import WRONG_TOKEN, csrf_token_for
from joinwatch.workflows.cluster import Cluster
from joinwatch.workflows.sign_in.reviews import Holder, Reviews
from joinwatch.workflows.sign_in.sessions import Session


@dataclass(frozen=True)
class Standing:
    """With one cluster. Without a holder, `trouble` says why nobody could be asked."""

    reviews: Reviews
    token: str = field(default="", repr=False)
    holder: Holder | None = None
    session: Session | None = None
    trouble: str = ""

    @property
    def may_view(self) -> bool:
        return self.holder is not None and self.holder.why_cannot_view is None


class Member(Caller):
    signed_in = True

    def __init__(self, standings: dict[str, Standing]) -> None:
        """The first gives the name that is shown."""
        self._standings = standings
        holders = (each.holder for each in standings.values() if each.holder)
        self.name = next((printable(holder.actor.name, 300) for holder in holders), "")
        self.account = self.name
        self.sessions = [(s.reviews.sessions, s.session) for s in standings.values() if s.session]
        self.csrf_tokens = [csrf_token_for(session.cookie) for _, session in self.sessions]

    def may_view(self, cluster: Cluster) -> bool:
        return cluster.name in self._standings and self._standings[cluster.name].may_view

    def require_view(self, cluster: Cluster | None) -> None:
        standings = [self._with(cluster)] if cluster else list(self._standings.values())
        if any(standing.may_view for standing in standings):
            return
        if holder := standings[0].holder:
            raise ForbiddenError(holder.why_cannot_view)
        raise UnavailableError(standings[0].trouble)

    async def actor(self, cluster: Cluster) -> Actor:
        """Reviews the token again: a sign-in must not outlive it, nor keep groups that it lost."""
        standing = self._with(cluster)
        self.require_view(cluster)
        holder = await standing.reviews.holder_now(standing.token)
        if holder is None:
            if standing.session:
                await standing.reviews.revoke(standing.session)
            raise NotSignedInError(WRONG_TOKEN)
        if holder.why_cannot_view:
            raise ForbiddenError(holder.why_cannot_view)
        return holder.actor

    async def why_cannot_decide(self, cluster: Cluster, signer: str) -> str | None:
        standing = self._standings.get(cluster.name)
        if standing is None or standing.holder is None:
            return "Sign in to this cluster first."
        return await standing.reviews.why_cannot_decide(standing.holder.actor, signer)

    def _with(self, cluster: Cluster) -> Standing:
        if cluster.name not in self._standings:
            raise NotSignedInError("Sign in to this cluster first.")
        return self._standings[cluster.name]
