"""Filters that lead the planner to the right index."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement


def narrowest_first(wanted: Mapping[ColumnElement[Any], str | None]) -> list[ColumnElement[bool]]:
    """Equalities for the values given, of which only the first can use an index.

    SQLite has no statistics here, and could walk every approval to find one node's.
    """
    given = [(column, value) for column, value in wanted.items() if value is not None]
    return [
        (column.concat("") if place else column) == value
        for place, (column, value) in enumerate(given)
    ]
