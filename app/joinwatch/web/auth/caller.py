"""Who is calling, and what they may do."""

from joinwatch.model.actors import Actor
from joinwatch.model.errors import ForbiddenError
from joinwatch.workflows.cluster import Cluster


class NotSignedInError(ForbiddenError):
    """The caller has shown no credential that is good."""


class Caller:
    """By itself, nobody. Each kind of sign-in has a subclass."""

    signed_in = False
    # True when there is a sign-in of ours that POST /logout would end.
    can_sign_out = False
    name = ""
    csrf_token = ""

    def may_view(self, cluster: Cluster) -> bool:
        return False

    async def actor(self, cluster: Cluster) -> Actor:
        raise NotSignedInError("Sign in first.")

    async def why_cannot_decide(self, cluster: Cluster, signer: str) -> str | None:
        return "Sign in first."

    async def still_allowed(self) -> bool:
        return False
