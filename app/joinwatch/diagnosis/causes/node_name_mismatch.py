"""The credential, Node and Machine have different names, or the name is localhost."""

import shlex
from datetime import timedelta

from joinwatch.diagnosis.common import (
    NEVER_ARRIVES,
    NO_CERTIFICATE,
    SHOW_CLIENT_CERT,
)
from joinwatch.diagnosis.definition import Advice, CauseDefinition, Folding
from joinwatch.diagnosis.log_rule import (
    NAME,
    NODE,
    Precedence,
    Q,
)
from joinwatch.diagnosis.platforms import RANCHER, Platform
from joinwatch.diagnosis.problems import subjects
from joinwatch.diagnosis.problems.context import Context, Wait
from joinwatch.diagnosis.problems.machines import linked_machine
from joinwatch.diagnosis.problems.refusals import about_refusal, came_up, is_ongoing
from joinwatch.diagnosis.problems.rule import WITH_MACHINES
from joinwatch.diagnosis.problems.spellings import alike
from joinwatch.diagnosis.problems.subjects import sighted
from joinwatch.diagnosis.problems.wording import Step, about_wait, advised, kubectl, listed, problem
from joinwatch.model.api_calls import CallKind, CallSeries
from joinwatch.model.causes import Cause, CauseSource
from joinwatch.model.names import NODE_USER_PREFIX, first_label
from joinwatch.model.nodes import Node
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind, NodeCertificate
from joinwatch.model.sources import NODES
from joinwatch.model.value import rfc3339

CAUSE = CauseDefinition(
    Cause("node-name-mismatch"),
    title="The node goes by two names",
    rank=800,
    advice=Advice(
        "Make the names equal: correct the hostname or the kubelet's --hostname-override, or issue"
        " a credential for the name that the kubelet uses. Then restart the kubelet.",
        ("hostname; hostname -f; " + SHOW_CLIENT_CERT + " -subject",),
    ),
    folding=Folding(symptoms=NO_CERTIFICATE),
    after=(Cause.NODE_LABELS_REJECTED,),
    log_folding=Folding(symptoms=NEVER_ARRIVES),
)

# A credential that is unused for this long belongs to an abandoned machine.
_UNUSED_FOR = timedelta(days=1)


def _rename_advice(context: Context, credential: str, other: str | None) -> Step:
    name = shlex.quote(credential)
    again = f", or join again with a credential for {other}" if other else ""
    return (
        f"Start the kubelet with --hostname-override={name} (on kubeadm, join with "
        f"--node-name={name}){again}. On the node, this shows its names:",
        advised(context, CAUSE)[1],
    )


@CAUSE.rule(sighted(CallKind.WRONG_NAME), source=CauseSource.AUDIT)
def registers_under_another_name(context: Context, series: CallSeries) -> Problem | None:
    own, wanted = series.user.removeprefix(NODE_USER_PREFIX), series.name
    if not is_ongoing(context, series):
        return None
    if came_up(context, own, series) or came_up(context, wanted, series):
        return None
    summary = f"The kubelet's credential is for {own}, and it tries to register as {wanted}."
    step = _rename_advice(context, own, wanted)
    return about_refusal(CAUSE.id, own or wanted, series, summary, step)


def _joined_instead(context: Context, other: str, held: NodeCertificate) -> bool:
    node = context.view.nodes.get(other)
    if node is None:
        return False
    has_its_own = (other, Kind.CLIENT) in context.view.certificates
    return has_its_own or (node.is_ready and node.created_at > held.issued_at)


def _had_a_node(context: Context, held: NodeCertificate) -> bool:
    """A kubelet asks to serve only once it has a Node. One look does not see a deleted Node."""
    return any(
        each.kind is Kind.SERVING
        and each.requestor == NODE_USER_PREFIX + held.node
        and each.created_at >= held.issued_at
        for each in context.view.requests.of_node(held.node)
    )


@CAUSE.rule(subjects.certificates)
def credential_without_node(context: Context, held: NodeCertificate) -> Problem | None:
    view, name = context.view, held.node
    if not held.bootstrap or held.node_uid or view.nodes.get(name):
        return None
    gone = view.nodes.departed.get(name)
    if gone and gone.deleted_at and gone.deleted_at >= held.issued_at:
        return None
    if _had_a_node(context, held):
        return None
    # Without a history, only the Machine's nodeRef shows that a Node of this name did follow.
    if gone is None and linked_machine(context, name):
        return None
    if not context.overdue(held.issued_at) or context.passed(held.issued_at + _UNUSED_FOR):
        return None
    others = context.namesakes(name)
    if any(_joined_instead(context, other, held) for other, _ in others):
        return None
    if context.has(name, Cause.NODE_LABELS_REJECTED):
        return None
    other = others[0][0] if others else None
    guess = (
        f"The machine also goes by {other}, and its kubelet may only register as {name}."
        if other
        else "Most often the kubelet registers under another name, such as one with a domain."
    )
    return problem(
        CAUSE.id,
        name,
        held.issued_at,
        f"A credential was issued for {name}, and no Node of that name followed. {guess}",
        (
            f"{held.request_name} was issued at {rfc3339(held.issued_at)}.",
            *(f"{spelling} is the name on {where}." for spelling, where in others[:3]),
            "" if other else "The audit webhook or the kubelet's log would show the other name.",
        ),
        _rename_advice(context, name, other),
    )


@CAUSE.rule(subjects.waits, WITH_MACHINES)
def request_under_another_name(context: Context, wait: Wait) -> Problem | None:
    view, name = context.view, wait.node
    signed_in = wait.request.requestor.removeprefix(NODE_USER_PREFIX)
    if wait.request.from_a_node and alike(signed_in, name):
        summary = f"The kubelet's credential is for {signed_in}, and it asks as {name}."
        return about_wait(CAUSE.id, wait, summary, _rename_advice(context, signed_in, name))
    if first_label(name).lower() == "localhost":
        summary = f"A machine asks to join as {name}: it started its kubelet with no hostname."
        fix = "Give it its hostname by DHCP, reverse DNS or hostnamectl, and restart the kubelet."
        return about_wait(CAUSE.id, wait, summary, (fix, advised(context, CAUSE)[1]))
    machines, hosts = view.inventory.related_to(name)
    if name in view.policy.hosts or any(name in item.hostnames for item in (*machines, *hosts)):
        return None
    registered = view.nodes.get(name) is not None
    for other, where in context.namesakes(name):
        # Two Nodes may share a first label, and an Event remains after a name is corrected.
        if where != "a Node Event" and not (registered and view.nodes.get(other)):
            summary = f"The kubelet asks as {name}, and {where} has the name {other}."
            step = (
                f"Make the names equal: give the kubelet the hostname {other} and let it join "
                f"again, or correct {where}. On the node, this shows its names:",
                advised(context, CAUSE)[1],
            )
            return about_wait(CAUSE.id, wait, summary, step)
    return None


@CAUSE.rule(subjects.nodes, (NODES,))
def node_called_localhost(context: Context, node: Node) -> Problem | None:
    if not node.name.startswith("localhost") or first_label(node.name) != "localhost":
        return None
    fix = "Give the machine its hostname, delete this Node, and let it join again."
    return problem(
        CAUSE.id,
        node.name,
        node.created_at,
        f"A machine registered as {node.name}. Any other without a hostname will take its place.",
        (f"Its addresses: {listed(node.addresses)}.",),
        (fix, kubectl(context, "describe node", node.name)),
    )


_CREDENTIAL = rf"{Q}(?P<credential>{NAME}){Q}"
_TWO_NAMES = "The credential is for {credential}, but the kubelet calls itself {node}."

CAUSE.log_rule(
    "modify",
    (rf"node {_CREDENTIAL} (?:is not allowed to|cannot) modify node {NODE}",),
    _TWO_NAMES,
    precedence=Precedence.IDENTITY,
)
CAUSE.log_rule(
    "cannot",
    (rf"node {_CREDENTIAL} cannot read {NODE}, only its own Node",),
    _TWO_NAMES,
    precedence=Precedence.IDENTITY,
)
CAUSE.log_rule(
    "requesting",
    (
        r"with the same name as the requesting node",
        rf"(?<![\w.-]){NODE} is forbidden: User {Q}system:node:{_CREDENTIAL}",
    ),
    _TWO_NAMES,
    precedence=Precedence.IDENTITY,
)
CAUSE.log_rule(
    "requesting",
    (r"can only access (?:node lease|CSINode) with the same name as the requesting node",),
    "The credential of {who} is for another name than the one that its kubelet uses.",
    precedence=Precedence.IDENTITY,
)
CAUSE.log_rule(
    "deny",
    (
        rf"NODE DENY: {_CREDENTIAL}",
        rf'Resource:"(?:csinodes|leases|nodes)", Subresource:"\w{{0,20}}", Name:{NODE}',
    ),
    _TWO_NAMES,
    unless=r'Namespace:"(?!kube-node-lease")\w',
    precedence=Precedence.IDENTITY,
)
CAUSE.log_rule(
    "localhost",
    (
        r"(?:Attempting to register|Successfully registered) node",
        r"""node["=:{ ]{1,4}(?:name": ?")?(?P<node>localhost(?:\.localdomain)?)(?![\w.-])""",
    ),
    "The kubelet calls itself {node}: it started before the machine had its hostname.",
    precedence=Precedence.IDENTITY,
)


CAUSE.log_phrases(
    "The name of {who} cannot be a Node name: {reason}.",
    {
        "subdomain": r'(?:nodeRegistration\.name|Node "[^"]{1,253}" is invalid: metadata\.name):'
        r' Invalid value: "[^"]{0,253}"(?=.{0,60}subdomain)',
    },
)

CAUSE.advise(
    Platform.EKS,
    next_step="The node must use its instance's private DNS name, which its IAM role is mapped"
    " to. Check the VPC's DHCP domain name and any --hostname-override, then replace"
    " the instance. On the node:",
    command="hostname; hostname -f",
)
CAUSE.advise(
    *RANCHER,
    next_step="Make the names equal: correct the hostname or the node-name setting, and restart"
    " the service. On the node:",
    command="hostname; hostname -f",
)
CAUSE.advise(
    Platform.TALOS,
    next_step="Give the node a fixed hostname in its machine configuration. If the name has"
    " already changed, reset the node so that it gets a new credential.",
    command="talosctl get hostname; talosctl get nodename",
)
