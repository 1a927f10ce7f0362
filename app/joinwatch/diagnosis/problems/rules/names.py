"""Nodes with two names, names with two nodes, and requestors who are not who they name."""

import shlex
from datetime import timedelta

from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.rule import WITH_MACHINES, rule
from joinwatch.diagnosis.problems.scene import Scene, Wait, alike
from joinwatch.diagnosis.problems.wording import (
    Step,
    about_wait,
    advised,
    joinwatch,
    kubectl,
    listed,
    problem,
)
from joinwatch.model.causes import Cause
from joinwatch.model.names import NODE_USER_PREFIX, first_label
from joinwatch.model.nodes import Node
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind, NodeCertificate
from joinwatch.model.sources import NODES
from joinwatch.model.value import rfc3339

_MISMATCH = Cause.NODE_NAME_MISMATCH
_FLIP_WINDOW = timedelta(hours=1)
# A credential that nobody has used by then belongs to a machine that was given up.
_UNUSED_FOR = timedelta(days=1)


def rename(scene: Scene, credential: str, other: str | None) -> Step:
    name = shlex.quote(credential)
    again = f", or join again with a credential for {other}" if other else ""
    return (
        f"Start the kubelet with --hostname-override={name} (on kubeadm, join with "
        f"--node-name={name}){again}. On the node, this shows its names:",
        advised(scene, _MISMATCH)[1],
    )


@rule(_MISMATCH, subjects.certificates)
def credential_without_node(scene: Scene, held: NodeCertificate) -> Problem | None:
    view, name = scene.view, held.node
    if not held.bootstrap or held.node_uid or view.nodes.get(name):
        return None
    gone = view.nodes.departed.get(name)
    if gone and gone.deleted_at and gone.deleted_at >= held.issued_at:
        return None
    if not scene.overdue(held.issued_at) or scene.passed(held.issued_at + _UNUSED_FOR):
        return None
    others = scene.namesakes(name)
    if any(_joined_instead(scene, other, held) for other, _ in others):
        return None
    if scene.has(name, Cause.NODE_LABELS_REJECTED):
        return None
    other = others[0][0] if others else None
    guess = (
        f"The machine also goes by {other}, and its kubelet may only register as {name}."
        if other
        else "Most often the kubelet registers under another name, such as one with a domain."
    )
    return problem(
        _MISMATCH,
        name,
        held.issued_at,
        f"A credential was issued for {name}, and no Node of that name followed. {guess}",
        (
            f"{held.request_name} was issued at {rfc3339(held.issued_at)}.",
            *(f"{spelling} is the name on {where}." for spelling, where in others[:3]),
            "" if other else "The audit webhook or the kubelet's log would show the other name.",
        ),
        rename(scene, name, other),
    )


def _joined_instead(scene: Scene, other: str, held: NodeCertificate) -> bool:
    node = scene.view.nodes.get(other)
    if node is None:
        return False
    has_its_own = (other, Kind.CLIENT) in scene.view.certificates
    return has_its_own or (node.is_ready and node.created_at > held.issued_at)


@rule(_MISMATCH, subjects.waits, WITH_MACHINES)
def request_under_another_name(scene: Scene, wait: Wait) -> Problem | None:
    view, name = scene.view, wait.node
    signed_in = wait.request.requestor.removeprefix(NODE_USER_PREFIX)
    if wait.request.from_a_node and alike(signed_in, name):
        summary = f"The kubelet's credential is for {signed_in}, and it asks as {name}."
        return about_wait(_MISMATCH, wait, summary, rename(scene, signed_in, name))
    if first_label(name).lower() == "localhost":
        summary = f"A machine asks to join as {name}: it started its kubelet with no hostname."
        fix = "Give it its hostname by DHCP, reverse DNS or hostnamectl, and restart the kubelet."
        return about_wait(_MISMATCH, wait, summary, (fix, advised(scene, _MISMATCH)[1]))
    machines, hosts = view.inventory.related_to(name)
    if name in view.policy.hosts or any(name in item.hostnames for item in (*machines, *hosts)):
        return None
    registered = view.nodes.get(name) is not None
    for other, where in scene.namesakes(name):
        # Two Nodes may share a first label, and an Event outlives a mended name.
        if where != "a Node Event" and not (registered and view.nodes.get(other)):
            summary = f"The kubelet asks as {name}, and {where} has the name {other}."
            step = (
                f"Make the names equal: give the kubelet the hostname {other} and let it join "
                f"again, or correct {where}. On the node, this shows its names:",
                advised(scene, _MISMATCH)[1],
            )
            return about_wait(_MISMATCH, wait, summary, step)
    return None


@rule(_MISMATCH, subjects.nodes, (NODES,))
def node_called_localhost(scene: Scene, node: Node) -> Problem | None:
    if not node.name.startswith("localhost") or first_label(node.name) != "localhost":
        return None
    fix = "Give the machine its hostname, delete this Node, and let it join again."
    return problem(
        _MISMATCH,
        node.name,
        node.created_at,
        f"A machine registered as {node.name}. Any other without a hostname will take its place.",
        (f"Its addresses: {listed(node.addresses)}.",),
        (fix, kubectl(scene, "describe node", node.name)),
    )


@rule(Cause.REQUESTER_IDENTITY_WRONG, subjects.waits)
def requestor_is_another(scene: Scene, wait: Wait) -> Problem | None:
    request, named = wait.request, wait.request.content.common_name
    if request.is_bootstrap or request.requestor == named or request.content.defect:
        return None
    return about_wait(
        Cause.REQUESTER_IDENTITY_WRONG,
        wait,
        f"{request.name} asks in the name of {named}, and was filed by {request.requestor}.",
        advised(scene, Cause.REQUESTER_IDENTITY_WRONG),
        subject=request.kind,
    )


@rule(Cause.DUPLICATE_NODE_NAME, subjects.first_waits)
def bootstrap_for_a_live_node(scene: Scene, wait: Wait) -> Problem | None:
    node = scene.view.nodes.get(wait.node)
    if node is None or not node.looks_alive:
        return None
    address = scene.filed_from(wait.request.uid)
    return about_wait(
        Cause.DUPLICATE_NODE_NAME,
        wait,
        f"A machine asks to join as {node.name}, and a Node of that name is alive.",
        (advised(scene, Cause.DUPLICATE_NODE_NAME)[0], joinwatch(scene, "show", wait.request)),
        f"The Node has {listed(node.ips)}.",
        f"The request came from {address}." if address else "",
    )


@rule(Cause.DUPLICATE_NODE_NAME, subjects.nodes, (NODES,))
def identity_flips(scene: Scene, node: Node) -> Problem | None:
    # One change is a reinstall or a new lease.
    changes = node.identity_changes
    if len(changes) < 2 or scene.passed(changes[-2] + _FLIP_WINDOW):
        return None
    return problem(
        Cause.DUPLICATE_NODE_NAME,
        node.name,
        changes[-2],
        f"The machine id or the addresses of {node.name} keep changing: "
        "two machines seem to report under this name.",
        (
            f"They changed at {listed([rfc3339(moment) for moment in changes[-5:]])}.",
            f"Now it has {listed(node.ips)} and the machine id {node.machine_id or 'none'}.",
        ),
        (
            "Find both machines, give one another name, and let it join again.",
            kubectl(scene, "get node", node.name, "--output=wide", "--watch"),
        ),
    )
