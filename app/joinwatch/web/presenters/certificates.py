"""Each node's client and serving certificate, and whether its renewal is late."""

from datetime import UTC, datetime

from joinwatch.model.nodes import Node
from joinwatch.model.requests import Certificate, Kind
from joinwatch.model.served import Probe, Reach
from joinwatch.model.value import Value, now
from joinwatch.view.reader import ViewReader
from joinwatch.view.renewals import spell_hiding_renewal

_NEVER = datetime.max.replace(tzinfo=UTC)


class Expiry(Value, frozen=True):
    kind: Kind
    certificate: Certificate
    # None if we only saw it served.
    request_uid: str | None
    expired: bool
    late: bool
    # It is late, and a renewal may have come and gone while we were not watching.
    renewal_unknown: bool = False


class Holder(Value, frozen=True):
    node: str
    client: Expiry | None
    serving: Expiry | None
    probe: Probe | None = None

    @property
    def seen(self) -> list[Expiry]:
        return [each for each in (self.client, self.serving) if each]

    @property
    def soonest(self) -> datetime:
        return min((each.certificate.not_after for each in self.seen), default=_NEVER)

    @property
    def late(self) -> bool:
        return any(each.late for each in self.seen)


def holders(view: ViewReader) -> list[Holder]:
    at = now()
    found = [
        Holder(
            node.name,
            _expiry(view, node, Kind.CLIENT, at),
            _expiry(view, node, Kind.SERVING, at),
            view.probes.of(node),
        )
        for node in view.nodes
    ]
    return sorted(found, key=lambda holder: (holder.soonest, holder.node))


def current_certificate(view: ViewReader, node: Node, kind: Kind) -> Certificate | None:
    """What the kubelet was seen to serve, or else the last that we saw issued to this Node."""
    held = view.certificates.get((node.name, kind))
    if kind is Kind.SERVING and (served := view.probes.in_use(node, held)):
        return served.certificate
    return held.certificate if held and held.node_uid == node.uid else None


def _expiry(view: ViewReader, node: Node, kind: Kind, at: datetime) -> Expiry | None:
    certificate = current_certificate(view, node, kind)
    if certificate is None:
        return None
    held, late = view.certificates.get((node.name, kind)), at >= certificate.renewed_by
    if held and certificate is held.certificate:
        unknown = late and spell_hiding_renewal(view, held) is not None
    else:
        probe = view.probes.of(node)
        unknown = late and probe is not None and probe.reach is not Reach.ANSWERED
    uid = held.request_uid if held and held.certificate.serial == certificate.serial else None
    return Expiry(kind, certificate, uid, at >= certificate.not_after, late, unknown)
