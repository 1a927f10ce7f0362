"""Keeps in the view what is read instead of watched: stuck nodes' pods and the server's version."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from joinwatch.aio import Wakeup
from joinwatch.cluster.client import CALL_SECONDS, Client
from joinwatch.cluster.lookups import read_pods, read_version
from joinwatch.cluster.watch import Timing
from joinwatch.model.pods import UNSCHEDULED
from joinwatch.model.sources import NODES, ServerVersion
from joinwatch.model.watchdog import Watchdog
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.events import PodsWanted

# When more nodes are stuck than this, they nearly always share one cause.
MAX_NODES = 20
# The version seldom changes, and the list of unscheduled pods can be long.
_SELDOM = 4
_SOME_PODS = "A dump may hold the pods of only some namespaces."


class Lookups:
    def __init__(self, view: ClusterView, client: Client, timing: Timing) -> None:
        self._view = view
        self._client = client
        self._seconds = timing.lookup_seconds
        self._wanted: Sequence[str] = ()
        self._pods_due: dict[str, float] = {}
        self._version_due = 0.0
        self._wakeup = Wakeup()

    def on_pods_wanted(self, event: PodsWanted) -> None:
        named = [node for node in event.nodes if node != UNSCHEDULED][:MAX_NODES]
        self._wanted = [*named, *[UNSCHEDULED] * (UNSCHEDULED in event.nodes)]
        self._wakeup.set()

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            await self.turn(watchdog)
            quiet = 0 if self._wanted else self._version_due - time.monotonic()
            await self._wakeup.wait(watchdog, max(quiet, self._seconds / 3))

    async def turn(self, watchdog: Watchdog) -> None:
        """Read whatever is due, one call at a time."""
        view = self._view
        for node in self._pods_due.keys() - set(self._wanted):
            del self._pods_due[node]
            view.forget_pods(node)
        if view.is_live(NODES) and self._version_due <= time.monotonic():
            watchdog.back_within(CALL_SECONDS)
            if version := await read_version(self._client):
                view.put_server_version(ServerVersion(version))
            self._version_due = time.monotonic() + self._seconds * _SELDOM
        for node in self._wanted:
            if view.is_live(NODES) and self._pods_due.get(node, 0) <= time.monotonic():
                watchdog.back_within(6 * CALL_SECONDS)
                pods = await read_pods(self._client, node)
                view.put_pods(replace(pods, gap=pods.gap or _SOME_PODS) if view.dump else pods)
                pause = self._seconds * (_SELDOM if node == UNSCHEDULED else 1)
                self._pods_due[node] = time.monotonic() + pause
