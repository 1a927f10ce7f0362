"""Which finding of a `review` audit speaks against an approval that somebody else made."""

from joinwatch.checks.node_state import LOOKS_ALIVE
from joinwatch.model.audit import (
    RIVALS_CHECK,
    Audit,
    AuditTiming,
    Check,
    Objection,
    Result,
    Verdict,
)

# These read the request and the policy, and nothing that changes as the node comes up.
_TIMELESS = ("requestor", "key")


def objection_in(audit: Audit, watched: bool) -> Objection | None:
    """`watched` is true if a running watch showed the decision, and not a list."""
    if audit.verdict is not Verdict.REVIEW:
        return None
    found = (check for check in audit.checks if _objects(check, audit, watched))
    return next((Objection(check.id, check.message) for check in found), None)


def _objects(check: Check, audit: Audit, watched: bool) -> bool:
    # "Cannot tell" is no objection, and that is all we know of a rival or a superseded request.
    if check.result is not Result.REVIEW or check.id in ("superseded", RIVALS_CHECK):
        return False
    timely = audit.timing in (AuditTiming.AT_THE_TIME, AuditTiming.BEFORE)
    # A watched decision also counts as late if its time is seconds old, and the approver sets that.
    if not timely and not watched:
        return check.id in _TIMELESS
    if check.id == "node":
        # A silent Node that joins again, or a kubelet that asks before it registers, is routine.
        # Moments after such a join the Node is alive again, so a late audit cannot tell.
        return timely and LOOKS_ALIVE in check.message
    if check.id == "addresses":
        # A record that we could not read may have backed the address.
        return all(other.result is not Result.UNKNOWN for other in audit.checks)
    return True
