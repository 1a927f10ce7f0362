"""The catalogue of reasons why a node fails to join. The ids are part of the API."""

from enum import StrEnum

from joinwatch.model.value import Value


class Cause(StrEnum):
    CLIENT_CERT_MISSING = "client-cert-missing"
    SERVING_CERT_MISSING = "serving-cert-missing"
    NO_SERVING_APPROVER = "no-serving-approver"
    APPROVER_UNAVAILABLE = "approver-unavailable"
    APPROVER_BACKLOG_LIMIT = "approver-backlog-limit"
    APPROVER_RULE_MISMATCH = "approver-rule-mismatch"
    REQUESTS_PILING_UP = "requests-piling-up"
    MACHINE_LINK_MISSING = "machine-link-missing"
    MACHINE_HOSTNAME_MISSING = "machine-hostname-missing"
    MACHINE_WITHOUT_NODE = "machine-without-node"
    SAN_NOT_IN_INVENTORY = "san-not-in-inventory"
    NODE_NAME_MISMATCH = "node-name-mismatch"
    REQUESTER_IDENTITY_WRONG = "requester-identity-wrong"
    DUPLICATE_NODE_NAME = "duplicate-node-name"
    NODE_ADDRESS_CHANGED = "node-address-changed"
    NO_NODE_ADDRESSES = "no-node-addresses"
    CLIENT_CERT_EXPIRED = "client-cert-expired"
    CERT_EXPIRING = "cert-expiring"
    SIGNER_NOT_ISSUING = "signer-not-issuing"
    SIGNER_REFUSED = "signer-refused"
    SIGNER_DROPS_SANS = "signer-drops-sans"
    CONTROLLER_MANAGER_DOWN = "controller-manager-down"
    BOOTSTRAP_TOKEN_INVALID = "bootstrap-token-invalid"
    BOOTSTRAP_RBAC_MISSING = "bootstrap-rbac-missing"
    CREDENTIALS_REJECTED = "credentials-rejected"
    CA_MISMATCH = "ca-mismatch"
    CLOCK_SKEW = "clock-skew"
    API_UNREACHABLE = "api-unreachable"
    NODE_LABELS_REJECTED = "node-labels-rejected"
    NODE_DELETED_BY_CLOUD = "node-deleted-by-cloud"
    CSR_NOT_SIGNED = "csr-not-signed"
    NODE_NOT_READY = "node-not-ready"
    UNSAFE_APPROVAL = "unsafe-approval"


class CauseSource(StrEnum):
    WATCH = "watch"
    AUDIT = "audit"
    LOG = "log"


class CauseInfo(Value, frozen=True):
    title: str
    sources: frozenset[CauseSource]
    rank: int
    """Lower is more decisive. No two causes share a rank."""


_W, _A, _L = CauseSource.WATCH, CauseSource.AUDIT, CauseSource.LOG

# Root causes stand before their symptoms. An unreachable API server stands late: every restart
# of a control plane logs it, and any other finding shows that the server did answer.
_MOST_DECISIVE_FIRST = (
    (Cause.UNSAFE_APPROVAL, "An unsafe request was approved", {_W}),
    (Cause.CLOCK_SKEW, "A clock is wrong", {_L}),
    (Cause.CA_MISMATCH, "The node trusts another certificate authority", {_L}),
    (Cause.CONTROLLER_MANAGER_DOWN, "The controller manager is down", {_W, _L}),
    (Cause.CLIENT_CERT_EXPIRED, "The client certificate has expired", {_W, _L}),
    (Cause.BOOTSTRAP_TOKEN_INVALID, "The bootstrap token is not valid", {_A, _L}),
    (Cause.REQUESTER_IDENTITY_WRONG, "The node signs in under the wrong identity", {_W, _L}),
    (Cause.NODE_NAME_MISMATCH, "The node goes by two names", {_W, _A, _L}),
    (Cause.BOOTSTRAP_RBAC_MISSING, "Bootstrap permissions are missing", {_W, _A, _L}),
    (Cause.DUPLICATE_NODE_NAME, "Two machines claim one node name", {_W, _L}),
    (Cause.NODE_LABELS_REJECTED, "The node asks for labels that it may not set", {_A, _L}),
    (Cause.NODE_DELETED_BY_CLOUD, "A cloud controller deleted the Node", {_W, _L}),
    (Cause.SIGNER_REFUSED, "The signer refused an approved request", {_W}),
    (Cause.SIGNER_NOT_ISSUING, "Approved, but no certificate follows", {_W}),
    (Cause.SIGNER_DROPS_SANS, "The signer leaves names out of the certificate", {_W}),
    (Cause.APPROVER_BACKLOG_LIMIT, "The approver has stopped at its backlog limit", {_W, _L}),
    (Cause.APPROVER_UNAVAILABLE, "Another approver has stopped working", {_W, _A, _L}),
    (Cause.MACHINE_HOSTNAME_MISSING, "The Machine has no hostname", {_W}),
    (Cause.MACHINE_LINK_MISSING, "No Machine is linked to the node", {_W, _L}),
    (Cause.SAN_NOT_IN_INVENTORY, "A requested address is not on the Machine", {_W, _L}),
    (Cause.APPROVER_RULE_MISMATCH, "Another approver's rules refuse the request", {_W, _L}),
    (Cause.NO_SERVING_APPROVER, "Nothing approves serving certificates", {_W}),
    (Cause.NO_NODE_ADDRESSES, "The Node has no addresses", {_W}),
    (Cause.NODE_ADDRESS_CHANGED, "The node's address is not in its certificate", {_W, _L}),
    (Cause.CREDENTIALS_REJECTED, "The API server rejects the node's credentials", {_A, _L}),
    (Cause.API_UNREACHABLE, "The API server cannot be reached", {_L}),
    (Cause.MACHINE_WITHOUT_NODE, "A machine has not asked to join", {_W}),
    (Cause.CLIENT_CERT_MISSING, "The node has no client certificate", {_W, _A, _L}),
    (Cause.SERVING_CERT_MISSING, "The node has no serving certificate", {_W, _L}),
    (Cause.CERT_EXPIRING, "A certificate is about to expire", {_W}),
    (Cause.CSR_NOT_SIGNED, "The kubelet gave up waiting for a certificate", {_L}),
    (Cause.NODE_NOT_READY, "The Node is not Ready", {_W}),
    (Cause.REQUESTS_PILING_UP, "Requests are piling up", {_W}),
)

CAUSES: dict[Cause, CauseInfo] = {
    cause: CauseInfo(title=title, sources=frozenset(sources), rank=rank)
    for rank, (cause, title, sources) in enumerate(_MOST_DECISIVE_FIRST)
}
