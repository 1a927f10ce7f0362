"""Sentences about a certificate's dates, and about a renewal that joinwatch may have missed."""

from joinwatch.diagnosis.problems.context import Context
from joinwatch.model.requests import Kind, NodeCertificate
from joinwatch.model.served import Served
from joinwatch.model.value import rfc3339
from joinwatch.view.renewals import spell_hiding_renewal


def served_by(context: Context, node: str) -> Served | None:
    """What the probe saw, if that is our latest word on the node's serving certificate."""
    view = context.view
    return view.probes.in_use(view.nodes.get(node), view.certificates.get((node, Kind.SERVING)))


def describe_served(served: Served) -> str:
    certificate = served.certificate
    start, end = rfc3339(certificate.not_before), rfc3339(certificate.not_after)
    return (
        f'The probe was shown serial {certificate.serial}, for "{certificate.common_name}", '
        f"valid from {start} to {end}."
    )


def describe_validity(held: NodeCertificate) -> str:
    start, end = rfc3339(held.certificate.not_before), rfc3339(held.certificate.not_after)
    return f"The last one seen, from {held.request_name}, is valid from {start} to {end}."


def renewal_doubt(context: Context, held: NodeCertificate) -> str:
    spell = spell_hiding_renewal(context.view, held)
    if spell is None:
        return ""
    until = f" to {rfc3339(spell.ended_at)}" if spell.ended_at else " on"
    return (
        f"joinwatch was not watching from {rfc3339(spell.started_at)}{until}. "
        "A renewal may have come and gone in that time."
    )


def unknown_renewal(held: NodeCertificate, verb: str) -> str:
    return (
        f"The last {held.kind} certificate that joinwatch saw for {held.node} {verb} at "
        f"{rfc3339(held.certificate.not_after)}. Whether it was renewed is unknown."
    )
