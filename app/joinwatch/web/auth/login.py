"""Signing in and out."""

import asyncio

from aiohttp import web

from joinwatch.model.errors import JoinwatchError, UnavailableError
from joinwatch.model.settings import AuthMode
from joinwatch.web.auth import cookies
from joinwatch.web.auth.form_page import own_path, sign_in_form
from joinwatch.web.auth.forms import FORM_SECONDS, MAX_FORM_BYTES, field_of, form_of
from joinwatch.web.auth.middleware import SIGN_IN
from joinwatch.web.context import CALLER, caller_of, fleet_of, url_for
from joinwatch.web.errors import headers_for, status_of

routes = web.RouteTableDef()


@routes.get("/login")
async def show_form_or_follow_link(request: web.Request) -> web.Response:
    token, back_to, cluster = (field_of(request.query, key) for key in ("token", "next", "cluster"))
    if not token:
        return sign_in_form(request, 200, "", back_to, cluster)
    if fleet_of(request).settings.web.auth is not AuthMode.LOCAL:
        message = "A cluster's token is not taken from an address. Paste it here."
        return sign_in_form(request, 400, message, back_to, cluster)
    return await _sign_in(request, token, back_to, cluster)


@routes.post("/login")
async def take_form(request: web.Request) -> web.Response:
    try:
        async with asyncio.timeout(FORM_SECONDS):
            form = await form_of(request.clone(client_max_size=MAX_FORM_BYTES))
    except TimeoutError:
        raise web.HTTPRequestTimeout(text="The form took too long to arrive.") from None
    return await _sign_in(request, *(field_of(form, key) for key in ("token", "next", "cluster")))


@routes.post("/logout")
async def sign_out(request: web.Request) -> web.Response:
    """Sign out of every cluster. The browser's cookies are removed even if the store is down."""
    held = caller_of(request).sessions
    del request[CALLER]
    response = _go_to(request, "/login")
    for sessions, session in held:
        try:
            await sessions.end(session)
        except UnavailableError:
            message = (
                "This browser is signed out. The database cannot be used, "
                "so a copy of its cookie would work until it expires."
            )
            response = sign_in_form(request, 503, message, "/", "")
    for _, session in held:
        cookies.drop(request, response, session)
    return response


async def _sign_in(request: web.Request, token: str, back_to: str, cluster: str) -> web.Response:
    try:
        name, session = await request.app[SIGN_IN].start(request, token, cluster)
    except JoinwatchError as error:
        refusal = sign_in_form(request, status_of(error), str(error), back_to, cluster)
        refusal.headers.update(headers_for(error))
        return refusal
    response = _go_to(request, own_path(back_to))
    cookies.keep(request, response, name, session)
    return response


def _go_to(request: web.Request, path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": url_for(request, path)})
