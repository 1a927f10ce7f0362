"""Probes each Node's kubelet, within fixed limits. No decision ever waits for a probe."""

import asyncio
import math
import time
from pathlib import Path

import structlog
from msgspec.structs import replace

from joinwatch.aio import Wakeup
from joinwatch.cluster.client import CALL_SECONDS, Client
from joinwatch.cluster.kubelet_tls import probe_kubelet
from joinwatch.model.errors import JoinwatchError
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Kind
from joinwatch.model.served import Probe, Reach, Served
from joinwatch.model.sources import ClusterState
from joinwatch.model.value import Value
from joinwatch.model.watchdog import Watchdog
from joinwatch.store.history import History
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import CertificateChanged, NodeChanged, RequestChanged
from joinwatch.workflows.probing import schedule
from joinwatch.workflows.probing.past_approvals import PastApprovals
from joinwatch.workflows.probing.trust import Trust

log = structlog.get_logger()

AT_ONCE = 100
# At 50, probing took a third of a core and slowed decisions.
PER_SECOND = 20
# The time that a kubelet gets to start serving a certificate that was just issued.
_PICK_UP_SECONDS = 2.0
_FIRST = 0.0


class Prober:
    """`history` is None where there is no store, as for `joinwatch policy plan`."""

    def __init__(
        self, view: ClusterView, client: Client, ca_file: Path | None, history: History | None
    ) -> None:
        self._view = view
        self._past = PastApprovals(history) if history else None
        self.trust = Trust(client, ca_file)
        self._schedule = schedule.Schedule()
        self._started_at: dict[str, float] = {}
        self._setbacks: dict[str, int] = {}
        self._under_way: set[str] = set()
        self._wakeup = Wakeup()

    def on_node(self, change: NodeChanged) -> None:
        node = change.new
        if node.deleted_at is not None:
            self._schedule.forget(node.name)
            self._started_at.pop(node.name, None)
            self._setbacks.pop(node.name, None)
        elif change.old is None or _kubelet(change.old) != _kubelet(node):
            self._soon(node.name, time.monotonic())

    def on_request(self, change: RequestChanged) -> None:
        request = change.new
        if change.old is None and request.kind is Kind.SERVING and request.waiting:
            self._soon(request.node or "", _FIRST)

    def on_certificate(self, change: CertificateChanged) -> None:
        if change.new.kind is Kind.SERVING:
            self._soon(change.new.node, time.monotonic() + _PICK_UP_SECONDS)

    def on_source(self, _: Value) -> None:
        self._wakeup.set()

    def on_other_cluster(self, _: Value) -> None:
        """The cluster's identity or kind decides which CA counts."""
        self.trust.outdate()
        self._wakeup.set()

    def _soon(self, name: str, at: float) -> None:
        if self._view.nodes.get(name):
            self._setbacks.pop(name, None)
            self._plan(name, at)

    def _plan(self, name: str, at: float) -> None:
        earliest = self._started_at.get(name, -math.inf) + schedule.MIN_SECONDS
        if self._schedule.by(name, max(at, earliest)):
            self._wakeup.set()

    def _plan_all(self) -> None:
        at = time.monotonic()
        for node in self._view.nodes:
            self._soon(node.name, at)

    async def run(self, watchdog: Watchdog) -> None:
        self._plan_all()
        async with asyncio.TaskGroup() as probes:
            while True:
                at = time.monotonic()
                if (wait := self._next_work_at() - at) > 0:
                    await self._wakeup.wait(watchdog, wait)
                elif at >= self.trust.stale_at:
                    watchdog.back_within(2 * CALL_SECONDS)
                    await self._refresh_trust()
                elif node := self._take(at):
                    self._started_at[node.name] = at
                    self._under_way.add(node.name)
                    probes.create_task(self._probe_and_plan(node))
                    watchdog.back_within(1)
                    await asyncio.sleep(1 / PER_SECOND)

    async def probe_all(self) -> None:
        """Once each, for a command that takes one look."""
        await self._refresh_trust()
        if self.trust.error:
            rule = self.trust.missing_rule
            advice = f" It takes this RBAC rule: {rule}" if rule else ""
            raise JoinwatchError(f"no kubelet CA: {self.trust.error}. Give --kubelet-ca.{advice}")
        slots = asyncio.Semaphore(AT_ONCE)
        async with asyncio.TaskGroup() as probes:
            for node in list(self._view.nodes):
                await slots.acquire()
                probes.create_task(self._probe(node)).add_done_callback(lambda _: slots.release())
                await asyncio.sleep(1 / PER_SECOND)

    def _next_work_at(self) -> float:
        view = self._view
        # Nodes remembered from before a gap may be gone, and their addresses given to others.
        if view.state is not ClusterState.LIVE or view.awaits_discovery:
            return math.inf
        if len(self._under_way) >= AT_ONCE:
            return math.inf
        return min(self._schedule.next_at, self.trust.due_at)

    def _take(self, at: float) -> Node | None:
        return self._view.nodes.get(self._schedule.take(at) or "")

    async def _refresh_trust(self) -> None:
        view = self._view
        changed = await self.trust.refresh(view.is_openshift)
        view.probes.ca_source = self.trust.ca.source if self.trust.ca else ""
        if changed:
            for probe in list(view.probes):
                view.put_probe(_unverified(probe))
            self._plan_all()

    async def _probe_and_plan(self, node: Node) -> None:
        name, pause, setbacks = node.name, schedule.USUAL_SECONDS, 0
        try:
            probe = await self._probe(node)
            pause, setbacks = schedule.pause_after(probe, self._setbacks.get(name, 0))
        except Exception:  # One odd answer must not stop the service.
            log.exception("a probe crashed", node=name)
        finally:
            if len(self._under_way) >= AT_ONCE:
                self._wakeup.set()
            self._under_way.discard(name)
        if self._view.nodes.get(name):
            self._setbacks[name] = setbacks
            self._plan(name, time.monotonic() + pause)

    async def _probe(self, node: Node) -> Probe:
        context = self.trust.context
        probe = await probe_kubelet(node, context)
        last = self._view.probes.of(node)
        before = last.served if last else None
        if probe.served:
            probe = replace(probe, served=await self._with_past(node, probe.served, before))
        elif probe.reach is Reach.UNREACHABLE:
            probe = replace(probe, served=before)
        if context is not self.trust.context:
            probe = _unverified(probe)
        self._view.put_probe(probe)
        return probe

    async def _with_past(self, node: Node, served: Served, before: Served | None) -> Served:
        if before and before.certificate == served.certificate:
            served = replace(served, first_seen_at=before.first_seen_at)
        clean = served.of_a_kubelet and await self._has_clean_history(node.name)
        return replace(served, clean_history=clean)

    async def _has_clean_history(self, name: str) -> bool:
        if self._past is None:
            return True
        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await self._past.are_clean(name)
        except (JoinwatchError, TimeoutError):
            self._plan(name, time.monotonic() + CALL_SECONDS * 4)
            return False


def _kubelet(node: Node) -> tuple[object, ...]:
    """If one of these changes, so may what is served."""
    return node.kubelet_address, node.kubelet_port, node.ready, node.boot_id, node.kubelet_version


def _unverified(probe: Probe) -> Probe:
    """What another CA said of it no longer counts."""
    served = probe.served and replace(probe.served, trusted=None, distrust="")
    return replace(probe, served=served)
