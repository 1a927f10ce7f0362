"""All that the audit may look at besides the request."""

from joinwatch.model.inventory import Egress, Host, Machine
from joinwatch.model.nodes import Node
from joinwatch.model.policy import Policy
from joinwatch.model.requests import NodeCertificate, Request
from joinwatch.model.sources import DnsAnswer, Source
from joinwatch.model.value import Value


class Holder(Value, frozen=True):
    """Someone other than the requesting node who has a requested name or address."""

    name: str
    label: str
    is_node: bool


class Evidence(Value, frozen=True):
    policy: Policy
    node: Node | None = None
    had_earlier_node: bool = False
    # Those that carry the node's name or point at it.
    machines: tuple[Machine, ...] = ()
    hosts: tuple[Host, ...] = ()
    egress: tuple[Egress, ...] = ()
    has_inventory: bool = False
    # The Cluster API Machines in sight may be another cluster's.
    cluster_api_ambiguous: bool = False
    holders: tuple[Holder, ...] = ()
    # Of the request's own kind.
    last_certificate: NodeCertificate | None = None
    # For a bootstrap request that waits: the others for the same name.
    other_bootstraps: tuple[Request, ...] = ()
    api_service_ips: tuple[str, ...] = ()
    # For the node's own name.
    dns: DnsAnswer | None = None
    # Sources that are not current.
    gaps: tuple[Source, ...] = ()
