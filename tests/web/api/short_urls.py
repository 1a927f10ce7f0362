"""A schemathesis hook. A URL past the stated limit is refused as HTTP, before the API sees it."""

from urllib.parse import quote

import schemathesis

from joinwatch.web.auth.install import MAX_URL_BYTES

# The route's own text, and the cluster's name.
_FIXED_BYTES = 200


def _size(value):
    return len(quote(str(value), safe="", errors="replace"))


@schemathesis.hook
def before_call(context, case, kwargs):
    places = [place for place in (case.path_parameters, case.query) if place]
    fields = [(place, name) for place in places for name in place]
    while sum(_size((name, place[name])) for place, name in fields) > MAX_URL_BYTES - _FIXED_BYTES:
        place, name = max(fields, key=lambda field: _size(field[0][field[1]]))
        text = str(place[name])
        place[name] = text[: len(text) // 2]
