"""A Node has an address that its serving certificate does not cover."""

from joinwatch.diagnosis.common import (
    NO_CERTIFICATE,
    SHOW_NODE,
)
from joinwatch.diagnosis.definition import Advice, CauseDefinition, Folding
from joinwatch.diagnosis.log_rule import (
    CERTIFICATE_VALID_FOR,
    OTHER_SERVICE,
)
from joinwatch.diagnosis.platforms import RANCHER
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context
from joinwatch.diagnosis.problems.expiry import served_by
from joinwatch.diagnosis.problems.nodes import sharing_an_address
from joinwatch.diagnosis.problems.wording import (
    advised,
    decide,
    kubectl,
    listed,
    problem,
)
from joinwatch.model.causes import Cause
from joinwatch.model.nodes import Node
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind
from joinwatch.view.renewals import spell_hiding_renewal

CAUSE = CauseDefinition(
    Cause("node-address-changed"),
    title="The node's address is not in its certificate",
    rank=2400,
    advice=Advice(
        "If the address is the node's own, find its new serving request. Approve it only if"
        " joinwatch's audit passes it. If the address is a VIP that moves, pin the kubelet's"
        " address with --node-ip.",
        SHOW_NODE,
    ),
    folding=Folding(
        roots=(Cause.DUPLICATE_NODE_NAME, Cause.SIGNER_DROPS_SANS), symptoms=NO_CERTIFICATE
    ),
)


def _moved(context: Context, node: Node, ips: list[str]) -> str:
    others = sharing_an_address(context, node, ips)
    return f"{listed(others)} has or had it too, as when a VIP moves." if others else ""


@CAUSE.rule(subjects.staying_nodes())
def address_not_in_certificate(context: Context, node: Node) -> Problem | None:
    held = context.view.certificates.get((node.name, Kind.SERVING))
    if held is None or held.node_uid != node.uid or node.ips == held.certificate.ips:
        return None
    missing = [ip for ip in node.ips if ip not in held.certificate.ips]
    if not missing or not held.certificate.ips:
        return None
    served = served_by(context, node.name)
    if served and served.trusted and set(missing) <= set(served.certificate.ips):
        return None
    wait = context.waits.get((node.name, Kind.SERVING))
    since = wait.since if wait else context.lasting((CAUSE.id, node.name, ""))
    if since is None:
        return None
    pin = "If the address is a VIP that moves, pin the kubelet's own with --node-ip."
    look = kubectl(context, "get node", node.name, "--output=wide")
    certificate = "its serving certificate"
    if spell_hiding_renewal(context.view, held):
        certificate = "the last serving certificate that joinwatch saw. It may have a newer one"
    return problem(
        CAUSE.id,
        node.name,
        since,
        f"{node.name} reports {listed(missing)}, which is not in {certificate}.",
        (
            f"The certificate from {held.request_name} has {listed(held.certificate.names)}.",
            _moved(context, node, missing),
        ),
        decide(context, wait, pin) if wait else (advised(context, CAUSE)[0], look),
        request=wait.request if wait else None,
        kind=Kind.SERVING,
    )


CAUSE.log_rule(
    "missing",
    (
        r"certificate is missing requested (?:IP addresses|DNS names)"
        r'(?:[^\[]{0,120}\["?(?P<address>[\w.:", -]{0,300}\w))?',
    ),
    "The serving certificate of {who} lacks one of its addresses. It needs {address}.",
)
CAUSE.log_rule(
    "valid",
    (CERTIFICATE_VALID_FOR,),
    "A kubelet is called at {address}, but its serving certificate covers only {known}.",
    unless=OTHER_SERVICE,
    about_host=False,
)


CAUSE.advise(
    *RANCHER,
    next_step="Set node-ip or node-external-ip to the node's own address and restart the"
    " service, which fetches a new certificate.",
)
