"""Asking for a decision, and its answer."""

import re

from joinwatch.model.actors import Actor
from joinwatch.model.audit import Verdict
from joinwatch.model.ledger import Outcome
from joinwatch.model.requests import Decision, Request
from joinwatch.model.text import printable
from joinwatch.model.value import Value

MAX_REASON = 1000
MAX_BULK = 5000
# The `reason` of the condition that we write: True for an approval, False for a denial.
OUR_REASONS = {True: "JoinwatchApproved", False: "JoinwatchDenied"}
SUPERSEDED_REASON = "Superseded by a newer request from the same node."
CONTESTED = (
    "Another requestor asks to join under this name too. Read both requests, and approve the right "
    "one by itself, with the digest of its audit."
)

_INTENT = re.compile(r"joinwatch intent ([0-9a-f]{32}): ")


class Order(Value, frozen=True):
    uid: str
    approve: bool
    actor: Actor
    reason: str | None = None
    # The digest of the audit that the actor saw. If the evidence has changed, nothing is decided.
    audit_digest: str | None = None
    # Set for one of many approvals. It also skips a request that has a rival.
    skip_superseded: bool = False
    by_rule: bool = False
    # With `by_rule`: the expected join that stands in for a rule. The request must still match it.
    expectation_id: str | None = None
    # The bulk job that it is part of. Its ledger entries name the job.
    job_id: str | None = None


class Answer(Value, frozen=True, omit_defaults=False):
    uid: str
    outcome: Outcome
    message: str
    name: str | None = None
    node: str | None = None
    verdict: Verdict | None = None
    # With the outcome `unavailable`: it was sent, and whether it was applied is not known yet.
    in_doubt: bool = False
    # With `in_doubt`: the ledger entry that settles it will have this `intent_id`.
    intent_id: str | None = None
    # False if a bulk decision ended before this request was sent.
    tried: bool = True

    @property
    def done(self) -> bool:
        return self.outcome in (Outcome.APPROVED, Outcome.DENIED, Outcome.DONE)


def answer_about(request: Request, outcome: Outcome, message: str) -> Answer:
    return Answer(request.uid, outcome, message, request.name, request.node)


def doubt_about(request: Request, intent_id: str | None, message: str) -> Answer:
    names = request.name, request.node
    return Answer(
        request.uid, Outcome.UNAVAILABLE, message, *names, in_doubt=True, intent_id=intent_id
    )


def untried(uid: str, request: Request | None, why: str) -> Answer:
    name, node = (request.name, request.node) if request else (None, None)
    return Answer(uid, Outcome.UNAVAILABLE, why, name, node, tried=False)


def written_reason(reason: str | None) -> str | None:
    """The reason as one line, or None if it contains no word."""
    text = " ".join((reason or "").split())
    return printable(text, 2 * MAX_REASON) if any(char.isalnum() for char in text) else None


def condition_message(order: Order, intent_id: str, verdict: Verdict) -> str:
    """The intent's id comes first, so that no user name or reason can imitate it."""
    verb = "Approved" if order.approve else "Denied"
    because = f" Reason: {order.reason}" if order.reason else ""
    who = printable(order.actor.name, 300)
    return f"joinwatch intent {intent_id}: {verb} by {who}; the audit said {verdict}.{because}"


def intent_of(decision: Decision | None) -> str | None:
    """The intent that a condition claims to come from. Only the ledger can confirm it."""
    found = decision and _INTENT.match(decision.message)
    return found[1] if found else None
