"""Is a kubelet still waiting on this request?"""

from joinwatch.checks.finding import Finding, not_applicable, unknown_without
from joinwatch.model.audit import Result
from joinwatch.model.evidence import Evidence
from joinwatch.model.requests import Kind, Request
from joinwatch.model.sources import REQUESTS

_EXPECTED = "the node's newest request of this kind"
_SOURCE = "the cluster's requests"


def superseded(request: Request, evidence: Evidence) -> Finding:
    if request.superseded:
        message = "Superseded: the node has asked again since, and has dropped this request's key."
        if not request.from_a_node:
            # Bootstrap credentials are shared, so the newer request may be another machine's.
            message = (
                "Superseded: a newer request has followed in this name. If the same machine "
                "filed both, it has dropped this request's key."
            )
        return Finding(Result.REVIEW, message, "a newer request", _EXPECTED, _SOURCE)
    if request.kind is Kind.OTHER:
        return not_applicable("this is not for a kubelet signer")
    if not request.waiting:
        # A newer one may exist by now, and may have come before the decision.
        message = "We did not see a newer request replace it while it waited."
        return Finding(Result.PASS, message, "no replacement while it waited", _EXPECTED, _SOURCE)
    return unknown_without(evidence, REQUESTS) or Finding(
        Result.PASS, "No newer request replaces it.", "no newer request", _EXPECTED, _SOURCE
    )
