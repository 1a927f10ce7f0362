from msgspec.structs import replace

from joinwatch.diagnosis.causes.cert_expiring import CAUSE
from joinwatch.model.served import Reach
from tests.checks.scenes import HOUR, NOW, node, probed
from tests.diagnosis.causes.checking import Case, check_case, each_case
from tests.diagnosis.causes.objects import (
    ASKS,
    W1,
    event,
)
from tests.diagnosis.problems.looking import IP, LATER, MINUTE, lasting

WARNED, CA_WARNED = (event(f"{ca}CertificateExpirationWarning", "in 80 days") for ca in ("", "CA"))
LATE = {"start": LATER - 95 * MINUTE, "end": LATER + 5 * MINUTE}
CASES = {
    "what is served is late, and is the node's own": Case(
        "served_certificate_is_late",
        [W1, probed(IP, **LATE)],
        "serves a certificate that expires at",
        [W1, probed(IP, subject="system:node:w2", **LATE)],
    ),
    "an unreachable kubelet may have renewed": Case(
        "served_certificate_is_late",
        [W1, replace(probed(IP, **LATE), reach=Reach.UNREACHABLE)],
        "Whether it was renewed is unknown",
        [W1, replace(probed(IP), reach=Reach.UNREACHABLE)],
    ),
    "the probe shows a renewal that we missed": Case(
        "renewal_is_late",
        [W1, lasting(ASKS, **LATE)],
        "expires at",
        [W1, lasting(ASKS, **LATE), probed(IP)],
    ),
    "a certificate is past 90% of its life, and not at 85%": Case(
        "renewal_is_late",
        [W1, lasting(ASKS, LATER - 95 * MINUTE, LATER + 5 * MINUTE)],
        "expires at",
        [W1, lasting(ASKS, LATER - 85 * MINUTE, LATER + 15 * MINUTE)],
    ),
    "k3s warns, until it is restarted": Case(
        "distribution_warns_of_expiry",
        [W1, WARNED],
        'k3s warns about certificates on w1: "in 80 days"',
        [W1, WARNED, event("Starting", at=LATER)],
    ),
    "a restart renews no CA": Case(
        "distribution_warns_of_expiry",
        [node(IP, kubelet_version="v1.31.2+rke2r1"), CA_WARNED, event("Starting", at=LATER)],
        "rke2 warns about CA",
        [W1, CA_WARNED, event("CertificateExpirationOK", at=LATER)],
    ),
    "an old warning counts only while it is repeated": Case(
        "distribution_warns_of_expiry",
        [W1, replace(WARNED, at=NOW - 9 * HOUR, last_at=NOW)],
        "k3s warns",
        [W1, replace(WARNED, at=NOW - 9 * HOUR)],
    ),
}


@each_case(CASES)
def test_a_rule_fires_and_stays_quiet_in_a_similar_cluster(case):
    check_case(CAUSE, case)
