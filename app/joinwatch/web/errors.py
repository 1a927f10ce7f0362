"""Errors as answers: RFC 9457 for programs, a page for people."""

from http import HTTPStatus

import msgspec
import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from joinwatch.model.errors import (
    ForbiddenError,
    InvalidInputError,
    JoinwatchError,
    NotFoundError,
    UnavailableError,
)
from joinwatch.web.auth.caller import NotSignedInError

log = structlog.get_logger()

_STATUSES = (
    (NotSignedInError, 401),
    (InvalidInputError, 400),
    (ForbiddenError, 403),
    (NotFoundError, 404),
    (UnavailableError, 503),
)


def problem(status: int, detail: str, **members: object) -> web.Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    return web.Response(
        status=status,
        body=msgspec.json.encode({**body, "detail": detail, **members}),
        content_type="application/problem+json",
    )


@web.middleware
async def answer_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        response = problem(error.status, error.text or error.reason)
        if "Allow" in error.headers:
            response.headers["Allow"] = error.headers["Allow"]
        return response
    except JoinwatchError as error:
        status = next((code for kind, code in _STATUSES if isinstance(error, kind)), 500)
        return problem(status, str(error))
