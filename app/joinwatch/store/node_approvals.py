"""The stored approvals that a certificate in a node's name may have come of."""

from datetime import datetime

import msgspec
from sqlalchemy import tuple_

from joinwatch.model.requests import Kind, Request, State
from joinwatch.store import tables
from joinwatch.store.history import History

BATCH = 500
# A node can renew as often as it likes.
MAX_OF_A_NODE = 1000

Position = tuple[datetime, str]
_decode = msgspec.json.Decoder(Request).decode


async def approved_requests_of(history: History, node: str) -> list[Request] | None:
    """None if there are too many to read, or if one is damaged."""
    column = tables.requests.c
    # Avoid the bare column, which could make the planner use the index of states.
    approved = column.state.concat("").in_((State.APPROVED.value, State.ISSUED.value))
    query = history.bodies(tables.requests, column.node == node, approved)
    try:
        found = await history.decoded(Request, query.limit(MAX_OF_A_NODE + 1))
    except msgspec.DecodeError:
        return None
    return found if len(found) <= MAX_OF_A_NODE else None


async def issued_to_servers(
    history: History, after: Position | None
) -> tuple[list[Request], Position | None]:
    """One batch, without damaged rows, and where the next begins if there may be more."""
    column = tables.requests.c
    order = column.created_at, column.uid
    query = history.bodies(
        tables.requests, column.state == State.ISSUED.value, column.kind != Kind.CLIENT.value
    )
    if after:
        query = query.where(column.created_at >= after[0], tuple_(*order) > after)
    rows = await history.rows(query.add_columns(*order).order_by(*order).limit(BATCH))
    found = []
    for body, *_ in rows:
        try:
            found.append(_decode(body))
        except msgspec.DecodeError:
            continue
    return found, (rows[-1].created_at, rows[-1].uid) if len(rows) == BATCH else None
