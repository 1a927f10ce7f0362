"""A kubelet request that the audit blocks is waiting, and any approver could still approve it."""

from heapq import nlargest

from joinwatch.diagnosis.definition import CauseDefinition, Folding
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.unsafe import why_unsafe
from joinwatch.diagnosis.problems.wording import joinwatch, problem
from joinwatch.model.audit import Verdict
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Request
from joinwatch.model.value import rfc3339
from joinwatch.view.backlog import Group

CAUSE = CauseDefinition(
    Cause("unsafe-request"),
    title="An unsafe request is waiting",
    rank=2750,
    folding=Folding(
        roots=(Cause.REQUESTER_IDENTITY_WRONG, Cause.NODE_NAME_MISMATCH),
        symptoms=(Cause.CLIENT_CERT_MISSING, Cause.SERVING_CERT_MISSING),
    ),
)

# Bounds the audits that a flood in one node's name costs.
_EXAMINED = 20


def _likeliest(request: Request) -> tuple[object, ...]:
    suspect = request.blocked_on_arrival and not request.content.unreadable
    return suspect, not request.superseded, request.order


@CAUSE.rule(subjects.backlog)
def blocked_and_waiting(context: Context, group: Group) -> Problem | None:
    # Superseded ones too: filing an honest request afterwards must not hide an unsafe one.
    candidates = (each for each in group if each.blocked_on_arrival or not each.superseded)
    for request in nlargest(_EXAMINED, candidates, key=_likeliest):
        audit = context.audit(request)
        if audit.verdict is Verdict.BLOCKED and (
            why := why_unsafe(context, request, audit.headline)
        ):
            # `quarantined-node-active` reports the requests of a quarantined name.
            if group.node in context.view.declared.quarantines:
                return None
            return problem(
                CAUSE.id,
                request.node,
                request.created_at,
                f"{request.name} waits, and the audit blocks it: {why}",
                (f"{request.requestor} filed it at {rfc3339(request.created_at)}.",),
                (
                    "Do not approve it with any tool. Find out what filed it, then deny it, so "
                    "that no other approver can approve it.",
                    joinwatch(context, "show", request),
                ),
                request=request,
                subject=request.kind,
            )
    return None
