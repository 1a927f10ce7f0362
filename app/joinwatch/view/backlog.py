"""The waiting requests, a row for each node and kind."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from joinwatch.model.requests import Kind, Request
from joinwatch.model.text import counted
from joinwatch.model.value import Value


class BacklogRow(Value, frozen=True):
    node: str | None
    kind: Kind
    pending: int
    since: datetime
    # The newest that a kubelet may be waiting on, else the newest of the leftovers.
    newest: Request
    # Others that are not superseded: from another requestor, or blocked. Newest first.
    rivals: tuple[Request, ...]

    @property
    def key(self) -> tuple[str, str]:
        return self.node or "", self.kind

    @property
    def only_leftovers(self) -> bool:
        return self.newest.superseded


class BacklogSize(Value, frozen=True):
    # Every pending request, as kubectl counts them. The next two are among these.
    pending: int
    leftovers: int
    other_signers: int

    def __str__(self) -> str:
        parts = (
            self.leftovers and counted(self.leftovers, "leftover"),
            self.other_signers and f"{self.other_signers:,} for other signers",
        )
        total, apart = (
            counted(self.pending, "pending request"),
            " and ".join(map(str, filter(None, parts))),
        )
        return f"{total}, including {apart}" if apart else total


def size_of(rows: Iterable[BacklogRow]) -> BacklogSize:
    pending = leftovers = others = 0
    for row in rows:
        pending += row.pending
        if row.kind is Kind.OTHER:
            others += row.pending
        elif row.only_leftovers:
            leftovers += row.pending
    return BacklogSize(pending, leftovers, others)


class Group:
    """The waiting requests of one node and kind."""

    __slots__ = ("_row", "current", "kind", "node", "superseded")

    def __init__(self, node: str | None, kind: Kind) -> None:
        self.node = node
        self.kind = kind
        self.current: dict[str, Request] = {}
        self.superseded: dict[str, Request] = {}
        self._row: BacklogRow | None = None

    def __len__(self) -> int:
        return len(self.current) + len(self.superseded)

    def __iter__(self) -> Iterator[Request]:
        yield from self.current.values()
        yield from self.superseded.values()

    def add(self, request: Request) -> None:
        (self.superseded if request.superseded else self.current)[request.uid] = request
        self._row = None

    def remove(self, request: Request) -> None:
        del (self.superseded if request.superseded else self.current)[request.uid]
        self._row = None

    @property
    def row(self) -> BacklogRow:
        if self._row is None:
            current = sorted(self.current.values(), key=_order, reverse=True)
            shown = current or [max(self.superseded.values(), key=_order)]
            # A blocked or unexpected request must not hide an honest one.
            newest = min(shown, key=lambda each: (_is_blocked(each), each.unexpected_token))
            rivals = [each for each in current if each is not newest]
            since = min(request.created_at for request in self)
            self._row = BacklogRow(self.node, self.kind, len(self), since, newest, tuple(rivals))
        return self._row

    @property
    def newest(self) -> Request:
        return self.row.newest

    @property
    def since(self) -> datetime:
        return self.row.since


def _is_blocked(request: Request) -> bool:
    return request.blocked_on_arrival or request.content.defect is not None


def _order(request: Request) -> tuple[datetime, int]:
    return request.order
