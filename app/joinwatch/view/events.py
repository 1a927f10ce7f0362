"""What the view publishes when it changes. workflows/subscriptions.py shows who hears what."""

from typing import Generic, TypeVar

from joinwatch.model.declarations import Declaration
from joinwatch.model.inventory import Item
from joinwatch.model.nodes import Node, NodeEvent
from joinwatch.model.pods import NodePods
from joinwatch.model.policy import Policy
from joinwatch.model.requests import Approver, NodeCertificate, Request
from joinwatch.model.served import Probe
from joinwatch.model.sources import (
    ApiServerNames,
    ApiService,
    ClusterIdentity,
    Distribution,
    DnsAnswer,
    ServerVersion,
    Source,
)
from joinwatch.model.value import Value

T = TypeVar("T", bound=Value)


class Change(Value, Generic[T], frozen=True):
    """`old` is None for something new. A deleted object is `new`, with its `deleted_at` set."""

    old: T | None
    new: T


class RequestChanged(Change[Request], frozen=True):
    """A request was filed, decided, signed, superseded or deleted."""


class NodeChanged(Change[Node], frozen=True):
    """A Node registered, changed or was deleted. A heartbeat is no change."""


class NodeEventSeen(Change[NodeEvent], frozen=True):
    """A Kubernetes Event about a Node arrived."""


class ClaimEventSeen(Change[NodeEvent], frozen=True):
    """A Warning about a NodeClaim arrived. Its `node` is the claim's name."""


class PodsChanged(Change[NodePods], frozen=True):
    """The pods of a stuck node were read, and differ from the last time."""


class ServerVersionChanged(Change[ServerVersion], frozen=True):
    """The API server told another version."""


class InventoryChanged(Change[Item], frozen=True):
    """A Machine, host or other inventory object came, changed or went."""


class CertificateChanged(Change[NodeCertificate], frozen=True):
    """A node has a newer certificate, or its certificate was tied to its Node."""


class ProbeChanged(Change[Probe], frozen=True):
    """A kubelet answered a handshake differently, or still serves a certificate that is late."""


class ApproverChanged(Change[Approver], frozen=True):
    """A program approved a request."""


class SourceChanged(Change[Source], frozen=True):
    """A watch started, failed or recovered."""


class PolicyChanged(Change[Policy], frozen=True):
    """Another policy is in force."""


class DistributionChanged(Change[Distribution], frozen=True):
    """We learnt whether the cluster is OpenShift."""


class IdentityChanged(Change[ClusterIdentity], frozen=True):
    """We learnt which cluster this is. With an `old`, it has been replaced."""


class ApiServiceChanged(Change[ApiService], frozen=True):
    """The addresses of the `kubernetes` Service changed."""


class ApiServerNamesChanged(Change[ApiServerNames], frozen=True):
    """The API server showed other names or addresses."""


class DnsChanged(Change[DnsAnswer], frozen=True):
    """A node's name resolves differently."""


class DeclarationChanged(Value, frozen=True):
    """A declaration was made, changed or removed. The view says which."""

    declaration: Declaration


class LeftOut(Value, frozen=True):
    """A request that still exists was dropped from memory to make room."""

    request: Request


class NodeForgotten(Value, frozen=True):
    """A deleted Node is no longer held in memory."""

    name: str


class CertificateDropped(Value, frozen=True):
    """It no longer counts, because its Node or its cluster is gone."""

    held: NodeCertificate


class ApproverDropped(Value, frozen=True):
    """It belonged to a cluster that has been replaced."""

    approver: Approver
