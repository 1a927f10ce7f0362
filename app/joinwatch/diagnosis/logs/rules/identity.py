"""Messages about who the node is."""

from joinwatch.diagnosis.logs.rules.rule import NODE, Q, Rule
from joinwatch.diagnosis.logs.wrapping import NAME
from joinwatch.model.causes import Cause

_CREDENTIAL = rf"{Q}(?P<credential>{NAME}){Q}"
_TWO_NAMES = "The credential is for {credential}, but the kubelet calls itself {node}."
_PASSWORD = "The server holds another node password for {who}: the name was used before."

RULES = (
    Rule(
        Cause.REQUESTER_IDENTITY_WRONG,
        "user",
        (r"""[Uu]ser ["']{1,2}(?P<user>system:node:(?:\{\{\w{1,40}\}\})?)["']""",),
        "The kubelet of {who} signs in as {user}, which holds no node name.",
    ),
    Rule(
        Cause.REQUESTER_IDENTITY_WRONG,
        "unknown",
        (r"unknown node for user",),
        "The API server cannot tell a node from the user that {who} signs in as.",
    ),
    Rule(
        Cause.REQUESTER_IDENTITY_WRONG,
        "cn",
        (rf"can only create a node CSR with CN=(?P<user>system:node:{NAME})",),
        "The kubelet signs in as {user}, but asks for a certificate in another node's name.",
    ),
    Rule(
        Cause.REQUESTER_IDENTITY_WRONG,
        "cannot",
        (
            rf"User {Q}(?P<user>(?!system:|kubelet-bootstrap)\w[\w:/@.+=-]{{0,200}}){Q}"
            rf" cannot create (?:resource )?{Q}nodes\b",
        ),
        "The kubelet of {who} signs in as {user}, which is not a node's identity.",
    ),
    Rule(
        Cause.NODE_NAME_MISMATCH,
        "modify",
        (rf"node {_CREDENTIAL} (?:is not allowed to|cannot) modify node {NODE}",),
        _TWO_NAMES,
    ),
    Rule(
        Cause.NODE_NAME_MISMATCH,
        "cannot",
        (rf"node {_CREDENTIAL} cannot read {NODE}, only its own Node",),
        _TWO_NAMES,
    ),
    Rule(
        Cause.NODE_NAME_MISMATCH,
        "requesting",
        (
            r"with the same name as the requesting node",
            rf"(?<![\w.-]){NODE} is forbidden: User {Q}system:node:{_CREDENTIAL}",
        ),
        _TWO_NAMES,
    ),
    Rule(
        Cause.NODE_NAME_MISMATCH,
        "requesting",
        (r"can only access (?:node lease|CSINode) with the same name as the requesting node",),
        "The credential of {who} is for another name than the one that its kubelet uses.",
    ),
    Rule(
        Cause.NODE_NAME_MISMATCH,
        "deny",
        (
            rf"NODE DENY: {_CREDENTIAL}",
            rf'Resource:"(?:csinodes|leases|nodes)", Subresource:"\w{{0,20}}", Name:{NODE}',
        ),
        _TWO_NAMES,
        unless=r'Namespace:"(?!kube-node-lease")\w',
    ),
    Rule(
        Cause.NODE_NAME_MISMATCH,
        "localhost",
        (
            r"(?:Attempting to register|Successfully registered) node",
            r"""node["=:{ ]{1,4}(?:name": ?")?(?P<node>localhost(?:\.localdomain)?)(?![\w.-])""",
        ),
        "The kubelet calls itself {node}: it started before the machine had its hostname.",
    ),
    Rule(
        Cause.DUPLICATE_NODE_NAME,
        "exists",
        (rf"a Node with name {NODE} (?:and status \S{{1,20}} )?already exists in the cluster",),
        "A Node named {node} is already in the cluster.",
    ),
    Rule(Cause.DUPLICATE_NODE_NAME, "password", (r"Node password rejected",), _PASSWORD),
    Rule(
        Cause.DUPLICATE_NODE_NAME,
        "password",
        (rf"[Nn]ode password validation failed for \[?{NODE}",),
        _PASSWORD,
    ),
    Rule(
        Cause.DUPLICATE_NODE_NAME,
        "password",
        (rf"unable to verify password for node {NODE}", r"does not match"),
        _PASSWORD,
    ),
    Rule(
        Cause.DUPLICATE_NODE_NAME,
        "hash",
        (rf"unable to verify hash for node {NODE}: hash does not match",),
        _PASSWORD,
    ),
)
