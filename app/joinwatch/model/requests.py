"""Certificate signing requests, and the certificates issued for them."""

from datetime import datetime
from enum import StrEnum

from joinwatch.model.audit import AuditTiming, Objection, Verdict
from joinwatch.model.matching import Matcher
from joinwatch.model.names import NODE_USER_PREFIX
from joinwatch.model.value import Value

CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client-kubelet"
SERVING_SIGNER = "kubernetes.io/kubelet-serving"


class Kind(StrEnum):
    CLIENT = "client"
    SERVING = "serving"
    OTHER = "other"


KIND_OF_SIGNER = {CLIENT_SIGNER: Kind.CLIENT, SERVING_SIGNER: Kind.SERVING}


class State(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    ISSUED = "issued"
    DENIED = "denied"
    FAILED = "failed"


class Content(Value, frozen=True):
    """What the request's PEM asks for. If it has a `defect`, the other fields are only a hint."""

    common_name: str = ""
    dns_names: tuple[str, ...] = ()
    ips: tuple[str, ...] = ()
    key_type: str = ""
    key_bits: int = 0
    defect: str | None = None
    # The defect is only a shape that we cannot read safely. It is no sign of bad intent.
    unreadable: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return self.dns_names + self.ips


class Decision(Value, frozen=True):
    """The Approved or Denied condition."""

    approved: bool
    at: datetime
    reason: str = ""
    message: str = ""
    # The field manager that wrote it. Only audit events and our ledger name a user.
    program: str = ""


class Certificate(Value, frozen=True):
    not_before: datetime
    not_after: datetime
    serial: str
    common_name: str = ""
    dns_names: tuple[str, ...] = ()
    ips: tuple[str, ...] = ()
    issued_at: datetime | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.dns_names + self.ips

    @property
    def renewed_by(self) -> datetime:
        """A kubelet renews at 70% to 90% of a certificate's life. After this time it is late."""
        return self.not_before + (self.not_after - self.not_before) * 0.9


class Request(Value, frozen=True):
    uid: str
    name: str
    created_at: datetime
    signer: str
    requestor: str
    content: Content
    # The node that the request names, or failing that the node that filed it.
    node: str | None = None
    groups: tuple[str, ...] = ()
    usages: tuple[str, ...] = ()
    expiration_seconds: int | None = None
    decision: Decision | None = None
    failure: str | None = None
    issued: bool = False
    # None when not issued, or when what the signer wrote cannot be read.
    certificate: Certificate | None = None
    # Orders requests filed within one second: the resourceVersion when first seen pending.
    position: int = 0
    superseded: bool = False
    deleted_at: datetime | None = None
    # What the audit on record says, once the request has stopped waiting.
    final_verdict: Verdict | None = None
    final_headline: str = ""
    final_timing: AuditTiming | None = None
    final_audit_at: datetime | None = None
    # True if the watch showed its last state. Otherwise `deleted_at` is only when we noticed that
    # it was gone.
    deletion_seen: bool = False
    # The audit blocked it when we first saw it, so it supersedes no honest request.
    blocked_on_arrival: bool = False
    # When we first saw it, its name was expected from another bootstrap token.
    unexpected_token: bool = False
    # Why the audit on record speaks against it, if its verdict is `review`.
    final_objection: Objection | None = None

    @property
    def kind(self) -> Kind:
        return KIND_OF_SIGNER.get(self.signer) or Kind.OTHER

    @property
    def state(self) -> State:
        if self.failure is not None:
            return State.FAILED
        if self.decision is not None and not self.decision.approved:
            return State.DENIED
        if self.issued:
            return State.ISSUED
        return State.PENDING if self.decision is None else State.APPROVED

    @property
    def waiting(self) -> bool:
        # Not through `state`: this is read very often, and enum members are slow to look up.
        undecided = self.decision is None and self.failure is None and not self.issued
        return undecided and self.deleted_at is None

    @property
    def end_unknown(self) -> bool:
        """Whether it may have been decided or issued between our last look and its deletion."""
        unfinished = self.state in (State.PENDING, State.APPROVED)
        return unfinished and self.deleted_at is not None and not self.deletion_seen

    @property
    def from_a_node(self) -> bool:
        return self.requestor.startswith(NODE_USER_PREFIX)

    @property
    def is_bootstrap(self) -> bool:
        return self.signer == CLIENT_SIGNER and not self.from_a_node

    @property
    def order(self) -> tuple[datetime, int]:
        return self.created_at, self.position

    def matches(self, wanted: Matcher) -> bool:
        """By what it says itself. The other names of its node are not known here."""
        signer = None if self.signer in KIND_OF_SIGNER else self.signer
        in_part = wanted.matches(self.name, self.node, signer, *self.content.names)
        return in_part or wanted.matches_whole(self.uid, self.signer, self.requestor)


class Documents(Value, frozen=True):
    """A request's PEM texts. They go to the store and are not held in memory."""

    uid: str
    request_pem: str = ""
    certificate_pem: str = ""


class NodeCertificate(Value, frozen=True):
    """The last certificate of one kind issued in a node's name."""

    node: str
    kind: Kind
    certificate: Certificate
    request_uid: str
    request_name: str
    requested_at: datetime
    issued_at: datetime
    # The Node that it belongs to. It is None until one is known, and never changes after that.
    node_uid: str | None = None
    bootstrap: bool = False
    position: int = 0
    # It was approved although the audit said `review` or `blocked`, so it cannot back a later
    # request.
    against_audit: bool = False


class Approver(Value, frozen=True):
    """The last approval of one kind by one program, which may be joinwatch."""

    kind: Kind
    program: str
    bootstrap: bool
    decision: Decision
    request_name: str
    node: str | None = None

    @property
    def key(self) -> str:
        return f"{self.kind}/{'bootstrap' if self.bootstrap else 'node'}/{self.program}"
