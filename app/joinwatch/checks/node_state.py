"""Does the request fit whether its Node exists?"""

from datetime import timedelta

from joinwatch.checks.expected_join import expectation_for
from joinwatch.checks.finding import Finding, not_applicable, unknown_without
from joinwatch.model.audit import Result
from joinwatch.model.evidence import Evidence
from joinwatch.model.names import first_label
from joinwatch.model.requests import Kind, Request, State
from joinwatch.model.sources import NODES
from joinwatch.model.value import rfc3339
from joinwatch.view.lineage import KUBELET_WAIT
from joinwatch.view.requests import registered_during

# A kubelet can ask for its serving certificate moments before its registration goes through.
_EARLY_REQUEST = timedelta(minutes=1)
# `objection.py` knows the finding by these words.
LOOKS_ALIVE = "already exists and looks alive"


def node_state(request: Request, evidence: Evidence) -> Finding:
    if request.kind is Kind.OTHER or request.node is None:
        return not_applicable("it names no node")
    if unknown := unknown_without(evidence, NODES):
        return unknown
    name, exists = request.node, evidence.node is not None
    saw = f"Node {name}" if exists else "no such Node"
    if later := evidence.later_node:
        saw = f"Node {name}, which registered at {rfc3339(later.created_at)}"
    if request.is_bootstrap:
        result, message = _before_joining(request, name, evidence)
    elif evidence.node and evidence.node.created_at - request.created_at > _EARLY_REQUEST:
        result = Result.UNPROVEN
        message = f"It was filed before Node {name} existed, perhaps by an earlier machine."
    elif exists:
        result, message = Result.PASS, f"Node {name} exists."
    else:
        result, message = Result.REVIEW, f"There is no Node {name}; it may have been removed."
    return Finding(
        result,
        message,
        saw=saw,
        expected="no Node of this name yet" if request.is_bootstrap else f"Node {name}",
        source="the cluster's Nodes",
    )


def _before_joining(request: Request, name: str, evidence: Evidence) -> tuple[Result, str]:
    first = evidence.first_of_pair
    if first and evidence.node and registered_during(first, request, evidence.node):
        # Harmless, but a rule must never hand out a credential for a Node that exists.
        return Result.UNPROVEN, (
            f"Node {name} has registered since this request was filed. OpenShift nodes usually "
            f"ask twice, and the first request ({first.name}) is approved."
        )
    if evidence.node and evidence.node.looks_alive:
        return Result.REVIEW, (
            f"Node {name} {LOOKS_ALIVE}. Another machine may be using its "
            "name, and would take over its identity."
        )
    if evidence.node:
        return Result.REVIEW, (
            f"Node {name} already exists and is silent. A node coming back after a power-off "
            "looks like this, and so does another machine with the same name."
        )
    if first_label(name) == "localhost":
        return Result.REVIEW, f"The machine calls itself {name}, so it has no host name yet."
    last = evidence.last_certificate
    first_uid = first.uid if first else None
    unused = last and last.bootstrap and last.node_uid is None and not evidence.later_node
    if last and unused and last.request_uid != first_uid:
        return Result.UNPROVEN, (
            f"A credential for {name} was already issued at {rfc3339(last.issued_at)} "
            f"({last.request_name}), and we saw no Node register with it."
        )
    # An expected join that names its token says which of several requestors is right.
    held = expectation_for(request, evidence)
    rivals_count = held is None or held.token_id is None
    for other in sorted(evidence.other_bootstraps, key=lambda other: other.order, reverse=True):
        if other.state is State.APPROVED and other.uid != first_uid:
            return Result.UNPROVEN, f"A credential for {name} is already approved ({other.name})."
        at_the_same_time = abs(other.created_at - request.created_at) < KUBELET_WAIT
        is_rival = other.waiting and other.requestor != request.requestor and at_the_same_time
        if is_rival and rivals_count:
            return Result.UNPROVEN, f"{other.requestor} is asking for {name} too ({other.name})."
    if evidence.flooded and rivals_count:
        return Result.UNPROVEN, f"There are too many requests for {name} to compare them all."
    later = evidence.later_node
    if later and later.created_at == request.created_at:
        return Result.PASS, f"Node {name} registered in the second in which this request was filed."
    if later:
        return Result.PASS, f"Node {name} registered afterwards, at {rfc3339(later.created_at)}."
    return Result.PASS, f"No Node is called {name} yet."
