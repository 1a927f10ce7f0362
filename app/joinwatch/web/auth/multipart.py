"""A browser's multipart form, in linear time.

aiohttp's reader decodes with any codec that a part names, and reads a preamble of any length.
"""

import re

from joinwatch.model.errors import InvalidInputError

MAX_PARTS = 8
MAX_PART_HEADERS = 2048
_BOUNDARY = re.compile(r';\s*boundary="?([ !#-:<-~]{1,70})', re.IGNORECASE)
_NAME = re.compile(rb'\r\ncontent-disposition: *form-data; *name="?(\w+)"?(; *filename)?', re.I)


def parse_multipart(content_type: str, body: bytes) -> dict[str, str | bytes]:
    """A file stays bytes. Any other value is read as UTF-8, whatever its part says."""
    boundary = _BOUNDARY.search(content_type)
    if boundary is None:
        raise InvalidInputError("Content-Type: a multipart form needs a boundary")
    mark = b"--" + boundary[1].rstrip().encode()
    *parts, end = body.split(b"\r\n" + mark, MAX_PARTS)
    if not body.startswith(mark) or not parts or not end.startswith(b"--"):
        raise InvalidInputError(f"The form is malformed, or has over {MAX_PARTS} fields.")
    return dict(map(_field, parts))


def _field(part: bytes) -> tuple[str, str | bytes]:
    headers_end = part.find(b"\r\n\r\n", 0, MAX_PART_HEADERS)
    named = _NAME.search(part, 0, max(headers_end, 0))
    if named is None:
        raise InvalidInputError("A field of the form has no name, or over 2 KB of headers.")
    value = part[headers_end + 4 :]
    return named[1].decode(), value if named[2] else value.decode(errors="replace")
