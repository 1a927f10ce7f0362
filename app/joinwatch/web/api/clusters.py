"""Clusters: how complete our data about each is, their automation and their certificates."""

from datetime import UTC, datetime

from aiohttp import web

from joinwatch.model.disk import DiskStatus
from joinwatch.model.dumps import DumpInfo
from joinwatch.model.history import Page
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Kind
from joinwatch.model.sources import ClusterState, Source
from joinwatch.view.renewals import spell_hiding_renewal
from joinwatch.web.api.decisions import Reason
from joinwatch.web.api.inputs import Body, Text
from joinwatch.web.api.paging import Paging, converted, page_of
from joinwatch.web.api.probe_schema import KubeletProbe, ServedCertificate, served_of
from joinwatch.web.api.routing import API, CLUSTER, Routes, Schema, copied
from joinwatch.web.context import actor_of, cluster_of, fleet_of, visible_clusters
from joinwatch.workflows.protocols import (
    AutomationStatus,
    ChainStatus,
    ClusterReader,
    ClusterWarning,
    WebhookStatus,
)

routes = Routes("Clusters")

_NEVER = datetime.max.replace(tzinfo=UTC)


class ClusterStatus(Schema, frozen=True):
    name: str
    state: ClusterState
    read_only: bool
    warnings: list[ClusterWarning]
    sources: list[Source]
    requests_left_out: int
    policy_error: str | None
    store_error: str | None
    automation: AutomationStatus
    chain: ChainStatus
    audit_webhook: WebhookStatus = WebhookStatus(enabled=False)
    dump: DumpInfo | None = None
    database: DiskStatus = DiskStatus()


class SwitchBody(Body, frozen=True):
    reason: Reason | None = None


class CertificatesQuery(Paging, frozen=True):
    node: Text | None = None


class HeldCertificate(Schema, frozen=True):
    """With `renewal_unknown`, a newer one may have been issued while joinwatch was not watching."""

    not_before: datetime
    not_after: datetime
    serial: str
    csr_uid: str
    renewal_unknown: bool = False


class NodeCertificates(Schema, frozen=True):
    """Null means that joinwatch saw none, and not that the Node has none.

    `served` and `probe` need --probe-kubelets. For `expires_at`, `served` takes the place of
    `serving`, unless it is another node's or one was issued since.
    """

    node: str
    expires_at: datetime | None
    client: HeldCertificate | None
    serving: HeldCertificate | None
    served: ServedCertificate | None = None
    probe: KubeletProbe | None = None


@routes.get(API + "/clusters")
async def list_clusters(request: web.Request, query: Paging) -> Page[ClusterStatus]:
    """List the clusters that you may view, by name."""
    page = page_of(visible_clusters(request), query, lambda cluster: cluster.name, str)
    return await converted(page, lambda cluster: _status(request, cluster))


@routes.get(CLUSTER)
async def get_cluster(request: web.Request) -> ClusterStatus:
    """Get one cluster.

    `warnings` says in sentences what makes the picture less than whole. If `state` is `dump`,
    `dump` says when it was taken, and every answer about the cluster is as of then.
    """
    return _status(request, cluster_of(request))


def _status(request: web.Request, cluster: ClusterReader) -> ClusterStatus:
    fleet = fleet_of(request)
    return ClusterStatus(
        name=cluster.name,
        state=cluster.view.state,
        read_only=fleet.settings.read_only,
        warnings=fleet.warnings_for(cluster.name),
        sources=list(cluster.view.sources.values()),
        requests_left_out=cluster.view.requests.left_out,
        policy_error=cluster.policy_file.error,
        store_error=cluster.recorder.status.error,
        automation=cluster.automation.status(),
        chain=cluster.audit_history.chain,
        audit_webhook=cluster.apiserver_audit.status,
        dump=cluster.view.dump,
        database=fleet.disk.status,
    )


@routes.get(CLUSTER + "/automation")
async def get_automation(request: web.Request) -> AutomationStatus:
    """Get the state of automation."""
    return cluster_of(request).automation.status()


@routes.post(CLUSTER + "/automation/pause")
async def pause_automation(request: web.Request, body: SwitchBody) -> AutomationStatus:
    """Pause automation on every replica.

    It needs the right to approve for either kubelet signer, and lasts across restarts.
    """
    return await _switch(request, body, paused=True)


@routes.post(CLUSTER + "/automation/resume")
async def resume_automation(request: web.Request, body: SwitchBody) -> AutomationStatus:
    """Resume automation.

    It needs the right to approve for both kubelet signers.
    """
    return await _switch(request, body, paused=False)


async def _switch(request: web.Request, body: SwitchBody, *, paused: bool) -> AutomationStatus:
    cluster = cluster_of(request)
    await cluster.pause.set(await actor_of(request, cluster, pausing=paused), paused, body.reason)
    return cluster.automation.status()


@routes.get(CLUSTER + "/certificates")
async def list_certificates(
    request: web.Request, query: CertificatesQuery
) -> Page[NodeCertificates]:
    """List each Node's last issued and served certificates, soonest expiry first."""
    view = cluster_of(request).view

    def held(node: Node, kind: Kind) -> HeldCertificate | None:
        found = view.certificates.get((node.name, kind))
        if found is None or found.node_uid != node.uid:
            return None
        unknown = spell_hiding_renewal(view, found) is not None
        return copied(
            HeldCertificate, found.certificate, csr_uid=found.request_uid, renewal_unknown=unknown
        )

    def row(node: Node) -> NodeCertificates:
        client, serving = held(node, Kind.CLIENT), held(node, Kind.SERVING)
        probe = view.probes.of(node)
        in_use = view.probes.in_use(node, view.certificates.get((node.name, Kind.SERVING)))
        current = client, in_use.certificate if in_use else serving
        expires_at = min((each.not_after for each in current if each), default=None)
        attempt = copied(KubeletProbe, probe) if probe else None
        return NodeCertificates(node.name, expires_at, client, serving, served_of(probe), attempt)

    nodes = [node for node in view.nodes if query.node in (None, node.name)]
    rows = (await converted(Page(nodes, None), row)).items
    return page_of(rows, query, lambda r: (r.expires_at or _NEVER, r.node), tuple[datetime, str])
