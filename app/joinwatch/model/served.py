"""What a kubelet was seen to serve. The node chose where we looked, and what we were shown."""

from datetime import datetime
from enum import StrEnum

from msgspec.structs import replace

from joinwatch.model.names import NODE_USER_PREFIX
from joinwatch.model.requests import Certificate
from joinwatch.model.value import Value


class Reach(StrEnum):
    ANSWERED = "answered"
    # Something took the connection, and completed no handshake.
    NO_HANDSHAKE = "no-handshake"
    # This says nothing about the node: the way may be closed to us alone.
    UNREACHABLE = "unreachable"
    NOT_DIALLED = "not-dialled"


class Served(Value, frozen=True):
    """A certificate whose key was used in a handshake with us."""

    certificate: Certificate
    first_seen_at: datetime
    seen_at: datetime
    # Whether it chains to the kubelet CA and was valid then. None if we have no CA.
    trusted: bool | None = None
    distrust: str = ""
    has_dialled_address: bool = False
    # It has the subject and the usage that the kubelet-serving signer gives.
    of_a_kubelet: bool = False
    # The stored history was read, and has no approval against the audit in this node's name.
    clean_history: bool = False


class Probe(Value, frozen=True):
    """The last attempt at a handshake with one Node's kubelet."""

    node: str
    node_uid: str
    address: str
    port: int
    at: datetime
    reach: Reach
    detail: str = ""
    # While the kubelet is unreachable, this is from an earlier attempt.
    served: Served | None = None

    def is_news_after(self, old: "Probe") -> bool:
        served = self.served
        if served and old.served and served.seen_at < served.certificate.renewed_by:
            served = replace(served, seen_at=old.served.seen_at)
        return replace(self, at=old.at, served=served) != old

    @property
    def endpoint(self) -> str:
        host = f"[{self.address}]" if ":" in self.address else self.address
        return f"{host}:{self.port}"

    @property
    def other_node(self) -> str | None:
        """The node that the certificate was issued to, if that is not this one."""
        subject = self.served.certificate.common_name if self.served else ""
        name = subject.removeprefix(NODE_USER_PREFIX)
        return name if name not in (subject, self.node) else None

    @property
    def fault(self) -> str | None:
        """Why a client that dials the same address refuses what is served there now."""
        served = self.served
        if served is None or self.reach is not Reach.ANSWERED or served.trusted is None:
            return None
        if not served.trusted:
            return f"does not verify against the kubelet CA ({served.distrust})"
        if self.other_node:
            return f"was issued to another node, {self.other_node}"
        return None if served.has_dialled_address else f"lacks the address {self.address}"
