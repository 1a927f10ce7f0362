"""What a decision was audited on, so that an approval can look again just before it is sent.

It may have waited for a commit and for hundreds of other writes, while the watches went on.
"""

from typing import NamedTuple, Self

from msgspec.structs import replace

from joinwatch.checks.audit import audit
from joinwatch.model.audit import AuditTiming
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Request
from joinwatch.model.value import now
from joinwatch.view.cluster import ClusterView
from joinwatch.view.evidence import gather_with_node

CHANGED = "The evidence changed before the approval was sent."


class Watched(NamedTuple):
    """What the watch has said of one name."""

    node: Node | None
    departed: Node | None

    @classmethod
    def of(cls, view: ClusterView, request: Request) -> Self:
        name = request.node or ""
        return cls(view.nodes.get(name), view.nodes.departed.get(name))


class Grounds:
    def __init__(
        self, view: ClusterView, request: Request, node: Node | None, watched: Watched
    ) -> None:
        """`node` was just read from the cluster. `watched` is from before that read."""
        self._view = view
        self._watched = watched
        self.request = self._as_now(request)
        self.evidence = gather_with_node(view, self.request, node)
        self.audit = audit(self.request, self.evidence).made(AuditTiming.AT_THE_TIME, now())

    def still_hold(self) -> bool:
        """Whether all that we know by now gives the same audit. It asks the cluster nothing."""
        view, then = self._view, self.evidence
        if view.policy is not then.policy:
            return False
        request = self._as_now(self.request)
        evidence = gather_with_node(view, request, self._node_now())
        if request == self.request and replace(evidence, at=then.at) == then:
            return True
        return audit(request, evidence).digest == self.audit.digest

    def _node_now(self) -> Node | None:
        """The one that was read, unless the watch has told us something since."""
        watched = Watched.of(self._view, self.request)
        return self.evidence.node if watched == self._watched else watched.node

    def _as_now(self, request: Request) -> Request:
        held = self._view.remembered(request)
        return replace(held, superseded=True) if request.superseded else held
