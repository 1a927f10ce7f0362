"""When each Node is probed next. Times are those of `time.monotonic`."""

import heapq
import math

from joinwatch.model.served import Probe, Reach

# Whatever a node does, it is dialled no more often than this.
MIN_SECONDS = 10.0
USUAL_SECONDS = 3600.0


def pause_after(probe: Probe, setbacks: int) -> tuple[float, int]:
    """The pause, and the new count of setbacks in a row. Each makes the pause longer."""
    if probe.reach is Reach.NOT_DIALLED:
        return math.inf, 0
    if probe.served and probe.reach is Reach.ANSWERED and not probe.fault:
        # Look just before its renewal counts as late, so that we report no stale expiry.
        left = (probe.served.certificate.renewed_by - probe.at).total_seconds() - MIN_SECONDS
        if left > 0:
            return min(max(left, MIN_SECONDS), USUAL_SECONDS), 0
    return min(MIN_SECONDS * 3 ** min(setbacks, 10), USUAL_SECONDS), setbacks + 1


class Schedule:
    def __init__(self) -> None:
        self._due: dict[str, float] = {}
        # It may hold outdated entries. `_due` says which count.
        self._heap: list[tuple[float, str]] = []

    def by(self, node: str, at: float) -> bool:
        """Have it probed no later than this. Returns whether that is sooner than before."""
        if at >= self._due.get(node, math.inf):
            return False
        self._due[node] = at
        heapq.heappush(self._heap, (at, node))
        if len(self._heap) > 2 * len(self._due) + 100:
            self._heap = sorted((due, name) for name, due in self._due.items())
        return True

    def forget(self, node: str) -> None:
        self._due.pop(node, None)

    @property
    def next_at(self) -> float:
        while self._heap and self._due.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    def take(self, at: float) -> str | None:
        """The node that has been due for longest, if any is."""
        if self.next_at > at:
            return None
        _, node = heapq.heappop(self._heap)
        del self._due[node]
        return node
