"""A certificate is past 90% of its life, and no renewal was issued."""

from joinwatch.diagnosis.definition import CauseDefinition
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.expiry import (
    describe_served,
    describe_validity,
    renewal_doubt,
    served_by,
    unknown_renewal,
)
from joinwatch.diagnosis.problems.nodes import describe_event, standing_warnings
from joinwatch.diagnosis.problems.wording import decide, kubectl, problem
from joinwatch.model.causes import Cause
from joinwatch.model.nodes import NodeEvent
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind, NodeCertificate
from joinwatch.model.served import Probe, Reach
from joinwatch.model.sources import EVENTS, NODES
from joinwatch.model.value import rfc3339

CAUSE = CauseDefinition(
    Cause("cert-expiring"),
    title="A certificate is about to expire",
    rank=3000,
)


@CAUSE.rule(subjects.certificates)
def renewal_is_late(context: Context, held: NodeCertificate) -> Problem | None:
    late_at, end = held.certificate.renewed_by, held.certificate.not_after
    if not context.passed(late_at) or not context.view.nodes.get(held.node):
        return None
    if held.kind is Kind.SERVING and served_by(context, held.node):
        return None
    expired = context.passed(end)
    if expired and held.kind is Kind.CLIENT:
        return None
    wait = context.waits.get((held.node, held.kind))
    look = "No renewal has waited long. Check that the kubelet runs, with rotation on."
    verb, doubt = "expired" if expired else "expires", renewal_doubt(context, held)
    summary = (
        f"The {held.kind} certificate of {held.node} {verb} at {rfc3339(end)}, "
        "and joinwatch has seen no renewal issued."
    )
    if doubt:
        summary = unknown_renewal(held, verb)
        look = f"Read the certificate's dates on the node, in /var/lib/kubelet/pki. {look}"
    return problem(
        CAUSE.id,
        held.node,
        late_at,
        summary,
        (describe_validity(held), doubt),
        decide(context, wait) if wait else (look, kubectl(context, "describe node", held.node)),
        request=wait.request if wait else None,
        kind=held.kind,
        subject=held.kind,
    )


@CAUSE.rule(subjects.probes)
def served_certificate_is_late(context: Context, probe: Probe) -> Problem | None:
    node, served = probe.node, probe.served
    if served is None or not context.passed(served.certificate.renewed_by):
        return None
    if served_by(context, node) is None:
        return None
    end = served.certificate.not_after
    ending = f"{'expired' if context.passed(end) else 'expires'} at {rfc3339(end)}"
    summary = f"The kubelet of {node} serves a certificate that {ending}."
    if probe.reach is not Reach.ANSWERED:
        summary = (
            f"The last certificate that {node} was seen to serve {ending}. Whether it was renewed "
            "is unknown: its kubelet is not reachable from here."
        )
    wait = context.waits.get((node, Kind.SERVING))
    look = "No renewal has waited long. Check that the kubelet runs, with serverTLSBootstrap on."
    return problem(
        CAUSE.id,
        node,
        # The node may have written the certificate's dates itself.
        max(served.certificate.renewed_by, served.first_seen_at),
        summary,
        (describe_served(served),),
        decide(context, wait) if wait else (look, kubectl(context, "describe node", node)),
        request=wait.request if wait else None,
        kind=Kind.SERVING,
        subject=Kind.SERVING,
    )


def _distribution_warnings(context: Context) -> list[NodeEvent]:
    """k3s and RKE2 repeat these every 30 minutes. A restart renews all but the CA certificates."""
    fine = "CertificateExpirationOK"
    return [
        *standing_warnings(context, "CertificateExpirationWarning", fine, "Starting"),
        *standing_warnings(context, "CACertificateExpirationWarning", fine),
    ]


@CAUSE.rule(_distribution_warnings, (NODES, EVENTS))
def distribution_warns_of_expiry(context: Context, event: NodeEvent) -> Problem | None:
    node = context.view.nodes.get(event.node)
    if node is None or node.name in context.leaving:
        return None
    program = "rke2" if "rke2" in event.component + node.kubelet_version else "k3s"
    of_ca = event.reason.startswith("CA")
    text = f"Restart {program} on that node, which renews them. On the node, this shows the dates:"
    if of_ca:
        text = f"Plan to rotate the CA, with {program} certificate rotate-ca. This shows the dates:"
    return problem(
        CAUSE.id,
        node.name,
        event.at,
        f'{program} warns about {"CA " * of_ca}certificates on {node.name}: "{event.message}"',
        (describe_event(event),),
        (text, f"sudo {program} certificate check"),
        kind=Kind.OTHER,
        subject=event.reason,
    )
