"""Someone else approved a kubelet request that our audit blocks."""

from joinwatch.diagnosis.definition import CauseDefinition
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.unsafe import about_approval, why_unsafe
from joinwatch.model.audit import Verdict
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind, Request

CAUSE = CauseDefinition(
    Cause("unsafe-approval"),
    title="An unsafe request was approved",
    rank=100,
)


@CAUSE.rule(subjects.requests.where(lambda request: request.final_verdict is Verdict.BLOCKED))
def blocked_yet_approved(context: Context, request: Request) -> Problem | None:
    decision = request.decision
    if request.kind is Kind.OTHER or decision is None or not decision.approved:
        return None
    why = why_unsafe(context, request, request.final_headline)
    if why is None or request.uid in context.acknowledged:
        return None
    return about_approval(
        context,
        CAUSE.id,
        request,
        decision,
        f"which the audit blocks: {why}",
        "Find the approver, often a job that approves everything, and stop it. Kubernetes "
        "cannot revoke a certificate: it is valid until it expires or its CA is replaced.",
    )
