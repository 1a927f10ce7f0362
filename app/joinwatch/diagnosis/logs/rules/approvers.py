"""Messages from other approvers. They run elsewhere, so the logging host is never the node."""

from functools import partial

from joinwatch.diagnosis.logs.rules.rule import NODE, REASON, Q, Rule
from joinwatch.model.causes import Cause

_approver = partial(Rule, about_host=False)
_machine_approver = partial(Rule, about_host=False, openshift=True)

_NO_MACHINE = "The machine approver finds no Machine for {who}."
_DENIED = "An approver refuses the request of {who}. Its reason: {reason}."

RULES = (
    _machine_approver(
        Cause.APPROVER_BACKLOG_LIMIT,
        "pending",
        (
            r"too many recent pending CSRs seen(?:: (?P<pending>\d{1,9}))?",
            r"^(?:.{0,400}?Pending CSRs: (?P<pending>\d{1,9}); Max pending allowed: "
            r"(?P<limit>\d{1,9}))?",
        ),
        "The machine approver ignores every request, because too many are pending."
        " It counts {pending}. Its limit is {limit}.",
    ),
    _machine_approver(
        Cause.MACHINE_LINK_MISSING,
        "machine",
        (rf"No target machine(?: for node {NODE})?",),
        _NO_MACHINE,
    ),
    _machine_approver(
        Cause.MACHINE_LINK_MISSING,
        "machine",
        (rf"(?:failed|[Uu]nable) to find machine for node(?: {NODE}(?=[,\"\]]|$))?",),
        _NO_MACHINE,
    ),
    _machine_approver(
        Cause.SAN_NOT_IN_INVENTORY,
        "machine",
        (
            rf"(?:IP address|DNS name) {Q}(?P<address>[\w.:*-]{{1,253}}){Q} not in machine "
            r"(?:addresses|names):(?: (?P<known>[\w.: -]{1,300}))?",
        ),
        "The request asks for {address}, which its Machine does not list. The Machine has {known}.",
    ),
    _machine_approver(
        Cause.SAN_NOT_IN_INVENTORY,
        "missing",
        (r"Missing SAN in (?:DNSNames|IPAddresses)",),
        "The names in the request differ from the addresses of its Machine.",
    ),
    _machine_approver(
        Cause.DUPLICATE_NODE_NAME,
        "exists",
        (rf"node {NODE} already exists", r"cannot approve|not authorized"),
        "A bootstrap request names {node}, which is already a Node.",
    ),
    _approver(
        Cause.REQUESTER_IDENTITY_WRONG,
        "commonname",
        (rf"Mismatched CommonName system:node:{NODE} != (?P<user>[\w:/@.-]{{1,300}})",),
        "The request names {node}, but {user} filed it.",
    ),
    _approver(
        Cause.REQUESTER_IDENTITY_WRONG,
        "commonname",
        (r"CSR username does not match the parsed x509 certificate request commonname",),
        "The request was filed by someone other than the node that it names.",
    ),
    _approver(
        Cause.APPROVER_RULE_MISMATCH,
        "denying",
        (rf"Denying kubelet-serving CSR(?:.{{0,80}}?Reason: ?{REASON})?",),
        _DENIED,
    ),
    _approver(
        Cause.APPROVER_RULE_MISMATCH,
        "provider",
        (rf"did not pass the provider-specific tests(?:\. Reason: ?{REASON})?",),
        _DENIED,
    ),
    _approver(
        Cause.APPROVER_RULE_MISMATCH,
        "recognized",
        (r"not recognized as (?:a )?kubelet serving csr",),
        "An approver skips the request: it does not take it for a kubelet's serving request.",
    ),
    _machine_approver(
        Cause.APPROVER_RULE_MISMATCH,
        "creation",
        (r"(?P<reason>CSR creation time .{1,60}? not in range \([^)]{1,120}\))",),
        _DENIED,
    ),
    _machine_approver(
        Cause.APPROVER_RULE_MISMATCH,
        "already",
        (r"machine for node .{1,400}?(?P<reason>already has node ref)",),
        "The machine approver refuses a bootstrap request: the Machine still points at a Node.",
    ),
    _machine_approver(
        Cause.APPROVER_RULE_MISMATCH,
        "csr",
        (
            rf"(?:CSR \S{{1,253}} not authorized|serving cert error, cannot approve): {REASON}"
            r"|rejected as the flow is disabled",
        ),
        _DENIED,
    ),
    Rule(
        Cause.APPROVER_RULE_MISMATCH,
        "denied",
        (rf"certificate signing request is (?:denied|not approved)(?:, reason: {REASON})?",),
        _DENIED,
    ),
    _approver(
        Cause.APPROVER_UNAVAILABLE,
        "certificatesigningrequest",
        (
            rf"no matches for kind {Q}CertificateSigningRequest"
            r"|v1beta1\.CertificateSigningRequest: the server could not find the requested",
        ),
        "An approver uses a certificates API that this cluster no longer serves.",
    ),
    _approver(
        Cause.APPROVER_UNAVAILABLE,
        "serviceaccount",
        (
            rf"User {Q}(?P<user>system:serviceaccount:[\w:.-]{{1,320}}){Q} cannot "
            rf"(?P<verb>list|watch|update|patch) (?:resource )?{Q}certificatesigningrequests",
        ),
        "The approver {user} is not allowed to {verb} certificate requests.",
        unless="node-bootstrapper",
    ),
    _approver(
        Cause.APPROVER_UNAVAILABLE,
        "permitted",
        (rf"not permitted to approve requests with signerName {Q}(?P<signer>[\w./-]{{1,253}})",),
        "An approver is not allowed to approve for {signer}.",
    ),
    _approver(
        Cause.APPROVER_UNAVAILABLE,
        "prefix",
        (r"(?P<reason>Unable to parse IP prefix: [^\s,]{0,80}), exiting",),
        "An approver exits at start. Its reason: {reason}.",
    ),
    _approver(
        Cause.APPROVER_UNAVAILABLE,
        "approver",
        (
            r"CrashLoopBackOff|[Bb]ack-off.{0,20} restarting failed",
            r"(?:csr|cert|machine)-approver",
        ),
        "An approver's pod keeps crashing.",
    ),
    _approver(
        Cause.APPROVER_UNAVAILABLE,
        "traceback",
        (r"Traceback \(most recent call last\)", r"certificate_signing_request"),
        "An approver raised an exception while it handled a request. Its pod may still be Running.",
    ),
)
