"""The requests that exist in the cluster, grouped into a backlog."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import islice

from joinwatch.model.names import OPENSHIFT_BOOTSTRAPPER
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Kind, Request
from joinwatch.view.backlog import BacklogRow, BacklogSize, Group, size_of
from joinwatch.view.index import Index
from joinwatch.view.lineage import is_rival, lineage, patience, supersedes

MAX_REQUESTS = 30_000
# Twice what a kubelet files before Kubernetes deletes the first, and a bound on a flood's cost.
_LOOKED_BACK = 200
_PAIR_WINDOW = timedelta(seconds=30)

GroupKey = tuple[str | None, Kind]
# The requestor, and whether the request is blocked or came from an unexpected token.
_Filer = tuple[str, bool, bool]


def is_abandoned(request: Request, at: datetime) -> bool:
    """Superseded, and beyond doubt: denying it disturbs no kubelet."""
    if not request.superseded:
        return False
    if request.from_a_node:
        return True
    # Bootstrappers are shared, so the newer request may be another machine's. Wait this one out.
    return at - request.created_at > patience(request)


def registered_during(first: Request, second: Request, node: Node) -> bool:
    """Whether the Node came with the first one's credential, no sooner than the second request."""
    approved = first.decision is not None and first.decision.approved
    # Both times are cut to whole seconds.
    earliest = max(first.created_at, second.created_at - timedelta(seconds=1))
    return approved and node.created_at >= earliest


class Requests:
    def __init__(self, limit: int = MAX_REQUESTS) -> None:
        self.limit = limit
        # How many exist in the cluster and are not held here.
        self.left_out = 0
        self._by_uid: dict[str, Request] = {}
        self._groups: dict[GroupKey, Group] = {}
        self._by_node: dict[str, dict[str, Request]] = {}
        # Each requestor's newest, unless it is superseded.
        self._heads: dict[GroupKey, dict[_Filer, Request]] = {}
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

    def awaited_rows(self) -> int:
        """How many rows a kubelet may be waiting on."""
        return sum(bool(g.current) and g.kind is not Kind.OTHER for g in self._groups.values())

    def backlog_size(self) -> BacklogSize:
        return size_of(group.row for group in self._groups.values())

    def get(self, uid: str) -> Request | None:
        return self._by_uid.get(uid)

    def of_node(self, node: str) -> list[Request]:
        return list(self._by_node.get(node, {}).values())

    def latest_of_node(self, node: str) -> list[Request]:
        """The node's requests that changed last, the latest first."""
        return list(islice(reversed(self._by_node.get(node, {}).values()), _LOOKED_BACK))

    def latest_bootstraps(self, node: str) -> list[Request]:
        """Well-formed ones, among those of the node's requests that changed last."""
        latest = self.latest_of_node(node)
        return [request for request in latest if request.is_bootstrap and lineage(request)]

    def is_flooded(self, node: str) -> bool:
        """Whether `latest_bootstraps` may leave some out."""
        return len(self._by_node.get(node, ())) > _LOOKED_BACK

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

    def is_overtaken(self, request: Request) -> bool:
        """Whether a newer request that we hold supersedes this one."""
        heads = self._heads_beside(request)
        return any(head.order > request.order and supersedes(head, request) for head in heads)

    def overtaken_by(self, request: Request) -> list[Request]:
        """The requests that this one supersedes, if it is not superseded itself."""
        heads = self._heads_beside(request)
        return [head for head in heads if head.order <= request.order and supersedes(request, head)]

    def rivals_of(self, request: Request) -> list[Request]:
        """A flood of one requestor's requests cannot hide another's from this."""
        return [head for head in self._heads_beside(request) if is_rival(head, request)]

    def _heads_beside(self, request: Request) -> list[Request]:
        """The newest of its own requestor, and of each of the others that filed last."""
        heads = self._heads.get((request.node, request.kind), {})
        if len(heads) <= 1:
            return [head for head in heads.values() if head.uid != request.uid]
        own = ((request.requestor, blocked, request.unexpected_token) for blocked in (False, True))
        filers = dict.fromkeys((*own, *islice(reversed(heads), _LOOKED_BACK)))
        return [heads[each] for each in filers if each in heads and heads[each].uid != request.uid]

    def first_of_pair(self, request: Request) -> Request | None:
        """A healthy OpenShift node asks twice, ten seconds apart. A third request is no pair."""
        if not request.is_bootstrap or request.requestor != OPENSHIFT_BOOTSTRAPPER:
            return None
        recent = [
            other
            for other in self.latest_bootstraps(request.node or "")
            if other.uid != request.uid
            and other.order <= request.order
            and request.created_at - other.created_at <= _PAIR_WINDOW * 2
        ]
        if len(recent) != 1 or lineage(recent[0]) != lineage(request):
            return None
        return recent[0] if request.created_at - recent[0].created_at <= _PAIR_WINDOW else None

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
        if not request.superseded and lineage(request):
            self._heads.setdefault((request.node, request.kind), {})[_filer(request)] = request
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
        heads = self._heads.get((request.node, request.kind), {})
        if heads.get(_filer(request)) is request:
            del heads[_filer(request)]
            if not heads:
                del self._heads[request.node, request.kind]
        if _is_current(request):
            self._asking_for.remove(request.content.names, uid)
        if request.waiting:
            group = self._groups[request.node, request.kind]
            group.remove(request)
            if not group:
                del self._groups[request.node, request.kind]


def _filer(request: Request) -> _Filer:
    return request.requestor, request.blocked_on_arrival, request.unexpected_token


def _is_current(request: Request) -> bool:
    return request.waiting and not request.superseded
