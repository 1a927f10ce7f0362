"""What each kubelet was seen to serve. It is held in memory only, and probed again at a start."""

from collections.abc import Iterator

from joinwatch.model.audit import Verdict
from joinwatch.model.names import NODE_USER_PREFIX
from joinwatch.model.nodes import Node
from joinwatch.model.requests import Kind, NodeCertificate, Request
from joinwatch.model.served import Probe, Served


def serves_against_audit(request: Request) -> bool:
    """Whether it was approved against the audit, for any signer, to act as a server."""
    return (
        request.final_verdict in (Verdict.REVIEW, Verdict.BLOCKED)
        and (request.issued or bool(request.decision and request.decision.approved))
        and (request.kind is Kind.SERVING or "server auth" in request.usages)
    )


def overruled_names(request: Request) -> set[str]:
    """The nodes whose served certificate may have come of this approval against the audit."""
    if not serves_against_audit(request):
        return set()
    # A crafted request can be signed for another name than the one that we read in it.
    signed = request.certificate.common_name if request.certificate else ""
    return {name for name in (request.node, signed.removeprefix(NODE_USER_PREFIX)) if name}


class Probes:
    def __init__(self) -> None:
        self.enabled = False
        # Where the kubelet CA came from, for sentences.
        self.ca_source = ""
        # Names with an approval against the audit since we started. The store has earlier ones.
        self.overruled: set[str] = set()
        self._by_node: dict[str, Probe] = {}

    def __iter__(self) -> Iterator[Probe]:
        return iter(self._by_node.values())

    def of(self, node: Node | None) -> Probe | None:
        probe = self._by_node.get(node.name) if node else None
        return probe if probe and node and probe.node_uid == node.uid else None

    def named(self, node: str) -> Probe | None:
        return self._by_node.get(node)

    def put(self, probe: Probe) -> Probe | None:
        """Returns the one that it replaces."""
        old, self._by_node[probe.node] = self._by_node.get(probe.node), probe
        return old

    def forget(self, node: str) -> None:
        self._by_node.pop(node, None)

    def note_request(self, request: Request) -> None:
        if self.enabled:
            self.overruled |= overruled_names(request)

    def in_use(self, node: Node | None, issued: NodeCertificate | None) -> Served | None:
        """What the kubelet serves, unless we have seen it get a newer certificate since."""
        probe = self.of(node)
        if probe is None or probe.served is None or probe.other_node:
            return None
        if issued and issued.node_uid == probe.node_uid:
            same = issued.certificate.serial == probe.served.certificate.serial
            if not same and probe.served.seen_at < issued.issued_at:
                return None
        return probe.served

    def as_evidence(
        self, node: Node | None, issued: NodeCertificate | None, request: Request
    ) -> Served | None:
        """What the kubelet serves, if all that we know of its origin is that it is served."""
        probe = self.of(node) if request.kind is Kind.SERVING else None
        served = probe.served if probe else None
        if probe is None or served is None or probe.node in self.overruled:
            return None
        # The node keeps its old keys, so it could show whichever certificate suits it.
        if issued and (
            issued.against_audit or served.certificate.not_before <= issued.certificate.not_before
        ):
            return None
        # Looking back, a request must not be backed by its own result.
        if request.decision and served.first_seen_at > max(request.decision.at, request.created_at):
            return None
        own = request.certificate and request.certificate.serial == served.certificate.serial
        return None if own else served
