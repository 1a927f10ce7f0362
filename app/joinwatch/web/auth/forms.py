"""Reads a form once, so that a malformed one is the caller's error and no handler's."""

from collections.abc import Mapping

from aiohttp import web
from aiohttp.http import HttpProcessingError

from joinwatch.model.errors import InvalidInputError

_FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")


async def form_of(request: web.Request) -> Mapping[str, object]:
    """Empty for any other body, which stays unread. `request.post()` gives the same form again."""
    if request.content_type not in _FORM_TYPES:
        return {}
    try:
        if (request.charset or "utf-8").lower() in ("utf-8", "utf8", "us-ascii", "iso-8859-1"):
            return await request.post()
    # aiohttp's multipart reader raises all of these.
    except (ValueError, LookupError, RuntimeError, AssertionError, HttpProcessingError):
        pass
    raise InvalidInputError("The form is malformed, or not in UTF-8.")


def field_of(form: Mapping[str, object], name: str) -> str:
    value = form.get(name)
    return value.strip() if isinstance(value, str) else ""
