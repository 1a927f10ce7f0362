"""Puts sign-in and the guards in front of an application's routes."""

from aiohttp import web

from joinwatch.web.auth.gate import require_sign_in
from joinwatch.web.auth.site import Site
from joinwatch.web.context import FLEET, SITE
from joinwatch.web.errors import answer_errors


def install_sign_in(app: web.Application) -> None:
    app[SITE] = Site(app[FLEET].settings.web)
    app.middlewares[:0] = [answer_errors, require_sign_in]
