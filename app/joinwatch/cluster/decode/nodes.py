"""Nodes and their Events."""

from sys import intern

from msgspec import Raw, field

from joinwatch.cluster.decode.common import Condition, Meta, Wire
from joinwatch.cluster.decode.depth import decoder
from joinwatch.model import conditions
from joinwatch.model.loose import moment, split_addresses
from joinwatch.model.nodes import CLOUD_TAINT, Node, NodeEvent, Taint, label_lines
from joinwatch.model.text import printable

_ROLE = "node-role.kubernetes.io/"
_MAX_TAINTS = 32
# Each condition's type, with the status that is a fault.
_FAULTS = {"DiskPressure": "True", "EtcdIsVoter": "False"}
_REMOVAL_TAINTS = frozenset({
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "aws-node-termination-handler/spot-itn",
    "aws-node-termination-handler/asg-lifecycle-termination",
    "aws-node-termination-handler/scheduled-maintenance",
    "cloud.google.com/impending-node-termination",
    "node.kubernetes.io/out-of-service",
})  # fmt: skip


class _Annotations(Wire, frozen=True):
    k3s_removal: str = field(default="", name="etcd.k3s.cattle.io/remove")
    rke2_removal: str = field(default="", name="etcd.rke2.cattle.io/remove")


class _NodeMeta(Meta, frozen=True):
    labels: dict[str, str] | None = None
    annotations: _Annotations | None = None
    deletion_timestamp: str | None = None


class _Taint(Wire, frozen=True):
    key: str = ""
    effect: str = ""
    value: str = ""


class _Spec(Wire, frozen=True):
    provider_id: str = field(default="", name="providerID")
    taints: tuple[_Taint, ...] = ()


class _Address(Wire, frozen=True):
    address: str = ""
    type: str = ""


class _Endpoint(Wire, frozen=True):
    port: int = field(default=0, name="Port")


class _Endpoints(Wire, frozen=True):
    kubelet_endpoint: _Endpoint = _Endpoint()


class _Info(Wire, frozen=True):
    machine_id: str = field(default="", name="machineID")
    boot_id: str = field(default="", name="bootID")
    kubelet_version: str = ""


class _Status(Wire, frozen=True):
    addresses: tuple[_Address, ...] = ()
    conditions: tuple[Condition, ...] = ()
    node_info: _Info = _Info()
    daemon_endpoints: _Endpoints = _Endpoints()


class _Node(Wire, frozen=True):
    metadata: _NodeMeta
    spec: _Spec = _Spec()
    status: _Status = _Status()


class _Involved(Wire, frozen=True):
    name: str = ""


class _Origin(Wire, frozen=True):
    component: str = ""


class _Series(Wire, frozen=True):
    last_observed_time: str | None = None


class _Event(Wire, frozen=True):
    metadata: Meta
    involved_object: _Involved = _Involved()
    source: _Origin = _Origin()
    reporting_component: str = ""
    type: str = ""
    reason: str = ""
    message: str = ""
    first_timestamp: str | None = None
    last_timestamp: str | None = None
    series: _Series | None = None


_decode_node = decoder(_Node)
_decode_event = decoder(_Event)


def decode_node(raw: Raw | bytes) -> Node:
    wire = _decode_node(raw)
    meta, status = wire.metadata, wire.status
    ready = next((c for c in status.conditions if c.type == "Ready"), Condition())
    dns_names, ips = split_addresses(entry.address for entry in status.addresses)
    return Node(
        uid=meta.uid,
        name=meta.name,
        created_at=meta.creation_timestamp,
        ips=ips,
        dns_names=dns_names,
        provider_id=printable(wire.spec.provider_id, 300),
        machine_id=printable(status.node_info.machine_id, 100),
        kubelet_version=intern(printable(status.node_info.kubelet_version, 60)),
        roles=tuple(key.removeprefix(_ROLE) for key in meta.labels or () if key.startswith(_ROLE)),
        awaits_cloud_provider=any(taint.key == CLOUD_TAINT for taint in wire.spec.taints),
        ready=intern(printable(ready.status, 20)),
        ready_since=moment(ready.last_transition_time),
        ready_reason=intern(printable(ready.reason, 100)),
        ready_message="" if ready.status == "True" else printable(ready.message, 500),
        boot_id=printable(status.node_info.boot_id, 100),
        taints=tuple(map(_taint, wire.spec.taints[:_MAX_TAINTS])),
        faults=tuple({c.type: _fault(c) for c in status.conditions if _is_fault(c)}.values()),
        removal=_removal(wire),
        join_label_lines=label_lines(meta.labels or {}),
        kubelet_address=_kubelet_address(status.addresses),
        kubelet_port=status.daemon_endpoints.kubelet_endpoint.port,
    )


def _kubelet_address(addresses: tuple[_Address, ...]) -> str:
    for wanted in ("InternalIP", "ExternalIP"):
        for entry in addresses:
            if entry.type == wanted:
                return printable(entry.address, 100)
    return ""


def _taint(wire: _Taint) -> Taint:
    key, effect = intern(printable(wire.key, 320)), intern(printable(wire.effect, 20))
    return Taint(key, effect, printable(wire.value, 63))


def _is_fault(wire: Condition) -> bool:
    return _FAULTS.get(wire.type) == wire.status


def _fault(wire: Condition) -> conditions.Condition:
    reason, message = printable(wire.reason, 100), printable(wire.message, 500)
    since = moment(wire.last_transition_time)
    return conditions.Condition(wire.type, wire.status, reason, message, since)


def _removal(wire: _Node) -> str:
    for taint in wire.spec.taints:
        if taint.key in _REMOVAL_TAINTS:
            return f"the taint {taint.key}"
    if any(c.type == "Terminating" and c.status == "True" for c in wire.status.conditions):
        return "the condition Terminating"
    notes = wire.metadata.annotations
    if notes and "true" in (notes.k3s_removal, notes.rke2_removal):
        return "an annotation that removes it from etcd"
    return "a deletion timestamp" if wire.metadata.deletion_timestamp else ""


def decode_event(raw: Raw) -> NodeEvent:
    wire = _decode_event(raw)
    return NodeEvent(
        uid=wire.metadata.uid,
        node=printable(wire.involved_object.name, 253),
        at=moment(wire.first_timestamp) or wire.metadata.creation_timestamp,
        reason=printable(wire.reason, 100),
        message=printable(wire.message, 500),
        warning=wire.type == "Warning",
        component=printable(wire.source.component or wire.reporting_component, 100),
        last_at=moment(wire.series.last_observed_time if wire.series else wire.last_timestamp),
    )
