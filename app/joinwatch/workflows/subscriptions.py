"""Who hears what. Nothing subscribes anywhere else, and handlers run in the order given here."""

from typing import TYPE_CHECKING

from joinwatch.cluster.client import Client
from joinwatch.model.value import Value
from joinwatch.store.cluster import PAUSE_TOPIC
from joinwatch.store.declaration_rows import TOPIC as DECLARATIONS_TOPIC
from joinwatch.view.cluster import ClusterView
from joinwatch.view.events import (
    ApiServerNamesChanged,
    ApiServiceChanged,
    ApproverChanged,
    ApproverDropped,
    CertificateChanged,
    CertificateDropped,
    Change,
    DeclarationChanged,
    DistributionChanged,
    DnsChanged,
    IdentityChanged,
    InventoryChanged,
    LeftOut,
    NodeChanged,
    NodeEventSeen,
    NodeForgotten,
    PolicyChanged,
    ProbeChanged,
    RequestChanged,
    SourceChanged,
)
from joinwatch.workflows.apiserver_audit.provenance import TOPIC as CALLS_TOPIC
from joinwatch.workflows.apiserver_audit.silence import TOPIC as WEBHOOK_TOPIC
from joinwatch.workflows.approvers.acknowledgements import TOPIC as ACKNOWLEDGED_TOPIC
from joinwatch.workflows.events import (
    AuditChanged,
    Audited,
    AuditsOutdated,
    BeganLeading,
    CallsSeen,
    Decided,
    IntentRecorded,
    OutsideApprovalsChanged,
    PodsWanted,
    ProblemsChanged,
    StoreChanged,
)
from joinwatch.workflows.gate.keys import TOPIC as GATE_TOPIC
from joinwatch.workflows.ingest.dns import Resolver
from joinwatch.workflows.ingest.watches import Ingest
from joinwatch.workflows.notifications.sender import TOPIC as NOTIFICATIONS_TOPIC
from joinwatch.workflows.probing.prober import Prober

if TYPE_CHECKING:
    from joinwatch.workflows.cluster import Cluster


def subscribe(cluster: "Cluster") -> None:
    _subscribe_to_view(cluster)
    _subscribe_to_workflows(cluster)
    subscribe_ingest(cluster.view, cluster.client, cluster.ingest, cluster.resolver)
    if cluster.prober:
        _subscribe_prober(cluster.view, cluster.prober)
    # From other replicas, through PostgreSQL.
    store = cluster.store
    store.notices.on(store.id, PAUSE_TOPIC, cluster.pause.on_notice)
    store.notices.on(store.id, ACKNOWLEDGED_TOPIC, cluster.acknowledgements.on_notice)
    store.notices.on(store.id, DECLARATIONS_TOPIC, cluster.declarations.on_notice)
    store.notices.on(store.id, CALLS_TOPIC, cluster.apiserver_audit.on_notice)
    store.notices.on(store.id, WEBHOOK_TOPIC, cluster.apiserver_audit.webhook.on_notice)
    store.notices.on(store.id, NOTIFICATIONS_TOPIC, cluster.notifier.on_notice)
    store.notices.on(store.id, GATE_TOPIC, cluster.gate.on_change)


def subscribe_ingest(view: ClusterView, client: Client, ingest: Ingest, resolver: Resolver) -> None:
    """All that filling a view needs. `joinwatch status` subscribes nothing else."""
    view.events.on(RequestChanged, resolver.on_request)
    view.events.on(DistributionChanged, ingest.on_distribution)
    view.events.on(IdentityChanged, ingest.on_identity)
    client.server_names.listen(view.put_api_server_names)


def _subscribe_prober(view: ClusterView, prober: Prober) -> None:
    view.events.on(NodeChanged, prober.on_node)
    view.events.on(RequestChanged, prober.on_request)
    view.events.on(CertificateChanged, prober.on_certificate)
    view.events.on(SourceChanged, prober.on_source)
    view.events.on(DistributionChanged, prober.on_other_cluster)
    view.events.on(IdentityChanged, prober.on_other_cluster)


def _subscribe_to_view(cluster: "Cluster") -> None:
    on = cluster.view.events.on
    snapshot, auditor, feed = cluster.snapshot, cluster.auditor, cluster.feed
    automation, webhook = cluster.automation, cluster.apiserver_audit.webhook
    joins, observer = cluster.timelines.tracker, cluster.timelines.observer
    on(
        RequestChanged,
        snapshot.on_object,
        cluster.final_audits.on_request,
        auditor.on_request,
        feed.on_request,
        automation.on_request,
        cluster.expectations.on_request,
        webhook.on_request,
        joins.on_request,
        cluster.acknowledgements.on_request,
        cluster.deleter.deletable.on_request,
    )
    on(
        LeftOut,
        snapshot.on_left_out,
        cluster.final_audits.on_left_out,
        auditor.on_left_out,
        automation.on_left_out,
        joins.on_left_out,
        cluster.deleter.deletable.on_request,
    )
    on(
        NodeChanged,
        snapshot.on_object,
        auditor.on_node,
        feed.on_node,
        cluster.labeller.on_node,
        webhook.on_node,
        joins.on_node,
        observer.on_node,
    )
    on(NodeEventSeen, observer.on_node_event)
    on(
        InventoryChanged,
        snapshot.on_object,
        auditor.on_inventory,
        joins.on_inventory,
        observer.on_inventory,
    )
    on(CertificateChanged, snapshot.on_certificate, auditor.on_certificate)
    on(CertificateDropped, snapshot.on_certificate_dropped, auditor.on_certificate_dropped)
    on(ApproverChanged, snapshot.on_approver)
    on(ApproverDropped, snapshot.on_approver_dropped)
    on(
        SourceChanged,
        auditor.outdate_all,
        feed.on_source,
        webhook.on_source,
        cluster.problems.on_source,
        cluster.blind_spells.on_source,
        cluster.notifier.on_change,
        cluster.gate.on_change,
    )
    on(
        PolicyChanged,
        auditor.outdate_all,
        automation.on_policy,
        joins.on_policy,
        cluster.two_people.on_policy,
    )
    on(DistributionChanged, snapshot.on_distribution, auditor.outdate_all)
    on(IdentityChanged, snapshot.on_identity, auditor.outdate_all)
    on(ApiServiceChanged, snapshot.on_api_service, auditor.outdate_all)
    on(ApiServerNamesChanged, auditor.outdate_all)
    on(DnsChanged, auditor.on_dns)
    on(ProbeChanged, auditor.on_probe)
    on(
        DeclarationChanged,
        auditor.on_declaration,
        automation.on_declaration,
        joins.on_declaration,
        cluster.problems.on_view_changed,
    )
    on(NodeForgotten, auditor.on_node_forgotten, joins.on_node_forgotten)
    # These loops sleep while they have nothing to do.
    for counted in (RequestChanged, LeftOut, SourceChanged):
        on(counted, cluster.timelines.sampler.wake)
    on(PolicyChanged, cluster.policy_file.wake, cluster.resolver.wake)
    on(DeclarationChanged, cluster.expectations.wake, cluster.two_people.wake)
    # A cause's rule may read anything in the view.
    removals: list[type[Value]] = [LeftOut, NodeForgotten, CertificateDropped, ApproverDropped]
    for kind in [*removals, *Change.__subclasses__()]:
        on(kind, cluster.problems.on_view_changed)


def _subscribe_to_workflows(cluster: "Cluster") -> None:
    on = cluster.view.events.on
    on(Audited, cluster.final_audits.on_audited, cluster.two_people.on_audited)
    on(AuditChanged, cluster.feed.on_audit_changed, cluster.automation.on_audit_changed)
    on(AuditsOutdated, cluster.problems.on_audits_outdated)
    on(IntentRecorded, cluster.final_audits.on_intent)
    on(Decided, cluster.event_poster.on_decided)
    on(CallsSeen, cluster.problems.outdate)
    on(PodsWanted, cluster.lookups.on_pods_wanted)
    on(OutsideApprovalsChanged, cluster.problems.outdate)
    on(
        BeganLeading,
        cluster.automation.on_leading,
        cluster.maintenance.on_leading,
        cluster.policy_file.wake,
        cluster.notifier.on_lead,
    )
    on(
        StoreChanged,
        cluster.audit_history.wake,
        cluster.declarations.on_notice,
        cluster.pause.on_notice,
        cluster.settler.wake,
        cluster.notifier.on_store_changed,
    )
    on(ProblemsChanged, cluster.feed.on_problems, cluster.notifier.on_change)
