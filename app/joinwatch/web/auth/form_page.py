"""The sign-in form, and the page that it returns to."""

import re

from aiohttp import web

from joinwatch.model.settings import AuthMode
from joinwatch.web.context import fleet_of
from joinwatch.web.rendering import render

# Browsers read `//host`, `/\host` and `/<tab>/host` as another site.
_OWN_PATH = re.compile(r"/(?![/\\])[!-\[\]-~]{0,7000}")


def own_path(wanted: str) -> str:
    """Where to go after signing in, without the prefix. Never another site, nor a sign-in link."""
    path = wanted.partition("?")[0]
    plain = _OWN_PATH.fullmatch(wanted) and not re.search(r"/(\.|%2e){1,2}(/|$)", path, re.I)
    return wanted if plain and path not in ("/login", "/logout") else "/"


def sign_in_form(
    request: web.Request, status: int, message: str, back_to: str, cluster: str, typed: str = ""
) -> web.Response:
    fleet = fleet_of(request)
    local = fleet.settings.web.auth is AuthMode.LOCAL
    context = {
        "local": local,
        "message": message,
        "back_to": own_path(back_to),
        "choices": [] if local or len(fleet.clusters) == 1 else list(fleet.clusters),
        "chosen": cluster,
        "typed": typed,
    }
    return render(request, "login.html", context, status)


def cluster_links(request: web.Request) -> web.Response:
    """Lets a caller with a proxy's token choose a cluster.

    The token has not been checked yet, but the sign-in form shows everybody the same names.
    """
    return render(request, "choose_cluster.html", {"names": list(fleet_of(request).clusters)})
