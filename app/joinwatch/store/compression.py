"""Compresses the large text columns on SQLite.

Most of an audit is the same sentences each time, so zlib with a preset dictionary shrinks one to a
tenth. Each value stands alone: it needs no other row, and a damaged one spoils no other.

SQLite keeps a BLOB in a text column as it is, so plain rows of earlier releases lie beside
compressed ones. PostgreSQL cannot do that. Its rows stay plain, and it compresses long ones itself.
"""

import zlib
from typing import Any, NoReturn

from sqlalchemy import Dialect, Text, TypeDecorator

from joinwatch.store.dictionary import DICTIONARY

# No UTF-8 text has this byte, so it tells a compressed value from a plain one.
MARK = b"\xff"
# Longer text is stored plain, so that a damaged value cannot expand without limit.
MAX_BYTES = 16 * 2**20
# A copy of a compressor that has read the dictionary is quicker than a new one. The window is the
# smallest that holds the dictionary and an entry, because copying takes time by its size.
_PRIMED = zlib.compressobj(level=3, wbits=14, memLevel=6, zdict=DICTIONARY)
# Shorter text does not pay for zlib's header and checksums.
_MIN_BYTES = 64


class DamagedValueError(ValueError):
    pass


def compress(text: str) -> str | bytes:
    data = text.encode()
    if not _MIN_BYTES <= len(data) <= MAX_BYTES:
        return text
    compressor = _PRIMED.copy()
    return MARK + compressor.compress(data) + compressor.flush()


def expand(stored: bytes) -> bytes:
    """The bytes of the text, whether it was stored compressed or plain."""
    if not stored.startswith(MARK):
        return stored
    reader = zlib.decompressobj(zdict=DICTIONARY)
    try:
        data = reader.decompress(stored[1:], MAX_BYTES + 1)
    except zlib.error:
        raise DamagedValueError from None
    if not reader.eof or reader.unused_data:
        raise DamagedValueError
    return data


def as_damaged_text(stored: bytes) -> str:
    """Keeps every byte, for whoever examines the row. It is never valid JSON or PEM."""
    return f"damaged:{stored.hex()}"


class CompressedText(TypeDecorator[str]):
    """Text to Python, and opaque to SQL."""

    impl = Text
    cache_ok = True

    class comparator_factory(TypeDecorator.Comparator[str]):  # noqa: N801
        def operate(self, *_: Any, **__: Any) -> NoReturn:
            # Otherwise a filter would work on PostgreSQL, and silently miss rows on SQLite.
            raise TypeError("SQL cannot look into a compressed column; add a column to filter by")

    def process_bind_param(self, value: str | None, dialect: Dialect) -> Any:
        return compress(value) if value and dialect.name == "sqlite" else value

    def process_result_value(self, value: str | bytes | None, dialect: Dialect) -> str | None:
        if not isinstance(value, bytes):
            return value
        try:
            return expand(value).decode()
        except (DamagedValueError, UnicodeDecodeError):
            return as_damaged_text(value)
