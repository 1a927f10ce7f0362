"""Keeps a verdict for each request that a kubelet waits on, and renews it when evidence changes."""

from collections import OrderedDict
from collections.abc import Iterable
from datetime import datetime

import structlog

from joinwatch.aio import QUIET_SECONDS, Turn, Wakeup
from joinwatch.checks.audit import audit
from joinwatch.model.audit import Audit, AuditSummary
from joinwatch.model.declarations import FirstApproval
from joinwatch.model.requests import Request
from joinwatch.model.sources import (
    ClusterState,
)
from joinwatch.model.value import Value, now
from joinwatch.model.watchdog import Watchdog
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import (
    CertificateChanged,
    CertificateDropped,
    DeclarationChanged,
    DnsChanged,
    InventoryChanged,
    LeftOut,
    NodeChanged,
    NodeForgotten,
    ProbeChanged,
    RequestChanged,
)
from joinwatch.view.evidence import gather
from joinwatch.view.served import serves_against_audit
from joinwatch.workflows.events import AuditChanged, Audited, AuditsOutdated

log = structlog.get_logger()


class Auditor:
    def __init__(self, view: ClusterView) -> None:
        self._view = view
        # Summaries only: whole audits of a large backlog would not fit, and are quick to redo.
        self._current: dict[str, AuditSummary] = {}
        self._published: dict[str, AuditSummary] = {}
        # Oldest first, so that in a burst no verdict waits longer than the others.
        self._outdated: OrderedDict[str, None] = OrderedDict()
        # When the certificate or the expected join behind a verdict expires. No event says so.
        self._expiries: dict[str, datetime] = {}
        self._wakeup = Wakeup()
        self._inventory_shape = view.inventory.shape

    def audit(self, request: Request) -> Audit:
        return audit(request, gather(self._view, request))

    def summary(self, request: Request) -> AuditSummary:
        """For a waiting request, as the view holds it. Only the loop publishes a change."""
        if cached := self._current.get(request.uid):
            return cached
        summary = self.audit(request).summary
        if not request.superseded and self._view.requests.get(request.uid) is request:
            self._current[request.uid] = summary
            self._outdated[request.uid] = None
        return summary

    async def run(self, watchdog: Watchdog) -> None:
        while True:
            turn, at = Turn(), now()
            self._outdate_uids([uid for uid, expiry in self._expiries.items() if expiry <= at])
            # While syncing every answer is unknown; going live outdates them all.
            while self._outdated and self._view.state is not ClusterState.SYNCING:
                request = self._view.requests.get(self._outdated.popitem(last=False)[0])
                if request and request.waiting and not request.superseded:
                    self._renew(request)
                if turn.over:
                    watchdog.back_within(1)
                    await turn.give_way()
            await self._wakeup.wait(watchdog, self._seconds_to_next_expiry())

    def _seconds_to_next_expiry(self) -> float:
        if not self._expiries:
            return QUIET_SECONDS
        return min(max((min(self._expiries.values()) - now()).total_seconds(), 0.1), QUIET_SECONDS)

    def _renew(self, request: Request) -> None:
        audited_at = now()
        found = self.audit(request)
        old, new = self._published.get(request.uid), found.summary
        if self._current.get(request.uid, new) != new:
            self._view.events.publish(AuditsOutdated((request.node,)))
        self._current[request.uid] = self._published[request.uid] = new
        self._note_expiry(request, audited_at)
        self._view.events.publish(Audited(request, found))
        if new != old:
            if self._view.state is ClusterState.LIVE and (not old or old.verdict != new.verdict):
                log.info("audited", request=request.name, verdict=new.verdict, why=new.headline)
            self._view.events.publish(AuditChanged(request, new))

    def on_request(self, change: RequestChanged) -> None:
        request = change.new
        if serves_against_audit(request):
            self._outdate_about([request.node or ""], ())
        if request.is_bootstrap and request.node:
            others = self._view.requests.latest_bootstraps(request.node)
            self._outdate(other for other in others if other.waiting and not other.superseded)
        if request.waiting and not request.superseded:
            self._outdate([request])
        else:
            self._forget(request.uid)

    def on_left_out(self, event: LeftOut) -> None:
        self._forget(event.request.uid)

    def on_node(self, change: NodeChanged) -> None:
        self._note_inventory_shape()
        node, before = change.new, change.old.addresses if change.old else ()
        addresses = node.name, *node.addresses, *before
        self._outdate_about({node.name, *self._expected_at(addresses)}, addresses)

    def on_node_forgotten(self, event: NodeForgotten) -> None:
        self._outdate_about([event.name], ())

    def on_inventory(self, change: InventoryChanged) -> None:
        self._note_inventory_shape()
        for item in filter(None, (change.old, change.new)):
            self._outdate_about(*self._view.inventory.touched_by(item))

    def on_certificate(self, change: CertificateChanged) -> None:
        self._outdate_about([change.new.node], ())

    def on_certificate_dropped(self, event: CertificateDropped) -> None:
        self._outdate_about([event.held.node], ())

    def on_probe(self, change: ProbeChanged) -> None:
        self._outdate_about([change.new.node], ())

    def on_dns(self, change: DnsChanged) -> None:
        self._outdate_about([change.new.name], ())

    def on_declaration(self, event: DeclarationChanged) -> None:
        if not isinstance(event.declaration, FirstApproval):
            self._outdate_about([event.declaration.node], ())

    def outdate_all(self, _: Value) -> None:
        """For evidence that every audit uses."""
        self._outdate(self._view.requests.current())
        self._wakeup.set()

    def _forget(self, uid: str) -> None:
        self._current.pop(uid, None)
        self._published.pop(uid, None)
        self._expiries.pop(uid, None)
        self._outdated.pop(uid, None)

    def _expected_at(self, addresses: Iterable[str]) -> Iterable[str]:
        """A record with a Node's address may expect that same machine under another name."""
        records = (item for address in addresses for item in self._view.inventory.holding(address))
        return (name for item in records for name in item.hostnames)

    def _note_expiry(self, request: Request, audited_at: datetime) -> None:
        last = self._view.certificates.get((request.node or "", request.kind))
        expected = self._view.declared.expectations.get(request.node or "")
        probe = self._view.probes.of(self._view.nodes.get(request.node or ""))
        ends = [each.certificate.not_after for each in (last, probe and probe.served) if each]
        ends += [expected.expires_at] if expected else []
        if coming := [end for end in ends if end > audited_at]:
            self._expiries[request.uid] = min(coming)
        else:
            self._expiries.pop(request.uid, None)

    def _note_inventory_shape(self) -> None:
        shape = self._view.inventory.shape
        if shape != self._inventory_shape:
            self._inventory_shape = shape
            self._outdate(self._view.requests.current())

    def _outdate_about(self, nodes: Iterable[str], addresses: Iterable[str]) -> None:
        for node in nodes:
            self._outdate(self._view.requests.current_of_node(node))
        for address in addresses:
            self._outdate_uids(self._view.requests.asking_for(address))

    def _outdate(self, requests: Iterable[Request]) -> None:
        self._outdate_uids(request.uid for request in requests)

    def _outdate_uids(self, uids: Iterable[str]) -> None:
        nodes = []
        for uid in uids:
            if self._current.pop(uid, None) and (request := self._view.requests.get(uid)):
                nodes.append(request.node)
            self._outdated[uid] = None
            self._wakeup.set()
        if nodes:
            self._view.events.publish(AuditsOutdated(tuple(nodes)))
