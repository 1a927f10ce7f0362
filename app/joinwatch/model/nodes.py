"""Nodes and their Events. A kubelet writes nearly all of this about itself."""

from collections.abc import Mapping
from datetime import datetime
from itertools import islice

from joinwatch.model.conditions import Condition
from joinwatch.model.text import printable
from joinwatch.model.value import Value

CLOUD_TAINT = "node.cloudprovider.kubernetes.io/uninitialized"
MAX_LABELS = 200


def label_lines(labels: Mapping[str, str]) -> str:
    first = sorted(islice(labels.items(), MAX_LABELS))
    return "\n".join(printable(f"{key}={value}", 400) for key, value in first)


class Taint(Value, frozen=True):
    key: str
    effect: str = "NoSchedule"
    value: str = ""
    # When joinwatch saw it added. None if the Node had it from the first look.
    since: datetime | None = None

    @property
    def repels(self) -> bool:
        return self.effect != "PreferNoSchedule"


class Node(Value, frozen=True):
    """Holds nothing that a heartbeat changes, so two equal values mean that nothing happened."""

    uid: str
    name: str
    created_at: datetime
    # Canonical, in the Node's own order.
    ips: tuple[str, ...] = ()
    dns_names: tuple[str, ...] = ()
    provider_id: str = ""
    machine_id: str = ""
    kubelet_version: str = ""
    roles: tuple[str, ...] = ()
    awaits_cloud_provider: bool = False
    # The Ready condition: "True", "False", "Unknown", or empty before the kubelet posts one.
    ready: str = ""
    ready_since: datetime | None = None
    ready_reason: str = ""
    ready_message: str = ""
    # joinwatch records the next fields itself. They are not in the Node object.
    first_ready_at: datetime | None = None
    # The last few times at which the machine id or the addresses changed.
    identity_changes: tuple[datetime, ...] = ()
    deleted_at: datetime | None = None
    # Addresses that it reported before those changes, and when the machine id last changed.
    former_ips: tuple[str, ...] = ()
    machine_id_changed_at: datetime | None = None
    # These are in the Node object too.
    boot_id: str = ""
    taints: tuple[Taint, ...] = ()
    # The conditions, other than Ready, that tell of a fault that can keep a node from joining.
    faults: tuple[Condition, ...] = ()
    # What on the Node shows that it is being removed on purpose.
    removal: str = ""
    # `key=value` lines. One string takes far less memory than a mapping for each of 5,000 Nodes.
    join_label_lines: str = ""
    # Where it says that its kubelet listens, as it wrote it. This need not be an IP address.
    kubelet_address: str = ""
    kubelet_port: int = 0

    @property
    def join_labels(self) -> dict[str, str]:
        """Its labels, with the values that they had as it joined, or when we first saw them."""
        pairs = (line.partition("=") for line in self.join_label_lines.splitlines())
        return {key: value for key, _, value in pairs}

    @property
    def addresses(self) -> tuple[str, ...]:
        return self.dns_names + self.ips

    @property
    def is_ready(self) -> bool:
        return self.ready == "True"

    @property
    def looks_alive(self) -> bool:
        """The node controller sets Unknown when a kubelet goes silent."""
        return self.ready in ("True", "False")


class NodeEvent(Value, frozen=True):
    uid: str
    node: str
    at: datetime
    reason: str
    message: str
    warning: bool = False
    component: str = ""
    # Kubernetes counts repeats in one Event. This is the time of the last.
    last_at: datetime | None = None

    @property
    def latest(self) -> datetime:
        return self.last_at or self.at
