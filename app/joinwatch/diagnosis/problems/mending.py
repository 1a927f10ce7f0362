"""Finds a node's likely Machine, and writes the patch that completes it."""

import json
from collections.abc import Sequence

from joinwatch.diagnosis.problems.scene import Scene
from joinwatch.diagnosis.problems.wording import kubectl
from joinwatch.model.inventory import Host, Machine, Provider
from joinwatch.model.names import first_label
from joinwatch.model.nodes import Node

_RESOURCE = {
    Provider.OPENSHIFT: "machines.machine.openshift.io",
    Provider.CLUSTER_API: "machines.cluster.x-k8s.io",
    Provider.KUBERMATIC: "machines.cluster.k8s.io",
}


def linked_machine(scene: Scene, node: str) -> Machine | None:
    machines, _ = scene.view.inventory.related_to(node)
    return next((each for each in machines if each.node_name == node), None)


def likely_machine(
    scene: Scene, name: str, addresses: Sequence[str], provider_id: str = ""
) -> tuple[Machine, str] | None:
    """A Machine without a Node that is probably this node's, and why we think so."""
    inventory = scene.view.inventory
    by_address: list[Machine] = []
    for address in addresses:
        for item in inventory.holding(address):
            if isinstance(item, Machine | Host):
                by_address += inventory.machines_on(item) if isinstance(item, Host) else [item]
    clues = (
        (inventory.related_to(name)[0], f"it or its host has the hostname {name}"),
        (scene.unlinked.get(provider_id, []), "it has the Node's provider id"),
        (by_address, "it or its host has the node's address"),
        (scene.unlinked.get(first_label(name), []), "it or its host is named like the node"),
    )
    for machines, why in clues:
        free = {m for m in machines if not m.retired and not scene.view.nodes.get(m.node_name)}
        if len(free) == 1:
            return free.pop(), why
    return None


def describe(scene: Scene, item: Machine | Host) -> str:
    resource = _RESOURCE[item.provider] if isinstance(item, Machine) else "baremetalhosts.metal3.io"
    return kubectl(scene, f"describe {resource}", item.name, f"--namespace={item.namespace}")


def patch(
    scene: Scene,
    machine: Machine,
    *,
    hostname: str | None = None,
    ips: Sequence[str] = (),
    node: Node | None = None,
) -> str:
    """Adds addresses without replacing any, and with `node` sets the nodeRef."""
    added = [{"type": "InternalIP", "address": ip} for ip in ips]
    if hostname:
        added += [{"type": kind, "address": hostname} for kind in ("InternalDNS", "Hostname")]
    status: dict[str, object] = {}
    if node:
        whole = {"kind": "Node", "name": node.name, "uid": node.uid}
        only_name = machine.provider is Provider.CLUSTER_API
        status["nodeRef"] = {"name": node.name} if only_name else whole
    body: object
    if added and machine.addresses:
        changes = [*(("addresses/-", entry) for entry in added), *status.items()]
        style = "json"
        body = [{"op": "add", "path": f"/status/{path}", "value": new} for path, new in changes]
    else:
        style, body = "merge", {"status": status | ({"addresses": added} if added else {})}
    return kubectl(
        scene,
        f"patch {_RESOURCE[machine.provider]}",
        machine.name,
        f"--namespace={machine.namespace}",
        "--subresource=status",
        f"--type={style}",
        "--patch",
        json.dumps(body, separators=(",", ":")),
    )
