"""Reads each form once, so that a malformed one is refused here and no handler fails on it."""

from collections.abc import Mapping

from aiohttp import web

from joinwatch.model.errors import InvalidInputError
from joinwatch.web.auth.multipart import parse_multipart
from joinwatch.web.context import caller_of
from joinwatch.workflows.diagnosis.explain import place_for_a_log

# Anybody can send a form without signing in, so its time and size are limited.
FORM_SECONDS = 10.0
MAX_FORM_BYTES = 64 * 1024
# Set before sign-in, by the one route whose form may be large and multipart.
HOLDS_A_LOG = web.RequestKey("holds_a_log", bool)
_FORM: web.RequestKey[Mapping[str, object]] = web.RequestKey("form")


async def form_of(request: web.Request) -> Mapping[str, object]:
    """The form's fields, with a file as bytes.

    A body that is no form stays unread, and gives {}.
    """
    if _FORM not in request:
        if request.get(HOLDS_A_LOG):
            async with place_for_a_log(caller_of(request).account):
                request[_FORM] = await _read(request)
        else:
            request[_FORM] = await _read(request)
    return request[_FORM]


def field_of(form: Mapping[str, object], name: str) -> str:
    value = form.get(name)
    return value.strip() if isinstance(value, str) else ""


async def _read(request: web.Request) -> Mapping[str, object]:
    try:
        if request.content_type == "multipart/form-data":
            if not request.get(HOLDS_A_LOG):
                raise InvalidInputError("Send this form as application/x-www-form-urlencoded.")
            return parse_multipart(request.headers["Content-Type"], await request.read())
        if request.content_type != "application/x-www-form-urlencoded":
            return {}
        if (request.charset or "utf-8").lower() in ("utf-8", "utf8", "us-ascii", "iso-8859-1"):
            return await request.post()
    # Even a short Content-Type can nest its comments too deeply.
    except (ValueError, LookupError, RecursionError):
        pass
    raise InvalidInputError("The form is malformed, or not in UTF-8.")
