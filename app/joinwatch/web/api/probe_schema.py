"""What a kubelet was seen to serve, as the API gives it."""

from datetime import datetime

from joinwatch.model.served import Probe, Reach
from joinwatch.web.api.routing import Schema, copied


class ServedCertificate(Schema, frozen=True):
    """`trusted` says whether it verified against the kubelet CA, and is null without a CA.

    `fault` says why a client would refuse it.
    """

    not_before: datetime
    not_after: datetime
    serial: str
    common_name: str
    names: tuple[str, ...]
    seen_at: datetime
    trusted: bool | None
    fault: str | None


class KubeletProbe(Schema, frozen=True):
    """The last attempt at a handshake. `unreachable` is no fault of the node."""

    at: datetime
    address: str
    port: int
    reach: Reach
    detail: str


def served_of(probe: Probe | None) -> ServedCertificate | None:
    if probe is None or (served := probe.served) is None:
        return None
    seen = {"seen_at": served.seen_at, "trusted": served.trusted, "fault": probe.fault}
    return copied(ServedCertificate, served.certificate, **seen)
