"""Collects the evidence for one request by indexed lookups, whatever the cluster's size."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

from msgspec.structs import replace

from joinwatch.model.declarations import Expectation
from joinwatch.model.evidence import Evidence, Holder
from joinwatch.model.inventory import Egress, Host, Machine
from joinwatch.model.names import first_label
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Request
from joinwatch.model.value import now
from joinwatch.view.cluster import ClusterView
from joinwatch.view.lineage import KUBELET_WAIT
from joinwatch.view.reader import ViewReader

_HOLDERS_NAMED = 3
_APPROVER_CLOCK_SKEW = timedelta(minutes=1)


def gather(view: ClusterView, request: Request, at: datetime | None = None) -> Evidence:
    """`at` is the present time, for callers that do not want the clock's."""
    node = view.nodes.get(request.node or "")
    if node and registered_after(view, node, request):
        # Looking back at a decided request: this Node is its result, not its rival.
        return replace(gather_with_node(view, request, None, at), later_node=node)
    return gather_with_node(view, request, node, at)


def gather_with_node(
    view: ClusterView, request: Request, node: Node | None, at: datetime | None = None
) -> Evidence:
    name = request.node or ""
    machines, hosts = view.inventory.related_to(name)
    if request.is_bootstrap:
        machines += [each for each in view.inventory.unlinked_called(name) if each not in machines]
    own = {item.uid for item in (*machines, *hosts)}
    last = view.certificates.get((name, request.kind))
    served = view.probes.as_evidence(node, last, request)
    if last and (last.request_uid == request.uid or _came_after(last.requested_at, request)):
        last = None
    joining = request.is_bootstrap and request.waiting
    others = view.requests.latest_bootstraps(name) if joining else ()
    decided_at = _past_decision_at(view, request, at or now())
    undecided = request.is_bootstrap and decided_at is None and request.deleted_at is None
    quarantine = view.declared.quarantine_of(name)
    return Evidence(
        policy=view.policy,
        node=node,
        had_earlier_node=name in view.nodes.departed,
        machines=tuple(machines),
        hosts=tuple(hosts),
        egress=tuple(view.inventory.egress_of(name)),
        has_inventory=bool(view.inventory),
        cluster_api_ambiguous=view.inventory.cluster_api_ambiguous,
        holders=tuple(
            holder
            for address in request.content.names
            for holder in islice(_holders(view, address, name, own), _HOLDERS_NAMED)
        ),
        last_certificate=last,
        other_bootstraps=tuple(other for other in others if other.uid != request.uid),
        api_service_ips=view.api_service.ips if view.api_service else (),
        dns=view.dns.get(name),
        gaps=tuple(source for source in view.sources.values() if not source.known),
        at=_moment(request, at or now()),
        api_server_names=view.api_server_names.names,
        hosts_ambiguous=view.inventory.hosts_ambiguous,
        first_of_pair=view.requests.first_of_pair(request),
        kubelets_set_roles=view.may_be_openshift,
        running_as=_running_as(view, name, [*machines, *hosts]) if joining else None,
        flooded=joining and view.requests.is_flooded(name),
        quarantine=quarantine if quarantine and _by(quarantine.since, decided_at) else None,
        expectation=_in_force(view, name, decided_at, at or now()),
        served=served,
        rivals=tuple(view.requests.rivals_of(request)) if undecided else (),
    )


def registered_after(view: ViewReader, node: Node, request: Request) -> bool:
    """Whether the Node can have come of this first request."""
    if not request.is_bootstrap or request.decision is None or node.created_at < request.created_at:
        return False
    if node.created_at >= request.decision.at:
        return True
    # The approver's clock may be ahead, unless an earlier approval explains the Node.
    return request.decision.at - node.created_at <= _APPROVER_CLOCK_SKEW and not any(
        other.decision and other.decision.approved and other.decision.at <= node.created_at
        for other in view.requests.latest_bootstraps(node.name)
        if other.decision and request.created_at - other.decision.at < KUBELET_WAIT
    )


def _running_as(view: ClusterView, name: str, records: list[Machine | Host]) -> str | None:
    """An address alone is too little: inventories keep addresses that have moved on."""
    for record in records:
        if record.retired if isinstance(record, Machine) else not record.in_service:
            continue
        for other in (each for address in record.addresses for each in view.nodes.holding(address)):
            alike = other in record.hostnames or first_label(other) == first_label(name)
            if other != name and alike and (node := view.nodes.get(other)) and node.looks_alive:
                return other
    return None


def _moment(request: Request, present: datetime) -> datetime:
    """An approver writes the time of its decision, so hold that between the filing and now."""
    moment = min(present, request.decision.at) if request.decision else present
    return max(moment, request.created_at)


def _past_decision_at(view: ClusterView, request: Request, present: datetime) -> datetime | None:
    """The time of a past decision. None while we see it wait, whatever time an approver claims."""
    held = view.requests.get(request.uid)
    if request.decision is None or (held and held.waiting):
        return None
    return _moment(request, present)


def _in_force(
    view: ClusterView, name: str, decided_at: datetime | None, present: datetime
) -> Expectation | None:
    held = view.declared.expectations.get(name)
    if held is None or not _by(held.made_at, decided_at):
        return None
    same_cluster = held.cluster_uid in (None, view.identity.uid if view.identity else None)
    return held if same_cluster and (decided_at or present) < held.expires_at else None


def _by(declared_at: datetime, decided_at: datetime | None) -> bool:
    """Kubernetes cuts its times to the whole second."""
    return decided_at is None or declared_at.replace(microsecond=0) <= decided_at


def _came_after(moment: datetime, request: Request) -> bool:
    return request.decision is not None and moment > request.created_at


def _holders(view: ClusterView, address: str, node: str, own: set[str]) -> Iterator[Holder]:
    for other in view.nodes.holding(address):
        if other != node:
            yield Holder(address, f"Node {other}", is_node=True)
    nameless = []
    for item in view.inventory.holding(address):
        if item.uid not in own and _is_someone_elses(item, address, node):
            yield Holder(address, item.label, is_node=False)
        elif isinstance(item, Machine) and not item.retired and not item.hostnames:
            nameless.append(Holder(address, item.label, is_node=False, may_be_own=True))
    for host in view.policy_hosts_by_address.get(address):
        if host != node:
            yield Holder(address, f"policy host {host}", is_node=False)
    # Last, so that they crowd out no sure holder.
    yield from nameless


def _is_someone_elses(item: Machine | Host | Egress, address: str, node: str) -> bool:
    if isinstance(item, Egress):
        return (node, address) not in item.assigned
    if isinstance(item, Machine):
        # One with no name and no Node may well be this node's, with its link broken.
        return not item.retired and bool(item.hostnames or item.node_name)
    return item.in_service and bool(item.hostnames)
