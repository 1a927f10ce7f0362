"""`--auth kubernetes`: callers bring a cluster's token, and it goes to that cluster alone."""

import asyncio

from aiohttp import web

from joinwatch.model.errors import ForbiddenError, InvalidInputError, UnavailableError
from joinwatch.model.sources import ClusterState
from joinwatch.web.auth.caller import Caller, ClusterUnnamedError, NotSignedInError
from joinwatch.web.auth.cookies import cookie_name, end_sessions, find_session
from joinwatch.web.auth.csrf import SAFE_METHODS
from joinwatch.web.auth.member import Access, Member
from joinwatch.web.auth.throttle import Repeats, Throttle
from joinwatch.web.auth.tokens import WRONG_TOKEN, bearer_of, csrf_token_for, is_well_formed, same
from joinwatch.workflows.protocols import FleetReader
from joinwatch.workflows.sign_in.reviews import Holder, Reviews
from joinwatch.workflows.sign_in.sessions import Session

_FORWARDED = "X-Forwarded-Access-Token"


class KubernetesSignIn:
    def __init__(self, fleet: FleetReader, throttle: Throttle) -> None:
        self._fleet = fleet
        self._throttle = throttle
        self._reviews = {name: fleet.new_reviews(name) for name in fleet.clusters}
        self._repeats = {reviews: Repeats() for reviews in self._reviews.values()}
        self._only = next(iter(self._reviews)) if len(self._reviews) == 1 else ""

    async def identify(self, request: web.Request) -> Caller:
        in_path = request.match_info.get("cluster")
        named = in_path or request.query.get("cluster") or self._only
        bearer = bearer_of(request)
        # A proxy adds its token to every request from a browser, so this cluster's session cookie
        # takes priority. The exception is a POST to the API: only programs send those, and they act
        # as the token that they sent.
        by_program = request.method not in SAFE_METHODS and request.path.startswith("/api/")
        accesses = (
            {} if bearer and by_program and named else await self._by_cookies(request, in_path)
        )
        if bearer and named and named not in accesses:
            return await self._by_header(request, named, bearer)
        forwarded = request.headers.get(_FORWARDED, "").strip()
        if forwarded and named and named not in accesses:
            member = await self._by_header(request, named, forwarded)
            member.csrf_tokens = [csrf_token_for(forwarded)]
            return member
        if accesses:
            return Member(accesses)
        if bearer or forwarded:
            raise ClusterUnnamedError
        raise NotSignedInError

    async def start(self, request: web.Request, token: str, cluster: str) -> tuple[str, Session]:
        cluster = cluster or self._only
        if cluster not in self._reviews:
            raise InvalidInputError("Choose the cluster that the token is for.")
        reviews = self._reviews[cluster]
        holder = await self._require_holder(request, reviews, token, afresh=True)
        if holder.why_cannot_view:
            raise ForbiddenError(holder.why_cannot_view)
        session = await reviews.sessions.start(token, holder.actor)
        await end_sessions(request, reviews.sessions, cluster)
        return cookie_name(request, cluster), session

    async def close(self) -> None:
        for reviews in self._reviews.values():
            await reviews.close()

    async def _by_header(self, request: web.Request, cluster: str, token: str) -> Member:
        reviews = self._reviews[self._fleet.cluster(cluster).name]
        holder = await self._require_holder(request, reviews, token, afresh=False)
        return Member({cluster: Access(reviews, token, holder)})

    async def _require_holder(
        self, request: web.Request, reviews: Reviews, token: str, *, afresh: bool
    ) -> Holder:
        """Find out whose token this is, and limit failed attempts.

        An attempt counts as failed until its answer comes. Otherwise a burst of attempts would all
        pass before the first answer. The limit does not apply to a known viewer, or to a call that
        joins or repeats a review which was already counted.
        """
        usable = is_well_formed(token) and not same(token, self._fleet.settings.web.ingest_token)
        trusted = usable and _may_view(reviews.known(token))
        shares = usable and not afresh and reviews.is_under_review(token)
        repeats = usable and not afresh and token in self._repeats[reviews]
        if charged := not (trusted or shares or repeats):
            self._throttle.check(request.remote)
            self._throttle.failed(request.remote)
        ask = reviews.holder_now if afresh else reviews.holder
        holder = await ask(token) if usable else None
        if charged and _may_view(holder):
            self._throttle.refund(request.remote)
        elif trusted and not _may_view(holder):
            self._throttle.failed(request.remote)
        if usable and (charged or trusted) and not _may_view(holder):
            self._repeats[reviews].add(token)
        if holder is None:
            raise NotSignedInError(WRONG_TOKEN)
        return holder

    async def _by_cookies(self, request: web.Request, in_path: str | None) -> dict[str, Access]:
        names = sorted(self._reviews, key=lambda name: name != in_path)
        found = await asyncio.gather(*(self._by_cookie(request, name, in_path) for name in names))
        return {name: access for name, access in zip(names, found, strict=True) if access}

    async def _by_cookie(
        self, request: web.Request, cluster: str, in_path: str | None
    ) -> Access | None:
        reviews, session = self._reviews[cluster], None
        try:
            session = await find_session(request, reviews.sessions, cluster)
            if session is None:
                return None
            live = self._fleet.cluster(cluster).view.state is ClusterState.LIVE
            if in_path in (None, cluster) or (live and not reviews.known_in(session)):
                holder = await reviews.holder_of(session)
            else:
                # Use what is cached. Only the menu needs this cluster, so the page does not wait
                # for it.
                holder = reviews.known_in(session)
        except UnavailableError as error:
            return Access(reviews, session=session, trouble=str(error))
        return Access(reviews, session.token, holder, session) if holder else None


def _may_view(holder: Holder | None) -> bool:
    return holder is not None and holder.why_cannot_view is None
