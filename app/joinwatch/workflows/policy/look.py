"""One look at a cluster, and the requests that its kubelets would file next."""

from contextlib import AsyncExitStack

from joinwatch.formats.certificates import name_defect
from joinwatch.model.errors import JoinwatchError
from joinwatch.model.names import NODE_USER_PREFIX, NODES_GROUP
from joinwatch.model.nodes import Node
from joinwatch.model.requests import CLIENT_SIGNER, SERVING_SIGNER, Content, Kind, Request
from joinwatch.model.settings import Settings
from joinwatch.model.sources import API_SERVICE, Role
from joinwatch.model.value import now
from joinwatch.view.cluster import ClusterView
from joinwatch.workflows.probing.prober import Prober
from joinwatch.workflows.status import read_once
from joinwatch.workflows.targets import open_targets


async def look(settings: Settings) -> ClusterView:
    """Refuses a view with gaps: its verdicts would tell of the gaps, and not of the policy."""
    async with AsyncExitStack() as stack:
        [target] = await open_targets(settings, stack)
        view = target.new_view()
        await read_once(view, target)
        _refuse_gaps(view)
        if target.probe_kubelets:
            await Prober(view, target.client, target.kubelet_ca, None).probe_all()
    return view


def _refuse_gaps(view: ClusterView) -> None:
    needed = (s for s in view.sources.values() if s.role is not Role.EXTRA or s.name == API_SERVICE)
    if gap := min((s for s in needed if not s.known), key=lambda s: not s.blind, default=None):
        advice = f" It takes this RBAC rule: {gap.missing_rule}" if gap.missing_rule else ""
        why = gap.error or "still loading"
        raise JoinwatchError(f"cannot see {view.name}. {gap.title}: {why}.{advice}")


def next_renewal(node: Node, kind: Kind) -> Request:
    """A kubelet asks with a new P-256 key and no lifetime, to serve the addresses on its Node."""
    serving = kind is Kind.SERVING
    identity = NODE_USER_PREFIX + node.name
    dns_names, ips = (node.dns_names, node.ips) if serving else ((), ())
    return Request(
        uid=f"next-{kind}-{node.uid}",
        name="",
        created_at=max(now(), node.created_at),
        signer=SERVING_SIGNER if serving else CLIENT_SIGNER,
        requestor=identity,
        content=Content(identity, dns_names, ips, "ECDSA", 256, name_defect(dns_names, ips)),
        node=node.name,
        groups=(NODES_GROUP, "system:authenticated"),
        usages=("digital signature", "server auth" if serving else "client auth"),
    )
