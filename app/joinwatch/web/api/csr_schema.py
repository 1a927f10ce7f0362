"""A certificate signing request as the API shows it."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta

from joinwatch.model.audit import AuditTiming, Check, NameFinding, Purpose, Verdict
from joinwatch.model.requests import Kind, State
from joinwatch.web.api.routing import Schema, copied
from joinwatch.workflows.protocols import AuditedRequest, ClusterReader, Plan

_FROM_AUDIT_EVENTS = Meta(description="Null unless the API server's audit webhook told of it.")
_END_UNKNOWN = Meta(
    description="It went unseen. `state` is the last that joinwatch saw, and `deleted_at` is when "
    "it was found gone."
)
_CONTESTED = Meta(
    description="It waits, and another requestor asks to join under the same name. It can be "
    "approved only by itself, with its `audit_digest`."
)
_AUDIT_TIMING = Meta(
    description="When the audit was made, against the moment at which the request stopped "
    "waiting. Null while it waits."
)


class CsrDecision(Schema, frozen=True):
    """The Approved or Denied condition, and the program that wrote it."""

    approved: bool
    at: datetime
    reason: str
    message: str
    program: str


class CsrCertificate(Schema, frozen=True):
    serial: str
    common_name: str
    names: tuple[str, ...]
    not_before: datetime
    not_after: datetime
    issued_at: datetime | None


class CsrFirstApproval(Schema, frozen=True):
    """The first half of an override that waits for a second person."""

    by: str
    reason: str
    at: datetime


class _Certainty(Schema, frozen=True, kw_only=True):
    """Keyword-only, so that a type that adds to Csr can still have required fields."""

    end_unknown: Annotated[bool, _END_UNKNOWN] = False
    audit_timing: Annotated[AuditTiming | None, _AUDIT_TIMING] = None
    audited_at: datetime | None = None
    first_approval: CsrFirstApproval | None = None
    contested: Annotated[bool, _CONTESTED] = False


class Csr(_Certainty, frozen=True):
    """A waiting request has its current audit. Any other request has the audit on record."""

    uid: str
    name: str
    node: str | None
    kind: Kind
    state: State
    created_at: datetime
    deleted_at: datetime | None
    superseded: bool
    verdict: Verdict
    headline: str
    purpose: Purpose
    checks: tuple[Check, ...]
    names: tuple[NameFinding, ...]
    audit_digest: str
    signer: str
    requestor: str
    filed_from: Annotated[str | None, _FROM_AUDIT_EVENTS]
    groups: tuple[str, ...]
    usages: tuple[str, ...]
    expiration_seconds: int | None
    automation: Plan | None
    decision: CsrDecision | None
    decided_by: Annotated[str | None, _FROM_AUDIT_EVENTS]
    failure: str | None
    certificate: CsrCertificate | None


def csr_of(cluster: ClusterReader, audited: AuditedRequest) -> Csr:
    return Csr(**csr_fields(cluster, audited))


def csr_fields(cluster: ClusterReader, audited: AuditedRequest) -> dict[str, Any]:
    """The fields of a Csr, also for a type that extends it."""
    request, audit = audited.request, audited.audit
    decision, certificate = request.decision, request.certificate
    first = cluster.two_people.first_approval(request, audit.digest)
    return {
        "uid": request.uid,
        "name": request.name,
        "node": request.node,
        "kind": request.kind,
        "state": request.state,
        "created_at": request.created_at,
        "deleted_at": request.deleted_at,
        "superseded": request.superseded,
        "verdict": audit.verdict,
        "headline": audit.headline,
        "purpose": audit.purpose,
        "checks": audit.checks,
        "names": audit.names,
        "audit_digest": audit.digest,
        "signer": request.signer,
        "requestor": request.requestor,
        "filed_from": cluster.apiserver_audit.filed_from(request.uid),
        "groups": request.groups,
        "usages": request.usages,
        "expiration_seconds": request.expiration_seconds,
        "automation": cluster.automation.plan_for(request.uid),
        "decision": decision and copied(CsrDecision, decision),
        "decided_by": cluster.apiserver_audit.decided_by(request.uid),
        "failure": request.failure,
        "certificate": certificate and copied(CsrCertificate, certificate),
        "end_unknown": request.end_unknown,
        "audit_timing": audit.timing,
        "audited_at": audit.at,
        "first_approval": first and copied(CsrFirstApproval, first, by=first.by.name),
        "contested": request.waiting and audit.contested,
    }
