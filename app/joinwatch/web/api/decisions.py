"""Approving and denying, one request or many."""

from datetime import datetime
from functools import partial
from typing import Annotated

from aiohttp import web
from msgspec import Meta, json

from joinwatch.model.decisions import MAX_BULK, MAX_REASON, Answer, Order
from joinwatch.model.errors import InvalidInputError, UnavailableError
from joinwatch.model.history import Page
from joinwatch.model.ledger import Outcome
from joinwatch.model.requests import Kind
from joinwatch.model.text import printable
from joinwatch.web.api.csr_schema import Csr, csr_fields
from joinwatch.web.api.csrs import CsrPath
from joinwatch.web.api.inputs import Body, Text
from joinwatch.web.api.paging import Paging, converted, page_of
from joinwatch.web.api.routing import CLUSTER, Routes, Schema, copied
from joinwatch.web.context import actor_of, cluster_of, review_caller
from joinwatch.web.errors import problem
from joinwatch.workflows.decisions import bulk

routes = Routes("Decisions")

Reason = Annotated[str, Meta(max_length=MAX_REASON, description="Kept in the audit history.")]
Digest = Annotated[
    str,
    Meta(max_length=128, description="The `audit_digest` that you saw. A change gives 409."),
]
Uids = Annotated[list[Text], Meta(max_length=MAX_BULK)]

STATUS_OF_REFUSAL = {
    Outcome.FORBIDDEN: 403,
    Outcome.NOT_FOUND: 404,
    Outcome.ALREADY_DECIDED: 409,
    Outcome.REPLACED: 409,
    Outcome.DELETED: 409,
    Outcome.EVIDENCE_CHANGED: 409,
    Outcome.SUPERSEDED: 409,
    Outcome.CONTESTED: 409,
    Outcome.CONFLICT: 409,
    Outcome.BLOCKED: 422,
    Outcome.REASON_NEEDED: 422,
}
_AWAITS_SECOND = "Not approved yet: the override needs a second person."
_REFUSALS = {
    403: "The caller may not decide this request, or joinwatch is read-only.",
    404: "No cluster has this name, or no request.",
    409: "The request is decided, replaced, deleted or contested, or its evidence has changed.",
    422: "The request is blocked, or needs a written reason.",
}


class DecisionBody(Body, frozen=True):
    """The whole body is optional."""

    reason: Reason | None = None
    audit_digest: Digest | None = None


class ApprovalsBody(Body, frozen=True):
    """`digests` maps a UID to the `audit_digest` that you saw for it."""

    uids: Uids
    reason: Reason | None = None
    digests: Annotated[dict[str, Digest], Meta(max_length=MAX_BULK)] | None = None


class ClearBody(Body, frozen=True):
    """Without `uids`, the oldest that one bulk decision takes."""

    uids: Uids | None = None


class SupersededQuery(Paging, frozen=True):
    node: Text | None = None


class DecidedCsr(Csr, frozen=True):
    """`outcome` is final. The rest is as last watched, so `state` can lag behind it."""

    outcome: Outcome
    message: str


class SupersededCsr(Schema, frozen=True):
    uid: str
    name: str
    node: str | None
    kind: Kind
    created_at: datetime


@routes.post(CLUSTER + "/csrs/{uid}/approve", errors=_REFUSALS, accepted=_AWAITS_SECOND)
async def approve_csr(
    request: web.Request, path: CsrPath, body: DecisionBody
) -> DecidedCsr | web.Response:
    """Audit a request again and approve it.

    A `review` request needs a `reason`, and a `blocked` one cannot be approved. A `contested`
    one needs its `audit_digest`. A refusal carries an `outcome`.
    """
    return await _decide(request, path.uid, body, approve=True)


@routes.post(CLUSTER + "/csrs/{uid}/deny", errors=_REFUSALS)
async def deny_csr(
    request: web.Request, path: CsrPath, body: DecisionBody
) -> DecidedCsr | web.Response:
    """Deny a request.

    A kubelet that still waits on it will file another.
    """
    return await _decide(request, path.uid, body, approve=False)


async def _decide(
    request: web.Request, uid: str, body: DecisionBody, *, approve: bool
) -> DecidedCsr | web.Response:
    cluster = cluster_of(request)
    try:
        actor = await actor_of(request, cluster)
    except UnavailableError as error:
        return _refusal(Answer(uid, Outcome.UNAVAILABLE, str(error)))
    before = cluster.view.requests.get(uid)
    answer = await cluster.decider.decide_and_show(
        Order(uid, approve, actor, body.reason, body.audit_digest)
    )
    if not answer.done and answer.outcome is not Outcome.AWAITING_SECOND:
        return _refusal(answer)
    try:
        audited = await cluster.requests.request(uid)
    except UnavailableError:
        # The decision stands, so a store that has just failed must not make it look refused.
        if (held := cluster.view.requests.get(uid) or before) is None:
            raise
        audited = cluster.requests.audited(held)
    fields = csr_fields(cluster, audited)
    decided = DecidedCsr(**fields, outcome=answer.outcome, message=answer.message)
    if answer.done:
        return decided
    return web.Response(status=202, body=json.encode(decided), content_type="application/json")


def _refusal(answer: Answer) -> web.Response:
    status = STATUS_OF_REFUSAL.get(answer.outcome, 503)
    members = ("outcome", "uid", "verdict", "in_doubt", "intent_id")
    return problem(status, answer.message, **{name: getattr(answer, name) for name in members})


@routes.post(CLUSTER + "/approvals")
async def approve_many(request: web.Request, body: ApprovalsBody) -> Page[Answer]:
    """Approve many requests.

    Each is audited and recorded like a single one, and superseded or contested ones are skipped.
    The answer is 200 with one `outcome` for each distinct UID, in order: `approved`, or why not.
    """
    cluster = cluster_of(request)
    if strays := (body.digests or {}).keys() - set(body.uids):
        raise InvalidInputError(f"digests: {printable(min(strays), 80)} is not among uids")
    review = partial(review_caller, request, cluster)
    answers = await bulk.approve_all(
        cluster.decider, await review(), body.uids, body.reason, body.digests, review
    )
    return Page(answers, None)


@routes.get(CLUSTER + "/superseded")
async def list_superseded(request: web.Request, query: SupersededQuery) -> Page[SupersededCsr]:
    """Preview clearing: superseded requests that no kubelet can be waiting on, oldest first."""
    found = bulk.abandoned(cluster_of(request).view, query.node)
    page = page_of(found, query, lambda csr: (csr.created_at, csr.uid), tuple[datetime, str])
    return await converted(page, lambda csr: copied(SupersededCsr, csr))


@routes.post(CLUSTER + "/superseded/clear")
async def clear_superseded(request: web.Request, body: ClearBody) -> Page[Answer]:
    """Deny superseded requests that no kubelet can be waiting on.

    Any other UID is left alone, and is absent from the answer.
    """
    cluster = cluster_of(request)
    review = partial(review_caller, request, cluster)
    answers = await bulk.clear_superseded(
        cluster.decider, cluster.view, await review(), body.uids, review
    )
    return Page(answers, None)
