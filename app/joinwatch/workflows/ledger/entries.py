"""Drafts of ledger entries."""

from typing import Any

import msgspec

from joinwatch.formats.policy import describe_policy
from joinwatch.model.actors import OURSELVES
from joinwatch.model.audit import Audit, Verdict
from joinwatch.model.decisions import Order
from joinwatch.model.declarations import FirstApproval
from joinwatch.model.entry_times import times_of, with_times
from joinwatch.model.ledger import Action, Draft, Entry, Outcome, evidence_as
from joinwatch.model.nodes import Node
from joinwatch.model.policy import Policy
from joinwatch.model.requests import Request
from joinwatch.model.text import printable
from joinwatch.model.value import Value

# Ends an intent whose write got no answer, and has not shown in the cluster since.
STILL_WAITS = "The request still waits."


class _Conclusion(Value, frozen=True):
    detail: str = ""


def _evidence(**parts: Any) -> str:
    return msgspec.json.encode({key: part for key, part in parts.items() if part}).decode()


def decided_key(uid: str) -> str:
    """Whoever learns of a request's decision first records it, and the rest add nothing."""
    return f"decided:{uid}"


def attempt(
    order: Order,
    request: Request,
    outcome: Outcome,
    audit: Audit | None = None,
    intent_id: str | None = None,
    **more: Any,
) -> Draft:
    """An intent, or a refusal."""
    action = Action.APPROVE if order.approve else Action.DENY
    if order.approve and order.reason and audit and audit.verdict is Verdict.REVIEW:
        action = Action.OVERRIDE
    return Draft(
        actor=printable(order.actor.name, 300),
        action=action,
        outcome=outcome,
        csr_uid=request.uid,
        csr_name=printable(request.name, 253),
        node=request.node,
        reason=order.reason,
        evidence=_evidence(request=request, audit=audit, job_id=order.job_id, **more),
        intent_id=intent_id,
    )


def conclusion(intent: Entry, outcome: Outcome, detail: str = "") -> Draft:
    """What came of an intent. A decision repeats the evidence, so that it can be read alone."""
    decided = outcome in (Outcome.APPROVED, Outcome.DENIED)
    # The decision is sent right after its intent, however late we learn that it landed.
    repeated = with_times(intent.evidence, decided_at=times_of(intent).clock_at, clock_at=None)
    return Draft(
        actor=intent.actor,
        action=Action(intent.action),
        outcome=outcome,
        csr_uid=intent.csr_uid,
        csr_name=intent.csr_name,
        node=intent.node,
        reason=intent.reason,
        evidence=repeated if decided else _evidence(detail=detail),
        intent_id=intent.intent_id,
        once=decided_key(intent.csr_uid or "") if decided else f"concluded:{intent.intent_id}",
    )


def went_unanswered(conclusion: Entry) -> bool:
    """Whether the write behind it was never refused, so that it may have landed or may yet."""
    evidence = evidence_as(_Conclusion, conclusion.evidence)
    return conclusion.outcome == Outcome.UNKNOWN or not evidence or evidence.detail == STILL_WAITS


def intended_outcome(intent: Entry) -> Outcome:
    return Outcome.DENIED if intent.action == Action.DENY else Outcome.APPROVED


def outside_decision(request: Request, audit: Audit | None) -> Draft:
    decision = request.decision
    assert decision is not None
    return Draft(
        actor=f"program:{decision.program or 'unknown'}",
        action=Action.OUTSIDE_DECISION,
        outcome=Outcome.APPROVED if decision.approved else Outcome.DENIED,
        csr_uid=request.uid,
        csr_name=printable(request.name, 253),
        node=request.node,
        reason=": ".join(filter(None, (decision.reason, decision.message))) or None,
        evidence=_evidence(request=request, audit=audit),
        once=decided_key(request.uid),
    )


def pause(actor: str, paused: bool, reason: str | None) -> Draft:
    action = Action.PAUSE if paused else Action.RESUME
    return Draft(printable(actor, 300), action, Outcome.DONE, reason=reason)


def declared(actor: str, action: Action, node: str, reason: str | None, **evidence: Any) -> Draft:
    who = printable(actor, 300)
    return Draft(
        who, action, Outcome.DONE, node=node, reason=reason, evidence=_evidence(**evidence)
    )


def lapsed(first: FirstApproval, why: str) -> Draft:
    return Draft(
        OURSELVES,
        Action.OVERRIDE_LAPSED,
        Outcome.DONE,
        csr_uid=first.request_uid,
        csr_name=printable(first.request_name, 253),
        node=first.node or None,
        reason=why,
        evidence=_evidence(first_approval=first),
    )


def policy_change(policy: Policy, after_seq: int) -> Draft:
    return Draft(
        OURSELVES,
        Action.POLICY_CHANGE,
        Outcome.DONE,
        evidence=_evidence(digest=policy.digest, policy=describe_policy(policy)),
        once=f"policy:{after_seq}:{policy.digest}",
    )


def labelled_key(node: Node) -> str:
    return f"labelled:{node.uid}"


def labelled(actor: str, node: Node, labels: dict[str, str]) -> Draft:
    evidence = _evidence(node_uid=node.uid, labels=labels)
    once = labelled_key(node)
    return Draft(actor, Action.LABEL, Outcome.DONE, node=node.name, evidence=evidence, once=once)


def cluster_replaced(old_uid: str, new_uid: str) -> Draft:
    return Draft(
        OURSELVES,
        Action.CLUSTER_REPLACED,
        Outcome.DONE,
        reason="The kube-system Namespace has a new UID. Nothing trusted before is trusted now.",
        evidence=_evidence(old_uid=old_uid, new_uid=new_uid),
        once=f"replaced:{old_uid}:{new_uid}",
    )
