"""All that the audit may look at besides the request."""

from datetime import datetime

from joinwatch.model.declarations import Expectation, Quarantine
from joinwatch.model.inventory import Egress, Host, Machine
from joinwatch.model.nodes import Node
from joinwatch.model.policy import Policy
from joinwatch.model.requests import NodeCertificate, Request
from joinwatch.model.served import Served
from joinwatch.model.sources import DnsAnswer, Source
from joinwatch.model.value import Value


class Holder(Value, frozen=True):
    """Someone other than the requesting node who has a requested name or address."""

    name: str
    label: str
    is_node: bool
    # A Machine with no name may be the node's own, unless the node has another.
    may_be_own: bool = False


class Evidence(Value, frozen=True):
    policy: Policy
    node: Node | None = None
    had_earlier_node: bool = False
    # The Machines and hosts that carry the node's name or point at it.
    machines: tuple[Machine, ...] = ()
    hosts: tuple[Host, ...] = ()
    egress: tuple[Egress, ...] = ()
    has_inventory: bool = False
    # The Cluster API Machines in sight may be another cluster's.
    cluster_api_ambiguous: bool = False
    holders: tuple[Holder, ...] = ()
    # The node's last certificate of the same kind as the request.
    last_certificate: NodeCertificate | None = None
    # For a waiting bootstrap request: the other requests for the same node name.
    other_bootstraps: tuple[Request, ...] = ()
    api_service_ips: tuple[str, ...] = ()
    # The DNS answer for the node's own name.
    dns: DnsAnswer | None = None
    # Sources that are not current.
    gaps: tuple[Source, ...] = ()
    # The moment that the audit is about. Without one, it is when the request was filed.
    at: datetime | None = None
    # The names and addresses in the API server's certificate, and those that we dial.
    api_server_names: frozenset[str] = frozenset()
    # BareMetalHosts lie in several namespaces, so one without a Machine may be another cluster's.
    hosts_ambiguous: bool = False
    # Looking back at a decided bootstrap request: the Node that registered after it.
    later_node: Node | None = None
    # For the second of OpenShift's usual two bootstrap requests: the first.
    first_of_pair: Request | None = None
    # On OpenShift a kubelet registers with role labels of its own choice.
    kubelets_set_roles: bool = False
    # For a bootstrap request: a live Node that is the expected machine under another name.
    running_as: str | None = None
    # So many requests name the node that `other_bootstraps` may lack some.
    flooded: bool = False
    quarantine: Quarantine | None = None
    # The name's expected join, if it is in force. The request may not match it.
    expectation: Expectation | None = None
    # What the Node's kubelet was seen to serve, if we did not see it issued.
    served: Served | None = None
    # For a bootstrap request: other requestors' that wait beside it, or were approved meanwhile.
    rivals: tuple[Request, ...] = ()
