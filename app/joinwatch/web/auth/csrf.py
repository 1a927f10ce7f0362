"""Stops other sites from using the credentials that a browser or a proxy adds automatically."""

from aiohttp import web

from joinwatch.model.errors import ForbiddenError
from joinwatch.web.auth.caller import Caller
from joinwatch.web.auth.forms import field_of, form_of
from joinwatch.web.auth.tokens import same
from joinwatch.web.context import SITE

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


class StaleFormError(ForbiddenError):
    """The token is not this sign-in's. For a person, the page is from an earlier sign-in."""


def require_own_origin(request: web.Request) -> None:
    """Refuse a request from another site.

    This applies to bearer tokens too, because a proxy can turn its cookie into one. Browsers send
    at least one of the two headers with a POST; other programs send neither.
    """
    fetched_from, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if fetched_from is not None:
        own = fetched_from in ("same-origin", "none")
    else:
        own = origin is None or request.app[SITE].is_own_origin(origin, request.host)
    if not own:
        raise ForbiddenError(
            "This request comes from another site. Behind a proxy, set --external-url."
        )


async def require_csrf_token(request: web.Request, caller: Caller) -> None:
    if not caller.csrf_tokens:
        return
    given = request.headers.get("X-CSRF-Token") or field_of(await form_of(request), "csrf")
    if not any(same(given, expected) for expected in caller.csrf_tokens):
        kind = StaleFormError if given else ForbiddenError
        raise kind("The CSRF token is missing or out of date. Load the page again.")
