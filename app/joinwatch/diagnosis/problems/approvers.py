"""Who usually approves a request, and whether that approver is to blame for a wait."""

from collections.abc import Iterable
from operator import attrgetter

from joinwatch.diagnosis.problems.context import Context, Wait, is_automated
from joinwatch.model.causes import Cause
from joinwatch.model.names import OPENSHIFT_BOOTSTRAPPER
from joinwatch.model.requests import Approver, Decision, Kind, Request
from joinwatch.model.value import rfc3339

_CONTROLLER_MANAGER = "kube-controller-manager"
# With one of these on a node, even a working approver would skip its request.
NODE_FAULTS = (
    Cause.NODE_NAME_MISMATCH,
    Cause.MACHINE_LINK_MISSING,
    Cause.MACHINE_HOSTNAME_MISSING,
    Cause.SAN_NOT_IN_INVENTORY,
)


def is_unexplained(context: Context, wait: Wait) -> bool:
    orphan = not wait.request.is_bootstrap and not context.view.nodes.get(wait.node)
    return wait.looks_honest and not orphan and not context.has(wait.node, *NODE_FAULTS)


def unexplained_kind(context: Context, wait: Wait) -> Kind | None:
    """For `Context.waits_by`."""
    return wait.request.kind if is_unexplained(context, wait) else None


def longest(waits: Iterable[Wait]) -> Wait:
    return min(waits, key=attrgetter("since", "node"))


def asks_for_other_names(context: Context, wait: Wait) -> bool:
    """Whether a serving request was filed because the Node's names or addresses changed."""
    held = context.view.certificates.get((wait.node, Kind.SERVING))
    if held is None or wait.request.kind is not Kind.SERVING:
        return False
    node = context.view.nodes.get(wait.node)
    changed = set(wait.request.content.names) != set(held.certificate.names)
    return changed and node is not None and held.node_uid == node.uid


def last_denial(context: Context, node: str, kind: Kind) -> tuple[Request, Decision] | None:
    """The node's last decided request, if another program denied it."""
    # The kubelet files again at once, so the newest request may be one that is not denied yet.
    for request in reversed(context.attempts(node, kind)):
        if decision := request.decision:
            denied = not decision.approved and is_automated(decision.program)
            return (request, decision) if denied else None
    return None


def usual_approver(context: Context, wait: Wait) -> Approver | None:
    """The last program to approve this sort of request, unless joinwatch had taken over."""
    return max(context.approvers_of(wait), key=lambda each: each.decision.at, default=None)


def is_built_in(approver: Approver) -> bool:
    return approver.program == _CONTROLLER_MANAGER or approver.decision.reason == "AutoApproved"


def last_decision(approver: Approver) -> str:
    decision = approver.decision
    return (
        f"The last approval by {approver_name(approver)} was of {approver.request_name} "
        f"({approver.node}), at {rfc3339(decision.at)}, with the reason {decision.reason}."
    )


def approver_name(approver: Approver) -> str:
    return approver.program or "an unnamed program"


def openshift_approver_handles(request: Request) -> bool:
    if request.kind is Kind.SERVING:
        return "system:nodes" in request.groups
    return request.kind is Kind.CLIENT and request.requestor == OPENSHIFT_BOOTSTRAPPER
