"""Whether an order may go ahead, given the request and its audit as they are now."""

from joinwatch.model.audit import Audit, Verdict
from joinwatch.model.decisions import Order
from joinwatch.model.ledger import Outcome
from joinwatch.model.requests import Kind, Request

Refusal = tuple[Outcome, str]


def why_not_waiting(uid: str, found: Request | None) -> Refusal | None:
    """`found` is whatever has the request's name now."""
    if found is None or found.deleted_at is not None:
        return Outcome.DELETED, "The request has been deleted."
    if found.uid != uid:
        return Outcome.REPLACED, "The request was deleted, and another was filed under its name."
    if not found.waiting:
        return Outcome.ALREADY_DECIDED, f"The request is already {found.state}."
    return None


def why_not(order: Order, request: Request, audit: Audit) -> Refusal | None:
    if request.kind is Kind.OTHER or (order.approve and audit.verdict is Verdict.BLOCKED):
        return Outcome.BLOCKED, audit.headline
    if order.audit_digest is not None and order.audit_digest != audit.digest:
        message = f"The evidence has changed. The verdict is now {audit.verdict}: {audit.headline}"
        return Outcome.EVIDENCE_CHANGED, message
    if order.by_rule and not (order.approve and audit.verdict is Verdict.VERIFIED):
        return Outcome.EVIDENCE_CHANGED, f"A rule approves only what is verified. {audit.headline}"
    if order.approve and order.skip_superseded and request.superseded:
        return Outcome.SUPERSEDED, "The node has asked again since, so this one was skipped."
    if order.approve and audit.verdict is Verdict.REVIEW and not order.reason:
        return Outcome.REASON_NEEDED, f"Approving needs a written reason. {audit.headline}"
    return None
