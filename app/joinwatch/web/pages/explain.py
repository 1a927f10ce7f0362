"""Paste a log, and learn why its node is not joining."""

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from joinwatch.diagnosis.catalogue import CAUSES
from joinwatch.model.errors import InvalidInputError, UnavailableError
from joinwatch.web.auth.forms import HOLDS_A_LOG, form_of
from joinwatch.web.context import caller_of, cluster_of
from joinwatch.web.errors import status_of
from joinwatch.web.form_posts import address_of, see_other
from joinwatch.web.form_result import RESULT, FormResult
from joinwatch.web.presenters.candidates import candidates_of_uids, why_buttons_are_off
from joinwatch.web.rendering import Links, render
from joinwatch.workflows.diagnosis.explain import (
    MAX_LOG_BYTES,
    LinkedExplanation,
    LogTooLargeError,
    explain,
)

routes = web.RouteTableDef()

_ROUTE = "/clusters/{cluster}/explain"
_MAX_FORM_BYTES = MAX_LOG_BYTES + 65536


@web.middleware
async def make_room_for_a_log(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Sign-in reads every form for its CSRF token, so the limit must be raised before that."""
    resource = request.match_info.route.resource
    if request.method != "POST" or not resource or resource.canonical != _ROUTE:
        return await handler(request)
    size = request.content_length or 0
    if size > _MAX_FORM_BYTES:
        raise web.HTTPRequestEntityTooLarge(_MAX_FORM_BYTES, size, text=str(LogTooLargeError()))
    request[HOLDS_A_LOG] = True
    return await handler(request.clone(client_max_size=_MAX_FORM_BYTES))


@routes.get(_ROUTE)
async def explain_page(request: web.Request) -> web.Response:
    cluster, result = cluster_of(request), request.get(RESULT, FormResult())
    found = msgspec.json.decode(result.content, type=LinkedExplanation | None)
    if found is None:
        return render(request, "explain.html", {"found": None})
    context = {
        "found": found,
        "causes": CAUSES,
        "off": await why_buttons_are_off(request, cluster),
        "candidates": [
            candidates_of_uids(cluster, [w.uid for w in item.waiting]) for item in found.items
        ],
    }
    return render(request, "explain.html", context)


@routes.post(_ROUTE)
async def explain_log(request: web.Request) -> web.Response:
    """The log is never put back into the form: it may hold tokens."""
    cluster = cluster_of(request)
    try:
        found = await explain(await _log_of(request), [cluster], caller=caller_of(request).account)
        result = FormResult(content=msgspec.Raw(msgspec.json.encode(found)))
    except (InvalidInputError, UnavailableError) as error:
        status = 413 if isinstance(error, LogTooLargeError) else status_of(error)
        result = FormResult("Nothing was explained.", str(error), status)
    return see_other(await address_of(request, Links(request).cluster_url("/explain"), result))


async def _log_of(request: web.Request) -> list[bytes]:
    form = await form_of(request)
    pasted = form.get("log")
    files = [v for name, v in form.items() if name == "file" and isinstance(v, bytes) and v]
    log = pasted.strip().encode(errors="replace") if isinstance(pasted, str) else b""
    if files and log:
        raise InvalidInputError("Paste a log or choose a file, not both.")
    if not files and not log:
        raise InvalidInputError("There was no log. Paste one, or choose a file.")
    return files or [log]
