"""A caller with tokens of their own, each good for one cluster."""

from dataclasses import dataclass, field

from joinwatch.model.actors import Actor
from joinwatch.model.errors import ForbiddenError, UnavailableError
from joinwatch.model.text import printable
from joinwatch.web.auth.caller import Caller, NotSignedInError
from joinwatch.web.auth.tokens import WRONG_TOKEN, csrf_token_for
from joinwatch.workflows.protocols import ClusterReader
from joinwatch.workflows.sign_in.reviews import Holder, Reviews
from joinwatch.workflows.sign_in.sessions import Session, Sessions


@dataclass(frozen=True)
class Access:
    """A caller's access to one cluster. `trouble` says why the token could not be checked."""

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

    def __init__(self, accesses: dict[str, Access]) -> None:
        """The first cluster that knows the caller supplies the name that is shown."""
        self._accesses = accesses
        holders = (each.holder for each in accesses.values() if each.holder)
        self.name = next((printable(holder.actor.name, 300) for holder in holders), "")
        self.account = self.name
        self.sessions = [(s.reviews.sessions, s.session) for s in accesses.values() if s.session]
        self.csrf_tokens = [csrf_token_for(session.cookie) for _, session in self.sessions]

    def may_view(self, cluster: ClusterReader) -> bool:
        return cluster.name in self._accesses and self._accesses[cluster.name].may_view

    def require_view(self, cluster: ClusterReader | None) -> None:
        accesses = [self._with(cluster)] if cluster else list(self._accesses.values())
        if any(access.may_view for access in accesses):
            return
        if holder := accesses[0].holder:
            raise ForbiddenError(holder.why_cannot_view)
        raise UnavailableError(accesses[0].trouble)

    async def actor(self, cluster: ClusterReader) -> Actor:
        """Reviews the token again, in case it has expired or lost a group since signing in."""
        access = self._with(cluster)
        self.require_view(cluster)
        holder = await access.reviews.holder_now(access.token)
        if holder is None:
            if access.session:
                await access.reviews.revoke(access.session)
            raise NotSignedInError(WRONG_TOKEN)
        if holder.why_cannot_view:
            raise ForbiddenError(holder.why_cannot_view)
        return holder.actor

    def session_for(self, cluster: ClusterReader) -> tuple[Sessions, Session] | None:
        access = self._with(cluster)
        return (access.reviews.sessions, access.session) if access.session else None

    async def why_cannot_decide(self, cluster: ClusterReader, signer: str) -> str | None:
        access = self._accesses.get(cluster.name)
        if access is None or access.holder is None:
            return "Sign in to this cluster first."
        return await access.reviews.why_cannot_decide(access.holder.actor, signer)

    def _with(self, cluster: ClusterReader) -> Access:
        if cluster.name not in self._accesses:
            raise NotSignedInError("Sign in to this cluster first.")
        return self._accesses[cluster.name]
