"""The requests that exist in the cluster, grouped into a backlog."""

from collections.abc import Iterator, Mapping
from itertools import islice

from joinwatch.model.requests import Kind, Request
from joinwatch.view.backlog import BacklogRow, Group
from joinwatch.view.index import Index

MAX_REQUESTS = 30_000
# Twice what a kubelet files before Kubernetes deletes the first, and a bound on a flood's cost.
_LOOKED_BACK = 200

GroupKey = tuple[str | None, Kind]
Lineage = tuple[str, Kind, str]


def lineage(request: Request) -> Lineage | None:
    """Requests of one lineage come from one kubelet, which waits on the newest alone.

    A malformed request, or one from somebody else, must not push an honest one aside.
    """
    if request.node is None or request.kind is Kind.OTHER or request.content.defect:
        return None
    any_token = request.requestor.startswith("system:bootstrap:")
    return request.node, request.kind, "system:bootstrap:" if any_token else request.requestor


class Requests:
    def __init__(self, limit: int = MAX_REQUESTS) -> None:
        self.limit = limit
        # How many exist in the cluster and are not held here.
        self.left_out = 0
        self._by_uid: dict[str, Request] = {}
        self._groups: dict[GroupKey, Group] = {}
        self._by_node: dict[str, dict[str, Request]] = {}
        self._heads: dict[Lineage, Request] = {}
        self._asking_for: Index[str] = Index()
        # Those that nobody waits on, in the order in which they make room.
        self._expendable: dict[str, None] = {}
        self._awaited_by: dict[str, dict[str, None]] = {}

    def __iter__(self) -> Iterator[Request]:
        return iter(self._by_uid.values())

    def __len__(self) -> int:
        return len(self._by_uid)

    @property
    def backlog(self) -> Mapping[GroupKey, Group]:
        return self._groups

    def rows(self) -> list[BacklogRow]:
        """Longest wait first."""
        rows = [group.row for group in self._groups.values()]
        return sorted(rows, key=lambda row: (row.since, row.node or "", row.kind))

    def get(self, uid: str) -> Request | None:
        return self._by_uid.get(uid)

    def of_node(self, node: str) -> list[Request]:
        return list(self._by_node.get(node, {}).values())

    def latest_bootstraps(self, node: str) -> list[Request]:
        """Well-formed ones, among those of the node's requests that changed last."""
        latest = islice(reversed(self._by_node.get(node, {}).values()), _LOOKED_BACK)
        return [request for request in latest if request.is_bootstrap and lineage(request)]

    def current_of_node(self, node: str) -> Iterator[Request]:
        for kind in (Kind.CLIENT, Kind.SERVING):
            if group := self._groups.get((node, kind)):
                yield from group.current.values()

    def current(self) -> Iterator[Request]:
        """Every waiting request that is not superseded."""
        for group in self._groups.values():
            yield from group.current.values()

    def asking_for(self, name: str) -> list[str]:
        """UIDs of the current requests that ask for this name or address."""
        return self._asking_for.get(name)

    def head(self, request: Request) -> Request | None:
        """The newest request of the same lineage."""
        key = lineage(request)
        return self._heads.get(key) if key else None

    def first_to_go(self) -> Request:
        """One that nobody waits on, or else the oldest of whoever has filed the most."""
        uids = self._expendable or max(self._awaited_by.values(), key=len)
        return self._by_uid[next(iter(uids))]

    def put(self, request: Request) -> None:
        self.remove(request.uid)
        if request.deleted_at is not None:
            return
        uid = request.uid
        self._by_uid[uid] = request
        if request.node is not None:
            self._by_node.setdefault(request.node, {})[uid] = request
        if not request.superseded and (key := lineage(request)):
            self._heads[key] = request
        if not _is_current(request) or lineage(request) is None:
            self._expendable[uid] = None
        else:
            self._awaited_by.setdefault(request.requestor, {})[uid] = None
        if not request.waiting:
            return
        group = self._groups.get((request.node, request.kind))
        if group is None:
            group = self._groups[request.node, request.kind] = Group(request.node, request.kind)
        group.add(request)
        if _is_current(request):
            self._asking_for.add(request.content.names, uid)

    def remove(self, uid: str) -> None:
        request = self._by_uid.pop(uid, None)
        if request is None:
            return
        if uid in self._expendable:
            del self._expendable[uid]
        else:
            del self._awaited_by[request.requestor][uid]
            if not self._awaited_by[request.requestor]:
                del self._awaited_by[request.requestor]
        if request.node is not None:
            del self._by_node[request.node][uid]
            if not self._by_node[request.node]:
                del self._by_node[request.node]
        if (key := lineage(request)) and self._heads.get(key) is request:
            del self._heads[key]
        if _is_current(request):
            self._asking_for.remove(request.content.names, uid)
        if request.waiting:
            group = self._groups[request.node, request.kind]
            group.remove(request)
            if not group:
                del self._groups[request.node, request.kind]


def _is_current(request: Request) -> bool:
    return request.waiting and not request.superseded
