"""Who is calling, and what they may do."""

from collections.abc import Sequence
from typing import Protocol

from aiohttp import web

from joinwatch.model.actors import Actor
from joinwatch.model.errors import ForbiddenError
from joinwatch.workflows.protocols import ClusterReader
from joinwatch.workflows.sign_in.sessions import Session, Sessions

SIGN_IN_FIRST = "Sign in first, or send a token as Authorization: Bearer."


class NotSignedInError(ForbiddenError):
    """The caller has shown no credential that is good."""

    def __init__(self, message: str = SIGN_IN_FIRST) -> None:
        super().__init__(message)


class ClusterUnnamedError(NotSignedInError):
    def __init__(self) -> None:
        super().__init__("Name the cluster that the token is for, with ?cluster=NAME.")


class Caller:
    """A caller who is not signed in. Each kind of sign-in has a subclass."""

    signed_in = False
    name = ""
    # The account that per-user limits are counted for. None if everybody holds the same token.
    account: str | None = None
    # Any one of these is accepted. A bearer token needs none, because no other site can send it.
    csrf_tokens: Sequence[str] = ()
    sessions: Sequence[tuple[Sessions, Session]] = ()

    @property
    def csrf_token(self) -> str:
        return next(iter(self.csrf_tokens), "")

    @property
    def can_sign_out(self) -> bool:
        return bool(self.sessions)

    def may_view(self, cluster: ClusterReader) -> bool:
        return False

    def require_view(self, cluster: ClusterReader | None) -> None:
        """Raises unless the caller may view this cluster, or with None at least one."""
        raise NotSignedInError

    async def actor(self, cluster: ClusterReader) -> Actor:
        raise NotSignedInError

    def session_for(self, cluster: ClusterReader) -> tuple[Sessions, Session] | None:
        """None for a caller who sends a token each time."""
        return next(iter(self.sessions), None)

    async def actor_if_still_signed_in(self, cluster: ClusterReader) -> Actor:
        """For work that goes on long after its caller was admitted."""
        if held := self.session_for(cluster):
            sessions, session = held
            if await sessions.find(session.cookie) is None:
                raise NotSignedInError("The sign-in that started it has ended.")
        return await self.actor(cluster)

    async def actor_to_pause(self, cluster: ClusterReader) -> Actor:
        return await self.actor(cluster)

    async def why_cannot_decide(self, cluster: ClusterReader, signer: str) -> str | None:
        return SIGN_IN_FIRST


class SignIn(Protocol):
    """A way to sign in, chosen with `--auth`."""

    async def identify(self, request: web.Request) -> Caller:
        """Raises NotSignedInError for a stranger."""

    async def start(self, request: web.Request, token: str, cluster: str) -> tuple[str, Session]:
        """Trade a token for a session, and the name of the cookie that keeps it.

        The session that the browser held before ends.
        """

    async def close(self) -> None:
        """Cancel the calls that are still running in the background."""
