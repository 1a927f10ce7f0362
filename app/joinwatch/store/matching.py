"""A Matcher as an SQL condition, which means the same on both databases."""

import re
from typing import Any

from sqlalchemy import ColumnElement, func, or_, true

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


def _in_any_case(text: str) -> str:
    """SQLite's lower() knows only ASCII, and so does PostgreSQL's in the C locale."""
    return "".join(
        f"[{each}{upper}]" if len(upper := each.upper()) == 1 and upper != each else re.escape(each)
        for each in text
    )
