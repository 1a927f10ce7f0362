"""Whether an order may go ahead, given the request and its audit as they are now."""

from joinwatch.model.audit import Audit, Verdict
from joinwatch.model.decisions import CONTESTED, Order
from joinwatch.model.declarations import Expectation, FirstApproval, Person
from joinwatch.model.ledger import Outcome
from joinwatch.model.policy import Policy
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
    if order.approve and audit.contested and (order.skip_superseded or not order.audit_digest):
        return Outcome.CONTESTED, CONTESTED
    return None


def why_not_expected(order: Order, matched: Expectation | None) -> Refusal | None:
    """A request can be verified without its expectation, but then nothing says to approve it."""
    if order.expectation_id in (None, matched.id if matched else None):
        return None
    return Outcome.EVIDENCE_CHANGED, "The request no longer matches its expected join."


def needs_two(order: Order, audit: Audit, policy: Policy) -> bool:
    return order.approve and audit.verdict is Verdict.REVIEW and policy.approvers > 1


def why_not_one_of_two(order: Order) -> Refusal | None:
    if Person.of(order.actor).authenticated:
        return None
    return Outcome.FORBIDDEN, (
        "The policy asks for two people to override the audit, and a shared token names nobody. "
        "That needs --auth kubernetes."
    )


def why_not_second(order: Order, first: FirstApproval) -> Refusal | None:
    if first.by.is_other_than(Person.of(order.actor)):
        return None
    return Outcome.AWAITING_SECOND, (
        f"Not approved yet. {first.by.name} has approved it, and a second person must do so too."
    )
