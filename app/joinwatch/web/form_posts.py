"""Every form ends in a redirect, so that Back and reload never send it again."""

import asyncio
from collections.abc import Hashable

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from msgspec.structs import replace

from joinwatch.model.errors import InDoubtError, JoinwatchError
from joinwatch.web.auth.caller import NotSignedInError
from joinwatch.web.auth.forms import HOLDS_A_LOG, form_of
from joinwatch.web.context import caller_of, cluster_of
from joinwatch.web.errors import status_of
from joinwatch.web.form_result import RESULT, FormResult

_PAGES = "/clusters/"


def see_other(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})


async def address_of(request: web.Request, page: str, result: FormResult) -> str:
    """The address at which this page shows the result to the caller."""
    results, account = cluster_of(request).results, caller_of(request).account
    key = await results.keep(account, msgspec.json.encode(result))
    return f"{page}{'&' if '?' in page else '?'}result={key}"


async def see_failure(
    request: web.Request,
    page: str,
    error: JoinwatchError,
    typed: dict[str, str] | None = None,
    failure: str = "Nothing was changed.",
) -> web.Response:
    if isinstance(error, NotSignedInError):
        raise error
    in_doubt = isinstance(error, InDoubtError)
    result = FormResult(failure, str(error), status_of(error), typed or {}, in_doubt=in_doubt)
    return see_other(await address_of(request, page, result))


@web.middleware
async def load_result(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.method == "POST" or "result" not in request.query or not _is_page(request):
        return await handler(request)
    request[RESULT] = result = await _result(request)
    response = await handler(request)
    # A page that fetches itself again takes any error status for a lost connection.
    is_refresh = "X-Shown-Requests" in request.headers
    if response.status == 200 and not is_refresh and not response.prepared:
        response.set_status(200 if result.answer and result.answer.done else result.status)
    return response


def share_repeats() -> Middleware:
    """A form that comes again while it is being handled gets the first one's answer.

    Without scripts, a second click sends it again, and the browser shows only the second answer.
    """
    under_way: dict[Hashable, asyncio.Future[web.StreamResponse]] = {}

    @web.middleware
    async def share(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method != "POST" or not _is_page(request) or request.get(HOLDS_A_LOG):
            return await handler(request)
        sender = tuple(request.headers.get(name) for name in ("Authorization", "Cookie", "Accept"))
        fields = tuple((await form_of(request)).items())
        key = caller_of(request).account, sender, request.path_qs, fields
        if key not in under_way:
            under_way[key] = asyncio.ensure_future(handler(request))
            under_way[key].add_done_callback(lambda _: under_way.pop(key))
        first = await asyncio.shield(under_way[key])
        assert isinstance(first, web.Response)
        # A response can be sent only once.
        return web.Response(status=first.status, headers=first.headers, body=first.body)

    return share


def _is_page(request: web.Request) -> bool:
    resource = request.match_info.route.resource
    return resource is not None and resource.canonical.startswith(_PAGES)


async def _result(request: web.Request) -> FormResult:
    cluster = cluster_of(request)
    kept = await cluster.results.read(caller_of(request).account, request.query["result"])
    if kept is None:
        return FormResult(gone=True)
    result = msgspec.json.decode(kept, type=FormResult)
    if result.answer and result.answer.in_doubt:
        (answer,) = await cluster.doubts.settled([result.answer])
        return replace(result, answer=answer, message=answer.message)
    return result
