"""What a person was doing when their sign-in or their rights failed, and the way back to it."""

import asyncio
from contextlib import suppress

from aiohttp import web
from yarl import URL

from joinwatch.model.decisions import MAX_REASON
from joinwatch.model.errors import JoinwatchError
from joinwatch.web.auth.caller import SIGN_IN_FIRST
from joinwatch.web.auth.cookies import cookie_name
from joinwatch.web.auth.form_page import own_path
from joinwatch.web.auth.forms import FORM_SECONDS, MAX_FORM_BYTES, field_of, form_of
from joinwatch.web.auth.tokens import WRONG_TOKEN
from joinwatch.web.context import SITE, fleet_of

NOTHING_DECIDED = "Your sign-in ended, and nothing was decided."
_PROXY_TOKEN_REFUSED = (
    "The token that your sign-in proxy sent is not valid, or has expired. "
    "Sign out at the proxy and sign in there again."
)


def is_navigation(request: web.Request) -> bool:
    """Whether a browser will show the answer. Over plain HTTP it sends only the second header."""
    headers = request.headers
    shown = headers.get("Sec-Fetch-Mode") == "navigate" or "Upgrade-Insecure-Requests" in headers
    return shown and "text/html" in headers.get("Accept", "")


def page_left(request: web.Request) -> str | None:
    """Our own page that held the form or the link, as a path without the prefix."""
    site = request.app[SITE]
    try:
        referrer = URL(request.headers.get("Referer", ""), encoded=True)
        ours = site.is_own_origin(str(referrer.origin()), request.host)
    except ValueError:
        return None
    if not ours or not referrer.raw_path.startswith(f"{site.prefix}/"):
        return None
    return own_path(referrer.raw_path_qs.removeprefix(site.prefix))


def way_back(request: web.Request) -> str:
    """Always a page to look at: nothing is sent or downloaded again by going there."""
    if request.method == "GET" and not request.path.startswith("/api/"):
        return request.rel_url.raw_path_qs
    cluster = request.match_info.get("cluster", "")
    known = cluster in fleet_of(request).clusters
    return page_left(request) or own_path(f"/clusters/{cluster}" if known else "/")


def page_of_form(request: web.Request) -> str:
    """For a browser that asks for an address which only takes a form.

    A sign-in proxy that stopped the form sends the person there once they have signed in again.
    """
    shown = request.method == "GET" and is_navigation(request)
    path = request.rel_url.raw_path
    return own_path(path.rpartition("/")[0]) if shown and path.startswith("/clusters/") else ""


def why_signed_out(request: web.Request, detail: str) -> str:
    """For a 401. Someone who was never signed in needs no more than the form."""
    if request.path == "/logout":
        return "You are signed out already."
    if request.method == "POST":
        return NOTHING_DECIDED
    if request.path.startswith("/api/") and "cluster" in request.match_info and page_left(request):
        return "Your sign-in ended, and nothing was downloaded."
    names = {cookie_name(request, ""), cookie_name(request, request.match_info.get("cluster", ""))}
    if names & request.cookies.keys():
        return "Your sign-in ended."
    if detail == WRONG_TOKEN and is_navigation(request):
        # A browser sends no token of its own.
        return _PROXY_TOKEN_REFUSED
    return "" if detail == SIGN_IN_FIRST else detail


async def typed_reason(request: web.Request) -> str:
    """To be shown, and never stored. A stranger may have sent it, so the form's limits apply."""
    small = 0 < (request.content_length or 0) <= MAX_FORM_BYTES
    # Unparsed, since this also runs for a Content-Type that was refused for its length.
    plain = request.headers.get("Content-Type") == "application/x-www-form-urlencoded"
    if small and plain and is_navigation(request) and page_left(request):
        with suppress(JoinwatchError, TimeoutError, ConnectionError, web.RequestPayloadError):
            async with asyncio.timeout(FORM_SECONDS):
                form = await form_of(request)
            return (field_of(form, "reason") or field_of(form, "note"))[: 2 * MAX_REASON]
    return ""
