"""An insert that is compiled once for SQLite, to be sent without SQLAlchemy's work on each call."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Insert
from sqlalchemy.dialects import sqlite


class PreparedInsert:
    """Every row must have a value for every column."""

    def __init__(self, insert: Insert) -> None:
        dialect = sqlite.dialect()
        compiled = insert.compile(dialect=dialect)
        self.sql = compiled.string
        self._columns = [
            (name, insert.table.c[name].type.dialect_impl(dialect).bind_processor(dialect))
            for name in compiled.positiontup or ()
        ]

    def parameters(self, row: Mapping[str, Any]) -> list[Any]:
        return [stored(row[name]) if stored else row[name] for name, stored in self._columns]
