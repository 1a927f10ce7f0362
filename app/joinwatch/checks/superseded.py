"""Is a kubelet still waiting on this request?"""

from datetime import datetime, timedelta

from joinwatch.checks.finding import Finding, unknown_without
from joinwatch.model.audit import Result
from joinwatch.model.evidence import Evidence
from joinwatch.model.requests import Request
from joinwatch.model.sources import REQUESTS

_EXPECTED = "the node's newest request of this kind"
_SOURCE = "the cluster's requests"
# How long a kubelet waits on one request, with a minute to spare.
KUBELET_WAIT = timedelta(minutes=16)
_ONE_SHOT_WAIT = timedelta(minutes=61)


def superseded(request: Request, evidence: Evidence) -> Finding:
    if request.superseded:
        message = "Superseded: the node has asked again since, and has dropped this request's key."
        return Finding(Result.REVIEW, message, "a newer request", _EXPECTED, _SOURCE)
    unknown = unknown_without(evidence, REQUESTS) if request.waiting else None
    return unknown or Finding(
        Result.PASS, "No newer request replaces it.", "no newer request", _EXPECTED, _SOURCE
    )


def is_abandoned(request: Request, at: datetime) -> bool:
    """Superseded, and beyond doubt: denying it disturbs no kubelet."""
    if not request.superseded:
        return False
    if request.from_a_node:
        return True
    # Bootstrappers are shared, so the newer request may be another machine's. Wait this one out.
    one_shot = request.name.startswith("node-csr-")
    return at - request.created_at > (_ONE_SHOT_WAIT if one_shot else KUBELET_WAIT)
