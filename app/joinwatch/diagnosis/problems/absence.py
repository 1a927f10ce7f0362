"""Whether a Machine, host or NodeClaim has a Node, had one, or is asking for one."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.machines import BOOT_GRACES, is_elsewhere
from joinwatch.diagnosis.problems.pools import (
    FailingPool,
    Failure,
    failing_pools,
    is_late,
    pool_label,
    step_since,
)
from joinwatch.model.causes import Cause
from joinwatch.model.conditions import first_of
from joinwatch.model.inventory import Machine, NodeClaim, Provider
from joinwatch.model.names import first_label
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Kind, Request


def has_shown_up(context: Context, names: list[str], ips: Iterable[str]) -> bool:
    view = context.view
    for name in names:
        if view.nodes.holding(name) or view.requests.of_node(name):
            return True
        if (name, Kind.CLIENT) in view.certificates:
            return True
    if any(map(view.nodes.holding, ips)):
        return True
    others = {other for name in names for other, _ in context.namesakes(name)}
    others.update(map(first_label, names))
    return any(
        view.nodes.get(other) or context.has(other, Cause.NODE_NAME_MISMATCH) for other in others
    )


def former_node(context: Context, machine: Machine) -> Node | None:
    departed = context.view.nodes.departed
    if machine.node_name:
        return departed.get(machine.node_name)
    named = (departed[name] for name in machine.hostnames if name in departed)
    return next((node for node in named if node.created_at >= machine.created_at), None)


def asks_again(context: Context, name: str, gone: Node | None) -> bool:
    def is_new(request: Request) -> bool:
        if gone is None or gone.deleted_at is None or request.created_at <= gone.created_at:
            return False
        return request.created_at >= gone.deleted_at.replace(microsecond=0)

    requests = context.view.requests.of_node(name)
    return any(each.is_bootstrap and (each.waiting or is_new(each)) for each in requests)


def was_ours(context: Context, machine: Machine, gone: Node | None) -> bool:
    """A management cluster's Machines point at Nodes that were never in this cluster."""
    if machine.provider is not Provider.CLUSTER_API:
        return True
    if gone and gone.provider_id and gone.provider_id == machine.provider_id:
        return True
    health = first_of(machine.conditions, "NodeHealthy")
    deleted = gone or (health and health.reason in ("NodeDeleted", "NodeNotFound"))
    return bool(deleted) and not is_elsewhere(context, machine)


# Karpenter's own limit.
_REGISTRATION_TIMEOUT = timedelta(minutes=15)


def unregistered(context: Context, claim: NodeClaim) -> Failure | None:
    if not claim.provider_id or claim.provider_id in context.provider_ids or claim.node_name:
        return None
    if not is_late(context, claim, "Registered", BOOT_GRACES, _REGISTRATION_TIMEOUT):
        return None
    step = first_of(claim.conditions, "Registered")
    # Any other reason means that Karpenter found a Node, which has gone since.
    if step and step.reason not in ("NodeNotFound", "AwaitingReconciliation", ""):
        return None
    return Failure(claim, step_since(claim, "Registered"), step.quoted if step else "")


def replaced_for_lateness(context: Context) -> list[FailingPool]:
    view = context.view
    failures, succeeded_at = [], dict[str, datetime]()
    for machine in (*context.machines, *view.inventory.departed.values()):
        if not isinstance(machine, Machine) or is_elsewhere(context, machine):
            continue
        check = first_of(machine.conditions, "HealthCheckSucceeded")
        if node := view.nodes.get(machine.node_name):
            label = pool_label(machine)
            succeeded_at[label] = max(node.created_at, succeeded_at.get(label, node.created_at))
        elif machine.ended_at and check and check.reason == "NodeStartupTimeout":
            failures.append(Failure(machine, machine.created_at, machine.conditions[0].quoted))
    return failing_pools(context, failures, succeeded_at)
