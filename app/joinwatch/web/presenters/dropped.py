"""Requests that a person chose, and that no longer wait."""

from collections.abc import Iterable

from joinwatch.model.errors import JoinwatchError
from joinwatch.model.requests import Request
from joinwatch.model.value import Value
from joinwatch.workflows.protocols import ClusterReader

_LISTED = 200


class Dropped(Value, frozen=True):
    total: int
    # The first of them, as far as joinwatch has a record.
    requests: list[Request]


async def dropped_from(cluster: ClusterReader, uids: Iterable[str]) -> Dropped:
    held = {uid: cluster.view.requests.get(uid) for uid in uids}
    gone = [uid for uid, request in held.items() if not (request and request.waiting)]
    found = []
    for uid in gone[:_LISTED]:
        try:
            request = held[uid] or await cluster.requests.find(uid)
        except JoinwatchError:
            break
        if request:
            found.append(request)
    return Dropped(len(gone), found)
