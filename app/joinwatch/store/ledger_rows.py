"""Reads ledger rows so that a damaged value spoils its own entry, and not the whole query."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, LargeBinary, case, cast, func, true

from joinwatch.model.ledger import Entry, UnreadableEntry
from joinwatch.store.compression import DamagedValueError, as_damaged_text, expand
from joinwatch.store.tables import ledger

NO_END = 2**62
_TEXTS = Entry.__struct_fields__[3:]
_STAND_IN_TIME = datetime(1970, 1, 1, tzinfo=UTC)
# PostgreSQL holds times that Python cannot, such as infinity.
_EARLIEST, _LATEST = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)


class LedgerRows:
    """SQLite keeps any value in any column, and its driver fails on text that is not UTF-8."""

    def __init__(self, cluster: str, is_postgres: bool) -> None:
        self._cluster = cluster
        self._is_postgres = is_postgres
        at, seq = ledger.c.at, ledger.c.seq
        self.whole_number = true() if is_postgres else func.typeof(seq) == "integer"
        self.time: ColumnElement[Any] = (
            case((at.between(_EARLIEST, _LATEST), at)) if is_postgres else cast(at, LargeBinary)
        )
        self.columns = [seq, self.time, *map(self.text, _TEXTS)]

    def text(self, name: str) -> ColumnElement[Any]:
        """Select a text column in the form that `text_from` reads. Only `entry` reads evidence."""
        return ledger.c[name] if self._is_postgres else cast(ledger.c[name], LargeBinary)

    def entry(self, row: Sequence[Any]) -> Entry:
        seq, stored_time, *stored = row
        at = time_from(stored_time)
        faults = [] if at else ["`at` is not a time"]
        texts: list[Any] = []
        for name, value in zip(_TEXTS, stored, strict=True):
            try:
                data = expand(value) if name == "evidence" and isinstance(value, bytes) else value
                texts.append(data.decode() if isinstance(data, bytes) else data)
            except DamagedValueError:
                texts.append(as_damaged_text(value))
                faults.append(f"`{name}` cannot be decompressed")
            except UnicodeDecodeError:
                texts.append(text_from(value))
                faults.append(f"`{name}` is not UTF-8")
            if value is None and not ledger.c[name].nullable:
                texts[-1] = ""
                faults.append(f"`{name}` is null")
        fields: list[Any] = [self._cluster, seq, at or _STAND_IN_TIME, *texts]
        if faults:
            fields += [", ".join(faults), at is not None]
        return UnreadableEntry(*fields) if faults else Entry(*fields)


def text_from(value: str | bytes | None) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value or ""


def time_from(value: datetime | bytes | None) -> datetime | None:
    if not isinstance(value, bytes):
        return value
    try:
        moment = datetime.fromisoformat(value.decode())
    except ValueError:
        return None
    # A time with a zone is damaged: we write none, and SQLite compares times as text.
    return None if moment.tzinfo else moment.replace(tzinfo=UTC)
