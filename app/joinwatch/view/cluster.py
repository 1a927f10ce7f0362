"""One cluster as we know it now. Every change goes through here, and is published."""

import warnings
from collections.abc import Callable
from datetime import datetime
from weakref import WeakValueDictionary

from msgspec.structs import replace

from joinwatch.model.bus import Bus
from joinwatch.model.dumps import DumpInfo
from joinwatch.model.history import BlindSpell
from joinwatch.model.inventory import Item, Machine, Provider
from joinwatch.model.nodes import Node, NodeEvent
from joinwatch.model.pods import NodePods
from joinwatch.model.policy import Policy
from joinwatch.model.requests import Approver, Kind, NodeCertificate, Request
from joinwatch.model.served import Probe
from joinwatch.model.sources import (
    NODES,
    ApiServerNames,
    ApiService,
    ClusterIdentity,
    ClusterState,
    ControllerLease,
    ControllerPod,
    Distribution,
    DnsAnswer,
    Role,
    ServerVersion,
    Source,
    SourceState,
)
from joinwatch.model.value import Value, now
from joinwatch.view import certificates
from joinwatch.view.declarations import Declared
from joinwatch.view.events import (
    ApiServerNamesChanged,
    ApiServiceChanged,
    ApproverChanged,
    ApproverDropped,
    CertificateChanged,
    CertificateDropped,
    Change,
    ClaimEventSeen,
    DistributionChanged,
    DnsChanged,
    IdentityChanged,
    InventoryChanged,
    LeftOut,
    NodeChanged,
    NodeEventSeen,
    NodeForgotten,
    PodsChanged,
    PolicyChanged,
    ProbeChanged,
    RequestChanged,
    ServerVersionChanged,
    SourceChanged,
)
from joinwatch.view.index import Index
from joinwatch.view.inventory import Inventory
from joinwatch.view.nodes import Nodes, with_memory
from joinwatch.view.requests import Requests
from joinwatch.view.served import Probes

_MAX_APPROVERS = 100
_OPENSHIFT_INVENTORY = "openshift-machine-api"
_IN_A_DUMP = {SourceState.LIVE: SourceState.IN_DUMP, SourceState.STALE: SourceState.MISSING}


class ClusterView:
    def __init__(
        self, name: str, policy: Policy | None = None, dump: DumpInfo | None = None
    ) -> None:
        self.name = name
        self.dump = dump
        self.policy = policy or Policy()
        self.policy_hosts_by_address = _hosts_by_address(self.policy)
        self.nodes = Nodes()
        self.requests = Requests()
        self.inventory = Inventory(self.nodes.get)
        self.certificates: dict[tuple[str, Kind], NodeCertificate] = {}
        self.probes = Probes()
        self.approvers: dict[str, Approver] = {}
        self.sources: dict[str, Source] = {}
        # The sources that have been current at some time since this process started.
        self.once_known: set[str] = set()
        self.identity: ClusterIdentity | None = None
        self.api_service: ApiService | None = None
        self.api_server_names = ApiServerNames()
        self.controller_lease: ControllerLease | None = None
        self.controller_pods: dict[str, ControllerPod] = {}
        # By node name. Only the nodes that a diagnosis asked about are here.
        self.pods: dict[str, NodePods] = {}
        self.server_version: ServerVersion | None = None
        self.dns: dict[str, DnsAnswer] = {}
        self.is_openshift = False
        # While discovery has never answered, `is_openshift` is no answer either.
        self.awaits_discovery = False
        # The latest, oldest first.
        self.blind_spells: list[BlindSpell] = []
        self.events = Bus()
        self.declared = Declared(self.events)
        self._was_live = False

    def listen(self, listener: Callable[[Value | None, Value], None]) -> None:
        """Deprecated: subscribe to `events`. The listener gets the old and the new value."""
        warnings.warn("ClusterView.listen is now events.on", DeprecationWarning, stacklevel=2)
        for kind in Change.__subclasses__():
            self.events.on(kind, lambda change: listener(change.old, change.new))
        self.events.on(LeftOut, lambda event: listener(None, event))

    @property
    def state(self) -> ClusterState:
        core = [source for source in self.sources.values() if source.role is Role.CORE]
        if any(source.blind for source in core):
            return ClusterState.STALE
        # An API that turns up later loads in the background; its checks are unknown meanwhile.
        awaited = core if self._was_live else self.sources.values()
        if not core or any(source.state is SourceState.SYNCING for source in awaited):
            return ClusterState.SYNCING
        return ClusterState.DUMP if self.dump else ClusterState.LIVE

    @property
    def may_be_openshift(self) -> bool:
        """For whatever is stricter on OpenShift, such as which remembered inventory counts."""
        return self.is_openshift or self.awaits_discovery

    def is_live(self, source: str) -> bool:
        """Whether all its objects are in the view, from a watch or from a dump."""
        held = self.sources.get(source)
        return held is not None and held.state in (SourceState.LIVE, SourceState.IN_DUMP)

    def put_source(self, source: Source) -> None:
        if self.dump:
            source = replace(source, state=_IN_A_DUMP.get(source.state, source.state))
        old = self.sources.get(source.name)
        if source == old:
            return
        self.sources[source.name] = source
        if source.known:
            self.once_known.add(source.name)
        self._was_live = self._was_live or self.state is ClusterState.LIVE
        if source.name == NODES:
            for held in list(self.certificates.values()):
                self._put_certificate(held)
        self.events.publish(SourceChanged(old, source))

    def put_policy(self, policy: Policy) -> None:
        old, self.policy = self.policy, policy
        self.policy_hosts_by_address = _hosts_by_address(policy)
        self.events.publish(PolicyChanged(old, policy))

    def put_distribution(self, distribution: Distribution) -> None:
        old = None if self.awaits_discovery else Distribution(self.is_openshift)
        self.is_openshift, self.awaits_discovery = distribution.openshift, False
        if distribution != old:
            for item in [item for item in self.inventory if self._is_another_clusters(item)]:
                self.put_item(item)
            self.events.publish(DistributionChanged(old, distribution))

    def put_api_server_names(self, names: ApiServerNames) -> None:
        old, self.api_server_names = self.api_server_names, names
        if names != old:
            self.events.publish(ApiServerNamesChanged(old, names))

    def put_api_service(self, service: ApiService) -> None:
        old, self.api_service = self.api_service, service
        if service != old:
            self.events.publish(ApiServiceChanged(old, service))

    def put_dns(self, answer: DnsAnswer) -> None:
        old, self.dns[answer.name] = self.dns.get(answer.name), answer
        if answer != old:
            self.events.publish(DnsChanged(old, answer))

    def put_event(self, event: NodeEvent) -> None:
        self.nodes.recent_events.append(event)
        self.events.publish(NodeEventSeen(None, event))

    def put_claim_event(self, event: NodeEvent) -> None:
        self.inventory.put_claim_event(event)
        self.events.publish(ClaimEventSeen(None, event))

    def put_pods(self, pods: NodePods) -> None:
        old, self.pods[pods.node] = self.pods.get(pods.node), pods
        if pods != old:
            self.events.publish(PodsChanged(old, pods))

    def forget_pods(self, node: str) -> None:
        self.pods.pop(node, None)

    def put_probe(self, probe: Probe) -> None:
        node = self.nodes.get(probe.node)
        if node and node.uid == probe.node_uid:
            old = self.probes.put(probe)
            if old is None or probe.is_news_after(old):
                self.events.publish(ProbeChanged(old, probe))

    def put_server_version(self, version: ServerVersion) -> None:
        old, self.server_version = self.server_version, version
        if version != old:
            self.events.publish(ServerVersionChanged(old, version))

    def put_item(self, item: Item) -> None:
        old = self.inventory.get(item.uid)
        if item.deleted_at is None and self._is_another_clusters(item):
            item = replace(item, deleted_at=now())
        if item != old and (old or item.deleted_at is None):
            self.inventory.put(item)
            self.events.publish(InventoryChanged(old, item))

    def _is_another_clusters(self, item: Item) -> bool:
        """An OpenShift hub keeps the hosts and Machines of other clusters in other namespaces."""
        if not self.is_openshift or item.namespace in ("", _OPENSHIFT_INVENTORY):
            return False
        of_cluster_api = isinstance(item, Machine) and item.provider is Provider.CLUSTER_API
        return not (of_cluster_api and self.inventory.cluster_api_named)

    def put_node(self, node: Node, at: datetime) -> None:
        old = self.nodes.get(node.name)
        if old and old.uid != node.uid:
            if node.deleted_at is not None:
                return
            self.put_node(replace(old, deleted_at=min(at, node.created_at)), at)
            old = None
        node = with_memory(old, node, at)
        if node == old:
            return
        if forgotten := self.nodes.put(node):
            self.events.publish(NodeForgotten(forgotten))
        if node.deleted_at:
            self.probes.forget(node.name)
        self.inventory.note_node(node.name, (node.deleted_at is None) - (old is not None))
        self.events.publish(NodeChanged(old, node))
        for kind in (Kind.CLIENT, Kind.SERVING):
            held = self.certificates.get((node.name, kind))
            if held and node.deleted_at and held.node_uid == node.uid:
                self.drop_certificate(held)
            elif held:
                self._put_certificate(held)

    def forget_departed(self, name: str, uid: str) -> None:
        """For a Node that retention has removed, so that memory holds what a restart would."""
        if (gone := self.nodes.departed.get(name)) and gone.uid == uid:
            del self.nodes.departed[name]
            self.events.publish(NodeForgotten(name))

    def remembered(self, request: Request) -> Request:
        """A request as just read, with what we know of it and its object does not say."""
        if old := self.requests.get(request.uid):
            return replace(
                request,
                position=old.position,
                superseded=old.superseded,
                blocked_on_arrival=old.blocked_on_arrival,
                unexpected_token=old.unexpected_token,
                final_verdict=request.final_verdict or old.final_verdict,
                final_headline=request.final_headline or old.final_headline,
                final_timing=request.final_timing or old.final_timing,
                final_audit_at=request.final_audit_at or old.final_audit_at,
                final_objection=(request if request.final_verdict else old).final_objection,
            )
        return replace(request, superseded=True) if self.requests.is_overtaken(request) else request

    def put_request(self, request: Request) -> None:
        old = self.requests.get(request.uid)
        request = self.remembered(request)
        self.probes.note_request(request)
        if request == old:
            return
        if old is None and len(self.requests) >= self.requests.limit and not self._room(request):
            return
        self._supersede_head(request)
        self.requests.put(request)
        self.events.publish(RequestChanged(old, request))
        self._note_approver(request)
        issued = None if old and old.issued else certificates.issued_for(request)
        if issued and certificates.replaces(issued, self.certificates.get(_key(issued))):
            self._put_certificate(issued)
        elif old and old.final_verdict != request.final_verdict:
            self._note_late_verdict(request)

    def _note_late_verdict(self, request: Request) -> None:
        """The ledger can tell us of an override after we have seen its certificate."""
        issued = certificates.issued_for(request)
        held = self.certificates.get(_key(issued)) if issued and issued.against_audit else None
        if held and held.request_uid == request.uid:
            self._put_certificate(replace(held, against_audit=True))

    def restore_request(self, request: Request) -> None:
        """Take one back from the store, which already knows of its certificate."""
        request = self.remembered(request)
        self._supersede_head(request)
        self.requests.put(request)

    def _supersede_head(self, request: Request) -> None:
        for head in () if request.superseded else self.requests.overtaken_by(request):
            # The flag stays when the newer request is deleted: the kubelet dropped that key.
            overtaken = replace(head, superseded=True)
            self.requests.put(overtaken)
            self.events.publish(RequestChanged(head, overtaken))

    def drop_certificate(self, held: NodeCertificate) -> None:
        del self.certificates[_key(held)]
        self.events.publish(CertificateDropped(held))

    def put_identity(self, identity: ClusterIdentity) -> None:
        old, self.identity = self.identity, identity
        if old and old != identity:
            for held in list(self.certificates.values()):
                self.drop_certificate(held)
            while self.approvers:
                self.events.publish(ApproverDropped(self.approvers.popitem()[1]))
        if old != identity:
            self.events.publish(IdentityChanged(old, identity))

    def _room(self, request: Request) -> bool:
        if request.deleted_at is not None:
            return False
        self.requests.left_out += 1
        if request.superseded and request.waiting:
            return False
        leaving = self.requests.first_to_go()
        self.requests.remove(leaving.uid)
        self.events.publish(LeftOut(leaving))
        return True

    def _put_certificate(self, held: NodeCertificate) -> None:
        # Nodes remembered from before a gap may be gone, so wait for a current list.
        if self.is_live(NODES):
            held = certificates.bound(held, self.nodes.get(held.node))
        old, self.certificates[_key(held)] = self.certificates.get(_key(held)), held
        if held != old:
            self.events.publish(CertificateChanged(old, held))

    def _note_approver(self, request: Request) -> None:
        decision = request.decision
        if decision is None or not decision.approved or request.kind is Kind.OTHER:
            return
        new = Approver(
            request.kind,
            decision.program,
            request.is_bootstrap,
            decision,
            request.name,
            request.node,
        )
        old = self.approvers.get(new.key)
        if old.decision.at < decision.at if old else len(self.approvers) < _MAX_APPROVERS:
            self.approvers[new.key] = new
            self.events.publish(ApproverChanged(old, new))


def _key(held: NodeCertificate) -> tuple[str, Kind]:
    return held.node, held.kind


class _HostIndex(Index[str]):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        # While this lives, no other policy can have its id.
        self._policy = policy
        for host in policy.hosts.values():
            self.add((host.name, *host.addresses), host.name)


# By the policy's id, so that clusters which share a policy share its index.
_host_indexes: WeakValueDictionary[int, _HostIndex] = WeakValueDictionary()


def _hosts_by_address(policy: Policy) -> Index[str]:
    return _host_indexes.get(id(policy)) or _host_indexes.setdefault(id(policy), _HostIndex(policy))
