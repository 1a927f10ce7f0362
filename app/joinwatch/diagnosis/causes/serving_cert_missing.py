"""A Node waits for its serving certificate. This is a symptom if another cause explains it."""

from collections.abc import Iterator

from joinwatch.diagnosis.common import (
    DESCRIBE_REQUEST,
    LIST_FOR_SIGNER,
    STILL_ASKING,
)
from joinwatch.diagnosis.definition import Advice, CauseDefinition, Folding
from joinwatch.diagnosis.log_rule import (
    CALL_TO_KUBELET,
)
from joinwatch.diagnosis.output import Finding, Output
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.diagnosis.problems.expiry import served_by
from joinwatch.diagnosis.problems.wording import about_wait, decide
from joinwatch.model.causes import Cause
from joinwatch.model.nodes import Node
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind
from joinwatch.model.value import rfc3339

CAUSE = CauseDefinition(
    Cause("serving-cert-missing"),
    title="The node has no serving certificate",
    rank=2900,
    advice=Advice(
        "Find the node's newest serving request, which the controller manager leaves alone."
        " Approve it only if joinwatch's audit passes it. If there is none, set"
        " serverTLSBootstrap in the kubelet's configuration.",
        (DESCRIBE_REQUEST, LIST_FOR_SIGNER + "kubelet-serving"),
    ),
    folding=Folding(symptoms=STILL_ASKING),
    log_folding=Folding(symptoms=(Cause.CSR_NOT_SIGNED,)),
)


@CAUSE.rule(subjects.serving_waits)
def serving_request_waits(context: Context, subject: tuple[Wait, Node]) -> Problem:
    wait, node = subject
    served, issued = served_by(context, node.name), context.view.certificates
    held = served if served and served.trusted else issued.get((node.name, Kind.SERVING))
    if held and not context.passed(held.certificate.not_after):
        effect = f"Its present certificate lasts until {rfc3339(held.certificate.not_after)}."
    else:
        effect = (
            "joinwatch has seen no valid certificate for it. "
            "Without one, logs and exec fail there with a TLS error."
        )
    summary = f"The serving request {wait.request.name} of {node.name} waits. {effect}"
    return about_wait(CAUSE.id, wait, summary, decide(context, wait))


CAUSE.log_rule(
    "serving",
    (r"no serving certificate available for the kubelet",),
    "The kubelet of {who} has no serving certificate, so logs and exec fail.",
)
CAUSE.log_rule(
    "tls",
    (r"remote error: tls: internal error", CALL_TO_KUBELET),
    "A kubelet ends the TLS handshake, as it does while it has no serving certificate.",
    unless="webhook",
    about_host=False,
)


@CAUSE.output_rule
def serving_request_listed_as_pending(output: Output) -> Iterator[Finding]:
    for row in output.waiting(Kind.SERVING):
        if row.node:
            yield Finding(row, row.node, "A request of {who} waits for approval.")


CAUSE.log_phrases(
    "The kubelet of {who} has no serving certificate: {reason}.",
    {
        "handshake": r"TLS handshake error from \S{1,60} no serving cert\w{0,7}",
        "rotation": r"server certificate rotation is enabled, but CSR is not approved",
    },
)

CAUSE.log_rule(
    "tls",
    (r"remote error: tls: internal error", r"(?i)scrape|containerLogs|/exec/|KubeletStaticPod"),
    "The kubelet of {who} ends each TLS handshake, as it does without a serving certificate.",
    unless=r"webhook",
)
