"""`--auth kubernetes`: callers bring a cluster's token, and it goes to that cluster alone."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import web

from joinwatch.model.errors import ForbiddenError, InvalidInputError, UnavailableError
from joinwatch.model.sources import ClusterState
from joinwatch.web.auth.caller import Caller, NotSignedInError
from joinwatch.web.auth.cookies import cookie_name, find_session
from joinwatch.web.auth.member import Member, Standing
from joinwatch.web.auth.throttle import Throttle
from joinwatch.web.auth.tokens import WRONG_TOKEN, bearer_of, csrf_token_for, is_well_formed, same
from joinwatch.workflows.fleet import Fleet
from joinwatch.workflows.sign_in_reviews import Holder, Reviews
from joinwatch.workflows.sign_in_sessions import Session

_FORWARDED = "X-Forwarded-Access-Token"


class KubernetesSignIn:
    def __init__(self, fleet: Fleet, throttle: Throttle) -> None:
        self._fleet = fleet
        self._throttle = throttle
        self._reviews = {name: Reviews(cluster) for name, cluster in fleet.clusters.items()}
        self._only = next(iter(self._reviews)) if len(self._reviews) == 1 else ""

    async def identify(self, request: web.Request) -> Caller:
        in_path = request.match_info.get("cluster")
        named = in_path or request.query.get("cluster") or self._only
        bearer = bearer_of(request)
        if bearer and named:
            return await self._by_header(request, named, bearer)
        standings = await self._by_cookies(request, in_path)
        forwarded = request.headers.get(_FORWARDED, "").strip()
        if forwarded and named and named not in standings:
            member = await self._by_header(request, named, forwarded)
            member.csrf_tokens = [csrf_token_for(forwarded)]
            return member
        if standings:
            return Member(standings)
        if bearer or forwarded:
            raise NotSignedInError("Name the cluster that the token is for, with ?cluster=NAME.")
        raise NotSignedInError

    async def start(self, request: web.Request, token: str, cluster: str) -> tuple[str, Session]:
        cluster = cluster or self._only
        if cluster not in self._reviews:
            raise InvalidInputError("Choose the cluster that the token is for.")
        reviews = self._reviews[cluster]
        holder = await self._require_holder(request, reviews, token, reviews.holder_now)
        if holder.why_cannot_view:
            raise ForbiddenError(holder.why_cannot_view)
        return cookie_name(request, cluster), await reviews.sessions.start(token, holder.actor)

    async def _by_header(self, request: web.Request, cluster: str, token: str) -> Member:
        reviews = self._reviews[self._fleet.cluster(cluster).name]
        holder = await self._require_holder(request, reviews, token, reviews.holder)
        return Member({cluster: Standing(reviews, token, holder)})

    async def _require_holder(
        self,
        request: web.Request,
        reviews: Reviews,
        token: str,
        ask: Callable[[str], Awaitable[Holder | None]],
    ) -> Holder:
        """A token that we know is never held back by the failures of others."""
        usable = is_well_formed(token) and not same(token, self._fleet.settings.web.ingest_token)
        if not (usable and reviews.known(token)):
            self._throttle.check(request.remote)
        holder = await ask(token) if usable else None
        if holder is None:
            self._throttle.failed(request.remote)
            raise NotSignedInError(WRONG_TOKEN)
        return holder

    async def _by_cookies(self, request: web.Request, in_path: str | None) -> dict[str, Standing]:
        names = sorted(self._reviews, key=lambda name: name != in_path)
        found = await asyncio.gather(*(self._by_cookie(request, name, in_path) for name in names))
        return {name: standing for name, standing in zip(names, found, strict=True) if standing}

    async def _by_cookie(
        self, request: web.Request, cluster: str, in_path: str | None
    ) -> Standing | None:
        reviews, session = self._reviews[cluster], None
        try:
            session = await find_session(request, reviews.sessions, cluster)
            if session is None:
                return None
            live = self._fleet.cluster(cluster).view.state is ClusterState.LIVE
            if in_path in (None, cluster) or (live and not reviews.known_in(session)):
                holder = await reviews.holder_of(session)
            else:
                # Only the menu needs it, and no page waits for a cluster that it is not about.
                holder = reviews.known_in(session)
        except UnavailableError as error:
            return Standing(reviews, session=session, trouble=str(error))
        return Standing(reviews, session.token, holder, session) if holder else None
