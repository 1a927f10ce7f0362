"""Runs every check on a request. The verdict is the worst answer."""

import hashlib
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from joinwatch.checks import addresses, shape
from joinwatch.checks.backing import own_certificate, served_certificate
from joinwatch.checks.expected_join import expected_join, from_another_token
from joinwatch.checks.expected_node import expected_node
from joinwatch.checks.finding import Finding
from joinwatch.checks.node_state import node_state
from joinwatch.checks.quarantine import quarantine
from joinwatch.checks.requestor import requestor
from joinwatch.checks.reserved_names import reserved_names
from joinwatch.checks.rivals import rivals
from joinwatch.checks.superseded import superseded
from joinwatch.model.audit import RIVALS_CHECK, Audit, Check, NameFinding, Purpose, Result
from joinwatch.model.evidence import Evidence
from joinwatch.model.requests import Kind, Request
from joinwatch.model.text import printable

CheckFunction = Callable[[Request, Evidence], Finding]

# Among equally bad answers, the first one listed leads.
CHECKS: tuple[tuple[str, str, CheckFunction], ...] = (
    ("signer", "Kubelet signer", shape.signer),
    ("parse", "Well-formed request", shape.strict_parse),
    ("requestor", "Who is asking", requestor),
    ("reserved-names", "No API server or Service names", reserved_names),
    ("signer-rules", "The signer's rules", shape.signer_rules),
    ("key", "Key strength", shape.key),
    ("lifetime", "Lifetime", shape.lifetime),
    ("superseded", "Newest request", superseded),
    ("node", "The Node", node_state),
    ("expected-node", "Expected to join", expected_node),
    ("machine", "Its Machine", addresses.machine),
    ("addresses", "Names and addresses", addresses.addresses),
)
# These come first, and are left out of the audit where nobody has declared anything.
_IF_DECLARED: tuple[tuple[str, str, Callable[[Request, Evidence], Finding | None]], ...] = (
    ("quarantine", "Not quarantined", quarantine),
    ("expected-join", "The expected join", expected_join),
)
# This comes last, and is left out where the request has no rival.
_IF_CONTESTED = (RIVALS_CHECK, "No rival request", rivals)
# Only these can answer `blocked` for a well-formed request to a kubelet signer.
_BLOCKING = (quarantine, requestor, reserved_names, shape.signer_rules, shape.key, shape.lifetime)


def audit(request: Request, evidence: Evidence) -> Audit:
    checks: list[Check] = []
    names: list[NameFinding] = []
    for check_id, title, function in (*_IF_DECLARED, *CHECKS, _IF_CONTESTED):
        try:
            found = function(request, evidence)
        except Exception as error:  # A check that crashed has not passed.
            found = Finding(Result.UNKNOWN, printable(f"The check failed: {error!r}", 300))
        if found is None:
            continue
        checks.append(
            Check(
                check_id,
                title,
                found.result,
                found.message,
                found.saw,
                found.expected,
                found.source,
            )
        )
        names += found.names
    # "Cannot read it" must not hide a check that found something wrong with the request.
    excuse = "parse" if request.content.unreadable else None
    worst = max(checks, key=lambda check: (check.result.severity, check.id != excuse))
    headline = _proof(request, checks) if worst.result is Result.PASS else worst.message
    node_uid = evidence.node.uid if evidence.node else None
    digest = hashlib.sha256(msgspec.json.encode((request.uid, node_uid, checks, names))).hexdigest()
    return Audit(
        verdict=worst.result.verdict,
        purpose=_purpose(request, evidence),
        headline=headline,
        checks=tuple(checks),
        names=tuple(names),
        digest=digest,
    )


def screened(request: Request, evidence: Evidence) -> Request:
    """A new request, marked if it must not supersede others. This is cheaper than an audit."""
    if from_another_token(request, evidence):
        request = replace(request, unexpected_token=True)
    try:
        findings = (check(request, evidence) for check in _BLOCKING)
        blocked = any(found and found.result is Result.BLOCKED for found in findings)
    except Exception:  # The audit reports the crash, and the watcher must go on.
        blocked = True
    return replace(request, blocked_on_arrival=True) if blocked else request


def _proof(request: Request, checks: list[Check]) -> str:
    if request.kind is Kind.CLIENT and request.from_a_node:
        return "The node renews its own credential, and its Node exists."
    deciding = "addresses" if request.kind is Kind.SERVING else "expected-node"
    return next(check.message for check in checks if check.id == deciding)


def _purpose(request: Request, evidence: Evidence) -> Purpose:
    if request.kind is Kind.OTHER or request.node is None:
        return Purpose.OTHER
    if request.is_bootstrap:
        return Purpose.REJOIN if evidence.node or evidence.had_earlier_node else Purpose.JOIN
    has_one = own_certificate(evidence) or served_certificate(request, evidence)
    if request.kind is Kind.CLIENT or has_one:
        return Purpose.RENEWAL
    return Purpose.REJOIN if evidence.had_earlier_node else Purpose.JOIN
