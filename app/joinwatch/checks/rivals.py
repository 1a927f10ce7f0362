"""Does somebody else ask to join under the same name?"""

from joinwatch.checks.expected_join import expectation_for, may_overrule
from joinwatch.checks.finding import Finding, listed
from joinwatch.model.audit import Result
from joinwatch.model.evidence import Evidence
from joinwatch.model.requests import Request
from joinwatch.view.lineage import lineage


def rivals(request: Request, evidence: Evidence) -> Finding | None:
    if not evidence.rivals:
        return None
    # The machine may have been given a new token, and then nobody holds this request's key.
    later = [
        other
        for other in evidence.rivals
        if other.order > request.order and lineage(other) == lineage(request)
    ]
    # An expected join that names its token says which requestor is right.
    held = expectation_for(request, evidence)
    if held and held.token_id and (not later or may_overrule(held, evidence)):
        return None
    other = max(later or evidence.rivals, key=lambda each: each.order)
    asks = "is asking" if other.waiting else "was approved"
    message = (
        f"{other.requestor} {asks} for {request.node} too ({other.name}). "
        "joinwatch cannot tell which request is the real machine's."
    )
    if later:
        message += " If the machine was given a new token, it no longer waits for this one."
    return Finding(
        Result.REVIEW if later else Result.UNPROVEN,
        message,
        saw=listed(sorted(each.name for each in evidence.rivals)),
        expected="one requestor for a name",
        source="the cluster's requests",
    )
