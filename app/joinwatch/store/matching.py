"""A Matcher as an SQL condition, which means the same on both databases."""

import re
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, func, or_, select, true

from joinwatch.model.matching import Matcher


def matching(column: ColumnElement[Any], matcher: Matcher) -> ColumnElement[bool]:
    if not matcher:
        return true()
    lowered = func.lower(column)
    conditions = [
        lowered.contains(part, autoescape=True)
        if part.isascii()
        else column.regexp_match(_in_any_case(part))
        for part in matcher.parts
    ]
    if plain := sorted(filter(str.isascii, matcher.names)):
        conditions.append(lowered.in_(plain))
    if others := sorted(matcher.names.difference(plain)):
        conditions.append(column.regexp_match(f"^(?:{'|'.join(map(_in_any_case, others))})$"))
    return or_(*conditions)


def values_matching(table: Table, column: str, cluster_id: int, matcher: Matcher) -> Select[Any]:
    """Steps through the column's index from each value to the next, so repeats cost nothing."""
    rows = table.alias()
    value = rows.c[column]
    lowest = select(value).where(rows.c.cluster_id == cluster_id).order_by(value).limit(1)
    start = lowest.where(value.is_not(None)).scalar_subquery()
    names = select(start.label("name")).cte(recursive=True)
    following = lowest.where(value > names.c.name).correlate(names).scalar_subquery()
    names = names.union_all(select(following).where(names.c.name.is_not(None)))
    return select(names.c.name).where(matching(names.c.name, matcher))


def _in_any_case(text: str) -> str:
    """SQLite's lower() knows only ASCII, and so does PostgreSQL's in the C locale."""
    return "".join(
        f"[{each}{upper}]" if len(upper := each.upper()) == 1 and upper != each else re.escape(each)
        for each in text
    )
