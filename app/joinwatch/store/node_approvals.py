"""The stored approvals in one node's name."""

from joinwatch.model.requests import Request, State
from joinwatch.store import tables
from joinwatch.store.history import History


async def approved_requests_of(history: History, node: str) -> list[Request]:
    column = tables.requests.c
    # Avoid the bare column, which could make the planner use the index of states.
    approved = column.state.concat("").in_((State.APPROVED.value, State.ISSUED.value))
    query = history.bodies(tables.requests, column.node == node, approved)
    return await history.decoded(Request, query)
