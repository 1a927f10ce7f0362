"""The kubelet's serving certificate is self-signed, expired or lacks the address dialled."""

from joinwatch.diagnosis.definition import Advice, CauseDefinition, Folding
from joinwatch.diagnosis.log_rule import (
    Precedence,
)
from joinwatch.diagnosis.platforms import RANCHER, Platform
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.expiry import describe_served, served_by
from joinwatch.diagnosis.problems.wording import advised, decide, kubectl, listed, problem
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind
from joinwatch.model.served import Probe

CAUSE = CauseDefinition(
    Cause("serving-cert-untrusted"),
    title="The kubelet's certificate is not trusted",
    rank=2450,
    advice=Advice(
        "Set serverTLSBootstrap: true in the kubelet's configuration and restart it. It then asks"
        " the cluster for a certificate. Audit that request in joinwatch.",
        ("{kubectl} get csr --field-selector spec.signerName=kubernetes.io/kubelet-serving",),
    ),
    folding=Folding(
        roots=(Cause.NODE_ADDRESS_CHANGED, Cause.SIGNER_DROPS_SANS), symptoms=(Cause.CERT_EXPIRING,)
    ),
)


@CAUSE.rule(subjects.probes)
def served_certificate_is_refused(context: Context, probe: Probe) -> Problem | None:
    node, served, fault = probe.node, probe.served, probe.fault
    if served is None or fault is None or not (probe.other_node or served_by(context, node)):
        return None
    since = context.lasting((CAUSE.id, node, ""))
    if since is None:
        return None
    text, command = advised(context, CAUSE)
    wait = context.waits.get((node, Kind.SERVING))
    if served.trusted and probe.other_node:
        text = "Find out why this Node's address leads to that node, or how it got that node's key."
        step = text, kubectl(context, "get nodes --output=wide")
    elif wait:
        step = decide(context, wait)
    elif served.trusted:
        text = "Check the Node's address. If it is right, the kubelet needs a new certificate."
        step = text, command
    else:
        step = f"{text} If another CA signs for your kubelets, name it with --kubelet-ca.", command
    return problem(
        CAUSE.id,
        node,
        since,
        f"The certificate that {node} serves at {probe.endpoint} {fault}.",
        (
            describe_served(served),
            f"Its names: {listed(served.certificate.names)}.",
            f"The kubelet CA is {context.view.probes.ca_source}.",
        ),
        step,
        request=wait.request if wait else None,
        kind=Kind.SERVING,
    )


CAUSE.log_rule(
    "expired",
    (r"certificate has expired", r":10250\b"),
    "The certificate that the kubelet of {who} serves has expired.",
    about_host=False,
    precedence=Precedence.IDENTITY,
)

CAUSE.advise(
    *RANCHER,
    next_step="The server issues the kubelet's certificate when the service starts, so restart"
    " it on that node. Set node-ip if the address dialled is not the node's own.",
    command="kubectl get nodes -o wide",
)
CAUSE.advise(
    Platform.TALOS,
    next_step="Set rotate-server-certificates under machine.kubelet.extraArgs, so that the"
    " kubelet asks the cluster for a certificate. Audit that request in joinwatch.",
)

CAUSE.log_phrases(
    "A client refuses the certificate that the kubelet of {who} serves: {reason}.",
    {
        "sans": r"doesn't contain any IP SANs",
        "authority": r"certificate signed by unknown authority",
        "names": r"certificate is not valid for any names",
    },
    r":10250\b|dialing backend|[Ff]ailed to scrape node|from Kubelet",
    unless=r"webhook",
    about_host=False,
    precedence=Precedence.IDENTITY,
)
