"""Which Nodes are being removed on purpose, or were."""

from datetime import datetime, timedelta
from functools import cached_property

from joinwatch.model.conditions import first_of
from joinwatch.model.inventory import Machine, NodeClaim
from joinwatch.model.nodes import Node, NodeEvent
from joinwatch.view.cluster import ClusterView

# From cluster-autoscaler, Karpenter and AWS's termination handler.
_ANNOUNCEMENTS = frozenset({
    "ScaleDown", "DisruptionTerminating", "SpotInterruption", "ASGLifecycle", "SQSTermination",
})  # fmt: skip
_CALLED_OFF = "ScaleDownFailed"
# A Node that outlives an announcement by this long was not removed after all.
_ANNOUNCED_FOR = timedelta(hours=1)
# Nodes and Machines have separate watches, so two deletions can reach us in either order.
_WATCH_LAG = timedelta(seconds=2)


class Removals:
    """For one look at the view: it does not follow later changes."""

    def __init__(self, view: ClusterView, at: datetime) -> None:
        self._view = view
        self._at = at

    def under_way(self) -> set[str]:
        """The names of the Nodes that it covers."""
        if not (named := self._events.keys() | self._ends.keys()):
            return {node.name for node in self._view.nodes if node.removal}
        return {
            node.name
            for node in self._view.nodes
            if (node.removal or node.name in named or node.provider_id in named)
            and self.covers(node)
        }

    def covers(self, node: Node) -> bool:
        if node.removal:
            return True
        end = node.deleted_at or self._at
        event = self._events.get(node.name)
        oldest = max(node.created_at, end - _ANNOUNCED_FOR)
        if event and event.reason != _CALLED_OFF and event.latest >= oldest:
            return True
        ends = (*self._ends.get(node.name, ()), *self._ends.get(node.provider_id, ()))
        return any(node.created_at <= moment <= end + _WATCH_LAG for moment in ends)

    @cached_property
    def _events(self) -> dict[str, NodeEvent]:
        reasons = _ANNOUNCEMENTS | {_CALLED_OFF}
        events = (each for each in self._view.nodes.recent_events if each.reason in reasons)
        return {each.node: each for each in sorted(events, key=lambda each: each.latest)}

    @cached_property
    def _ends(self) -> dict[str, list[datetime]]:
        """When the deletion of a Machine or NodeClaim began, by Node name and by provider id."""
        inventory, ends = self._view.inventory, dict[str, list[datetime]]()
        for item in (*inventory, *inventory.departed.values()):
            if not isinstance(item, Machine | NodeClaim):
                continue
            if (began := item.ended_at) and not _follows_its_node(item):
                for key in filter(None, (item.node_name, item.provider_id)):
                    ends.setdefault(key, []).append(began)
        return ends


def _follows_its_node(item: Machine | NodeClaim) -> bool:
    """A health check deletes a Machine whose Node is gone. Nobody meant that Node to go."""
    check = first_of(item.conditions, "HealthCheckSucceeded")
    return check is not None and check.reason in ("NodeDeleted", "NodeNotFound")
