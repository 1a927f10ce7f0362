"""Requests that a person chose or was shown, and that a preview no longer lists."""

from collections.abc import Container, Iterable

from joinwatch.model.errors import JoinwatchError
from joinwatch.model.requests import Request
from joinwatch.model.value import Value
from joinwatch.workflows.protocols import ClusterReader

_LISTED = 200


class Dropped(Value, frozen=True):
    total: int
    # The first of them, as far as joinwatch has a record.
    requests: list[Request]


async def dropped_from(
    cluster: ClusterReader, uids: Iterable[str], listed: Container[str]
) -> Dropped:
    gone = [uid for uid in dict.fromkeys(uids) if uid not in listed]
    found = []
    for uid in gone[:_LISTED]:
        try:
            request = cluster.view.requests.get(uid) or await cluster.requests.find(uid)
        except JoinwatchError:
            break
        if request:
            found.append(request)
    return Dropped(len(gone), found)
