"""How many requests can be deleted, without a scan of them all for every page."""

from datetime import datetime

from joinwatch.diagnosis.problems.deletable import deletable
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import LeftOut, RequestChanged
from joinwatch.view.requests import is_abandoned

# With more changed nodes than this, forget them and count from scratch when next asked.
_MAX_OUTDATED = 5000


class DeletableCount:
    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self._by_node: dict[str, int] = {}
        # The nodes to count again. None means all.
        self._outdated: set[str] | None = None

    def on_request(self, change: RequestChanged | LeftOut) -> None:
        node = (change.request if isinstance(change, LeftOut) else change.new).node
        if node and self._outdated is not None:
            self._outdated.add(node)
            if len(self._outdated) > _MAX_OUTDATED:
                self._outdated = None

    def at(self, moment: datetime) -> int:
        requests, nodes = self._view.requests, self._outdated
        if nodes is None:
            self._by_node.clear()
            nodes = {each.node for each in requests if each.node and each.superseded}
        self._outdated = set()
        for node in nodes:
            self._by_node.pop(node, None)
            if count := len(deletable(self._view, moment, node)):
                self._by_node[node] = count
            # Such a request becomes deletable by the clock alone, with no event.
            if any(r.superseded and not is_abandoned(r, moment) for r in requests.of_node(node)):
                self._outdated.add(node)
        return sum(self._by_node.values())
