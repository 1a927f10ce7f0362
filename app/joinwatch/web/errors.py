"""Errors as answers: RFC 9457 for programs, a page for people."""

from http import HTTPStatus

import msgspec
import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from joinwatch.model.errors import (
    ForbiddenError,
    InDoubtError,
    InvalidInputError,
    JoinwatchError,
    NotFoundError,
    UnavailableError,
)
from joinwatch.model.text import printable
from joinwatch.web.auth.caller import NotSignedInError
from joinwatch.web.auth.csrf import StaleFormError
from joinwatch.web.auth.form_page import own_path, sign_in_form
from joinwatch.web.auth.interruption import (
    NOTHING_DECIDED,
    is_navigation,
    page_of_form,
    typed_reason,
    way_back,
    why_signed_out,
)
from joinwatch.web.auth.throttle import TooManyFailuresError
from joinwatch.web.context import url_for
from joinwatch.web.rendering import render

log = structlog.get_logger()

_STATUSES = (
    (NotSignedInError, 401),
    (TooManyFailuresError, 429),
    (InvalidInputError, 400),
    (ForbiddenError, 403),
    (NotFoundError, 404),
    (UnavailableError, 503),
)
_FOR_PROGRAMS = ("/api/", "/metrics", "/healthz", "/readyz")
_UNEXPECTED = "joinwatch failed to answer. Its log has the cause."
_SENTENCES = {404: "There is nothing at this address.", 405: "This address takes other methods."}


def problem(status: int, detail: str, **members: object) -> web.Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    return web.Response(
        status=status,
        body=msgspec.json.encode({**body, "detail": printable(detail), **members}),
        content_type="application/problem+json",
    )


def status_of(error: JoinwatchError) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)


def headers_for(error: Exception) -> dict[str, str]:
    if isinstance(error, NotSignedInError):
        return {"WWW-Authenticate": 'Bearer realm="joinwatch"'}
    if isinstance(error, TooManyFailuresError):
        return {"Retry-After": str(error.seconds)}
    if isinstance(error, web.HTTPError):
        return {key: value for key, value in error.headers.items() if key != "Content-Type"}
    return {}


@web.middleware
async def answer_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (web.HTTPRedirection, web.HTTPSuccessful):
        raise
    except Exception as error:
        status, detail = _describe(request, error)
        if request.writer.output_size and request.transport:
            # Too late for a status. A broken connection keeps half an export from looking whole.
            request.transport.abort()
            return web.Response(status=status)
        if status == 405 and (page := page_of_form(request)):
            return web.Response(status=303, headers={"Location": url_for(request, page)})
        if isinstance(error, InDoubtError) and request.path.startswith("/api/"):
            return problem(status, detail, in_doubt=True)
        response = await _answer(request, status, detail, isinstance(error, StaleFormError))
        response.headers.update(headers_for(error))
        return response


def _describe(request: web.Request, error: Exception) -> tuple[int, str]:
    if isinstance(error, JoinwatchError):
        return status_of(error), str(error)
    if isinstance(error, web.HTTPError):
        plain = error.text in (None, f"{error.status}: {error.reason}")
        return error.status, _SENTENCES.get(
            error.status, error.reason
        ) if plain else error.text or ""
    if isinstance(error, HttpProcessingError | web.RequestPayloadError):
        return 400, "The request's body cannot be read."
    if isinstance(error, ConnectionError) and _caller_left(request):
        return 400, "The connection closed."
    _log_failure(request)
    return 500, _UNEXPECTED


async def _answer(request: web.Request, status: int, detail: str, stale_form: bool) -> web.Response:
    if request.path.startswith(_FOR_PROGRAMS):
        # A page's Export button is a link to the API.
        if request.method != "GET" or not is_navigation(request):
            return problem(status, detail)
    elif request.headers.get("Accept") == "application/json":
        ended = request.method == "POST" and (status == 401 or stale_form)
        return problem(status, NOTHING_DECIDED if ended else detail)
    try:
        return await _page(request, status, detail, stale_form)
    except Exception:
        # What broke the page may be in the frame that the error page shares.
        _log_failure(request)
        return problem(status, detail)


async def _page(request: web.Request, status: int, detail: str, stale_form: bool) -> web.Response:
    back_to, typed = own_path(way_back(request)), await typed_reason(request)
    if status == 401:
        cluster = request.match_info.get("cluster", "")
        return sign_in_form(request, 401, why_signed_out(request, detail), back_to, cluster, typed)
    seen = request.method == "GET"
    context = {
        "status": status,
        "title": HTTPStatus(status).phrase,
        "detail": detail,
        "back_to": None if back_to == request.rel_url.raw_path_qs and seen else back_to,
        "typed": typed,
        "signing_out": request.path == "/logout",
    }
    return render(request, "stale_form.html" if stale_form else "error.html", context, status)


def _caller_left(request: web.Request) -> bool:
    return request.transport is None or request.transport.is_closing()


def _log_failure(request: web.Request) -> None:
    """The route and not the address, whose query may hold a token."""
    resource = request.match_info.route.resource
    log.exception("a request failed", method=request.method, route=resource and resource.canonical)
