"""Someone else approved a kubelet request that needed review."""

from datetime import timedelta

from msgspec.structs import replace

from joinwatch.diagnosis.definition import CauseDefinition
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.unsafe import about_approval
from joinwatch.model.audit import AuditTiming, Objection, Verdict
from joinwatch.model.causes import Cause
from joinwatch.model.decisions import intent_of
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Decision, Kind, Request

CAUSE = CauseDefinition(
    Cause("unreviewed-approval"),
    title="A request that needed review was approved",
    rank=103,
    after=(Cause.NODE_NAME_MISMATCH, Cause.MACHINE_LINK_MISSING),
)

_FROM_RECORDS = ("expected-node", "machine", "addresses")
_NEW_NODE = timedelta(minutes=1)


def _records_were_late(
    context: Context, request: Request, decision: Decision, objection: Objection
) -> bool:
    """A quick approver can act before the Node registers, or before its Machine has an address."""
    node = context.view.nodes.get(request.node or "")
    is_new = node is None or request.created_at - node.created_at < _NEW_NODE
    has_records = request.kind is Kind.SERVING or bool(context.machines)
    if objection.check not in _FROM_RECORDS or not is_new or not has_records:
        return False
    if (node is None or context.machines) and not context.overdue(decision.at):
        return True
    # A copy, because the auditor would cache its answer for a request that the view holds.
    verdict = context.audit(replace(request, superseded=False)).verdict
    return verdict in (Verdict.VERIFIED, Verdict.CONSISTENT)


def _why_unexpected(context: Context, request: Request) -> Cause | None:
    """A problem that explains why no record has the name. Having no Machine at all does not."""
    for other in context.found_on(request.node):
        broken_link = other.cause is Cause.MACHINE_LINK_MISSING and other.subject
        if other.cause is Cause.NODE_NAME_MISMATCH or broken_link:
            return other.cause
    return None


@CAUSE.rule(subjects.requests.where(lambda request: request.final_objection))
def approved_without_review(context: Context, request: Request) -> Problem | None:
    decision, objection = request.decision, request.final_objection
    if not (decision and decision.approved and objection) or request.uid in context.acknowledged:
        return None
    # An override through joinwatch has had its review. Only the ledger can tell it from a copy.
    if intent_of(decision) and request.uid not in context.imitations:
        return None
    if _records_were_late(context, request, decision, objection):
        return None
    finding = "needed review"
    if request.final_timing is AuditTiming.BEFORE:
        finding = "needed review when joinwatch last saw it wait"
    elif request.final_timing is not AuditTiming.AT_THE_TIME:
        finding = "an audit made afterwards would have held for review"
    found = about_approval(
        context,
        CAUSE.id,
        request,
        decision,
        f"which {finding}: {objection.message}",
        "Check that the machine is yours. If it is, acknowledge the approval, and describe the "
        "node in the policy. If it is not, quarantine the name and find out how it got its "
        "credential: Kubernetes cannot revoke a certificate.",
    )
    root = _why_unexpected(context, request) if objection.check == "expected-node" else None
    return replace(found, caused_by=root)
