from msgspec.structs import replace

from joinwatch.diagnosis.causes.serving_cert_untrusted import CAUSE
from joinwatch.model.served import Reach
from tests.checks.scenes import HOUR, NOW, issued, probed
from tests.diagnosis.causes.checking import Case, check_case, check_messages, each_case
from tests.diagnosis.causes.objects import ASKS, W1
from tests.diagnosis.problems.looking import IP, MINUTE, problems

RULE = "served_certificate_is_refused"
SELF_SIGNED = probed("w1", trusted=False, distrust="self-signed certificate")
CASES = {
    "it is self-signed, and no answer is no fault": Case(
        RULE,
        [W1, SELF_SIGNED],
        "does not verify against the kubelet CA (self-signed certificate)",
        [W1, replace(SELF_SIGNED, reach=Reach.UNREACHABLE)],
    ),
    "without a CA nothing is known": Case(
        RULE,
        [W1, probed("w1", has_dialled_address=False)],
        f"lacks the address {IP}",
        [W1, probed("w1", has_dialled_address=False, trusted=None)],
    ),
    "it is another node's, which k3s's plain subject is not": Case(
        RULE,
        [W1, probed(IP, subject="system:node:w2")],
        "another node, w2",
        [W1, probed(IP, subject="w1", of_a_kubelet=False)],
    ),
    "a certificate was issued since the probe": Case(
        RULE,
        [W1, issued(ASKS), SELF_SIGNED],
        "self-signed",
        [W1, SELF_SIGNED, issued(ASKS, NOW + MINUTE)],
    ),
}

MESSAGES = [
    (
        'Get "https://192.0.2.7:10250/stats": x509: certificate has expired or is not yet valid',
        None,
    ),
    (
        'Get "https://192.0.2.3:10250/metrics": cannot validate certificate because it'
        " doesn't contain any IP SANs",
        None,
    ),
    ("https://192.0.2.3:10250/metrics: certificate signed by unknown authority", None),
    ("error dialing backend: x509: certificate is not valid for any names", None),
]
LOOKALIKES = ["Generated self-signed cert (/var/lib/kubelet/pki/kubelet.crt)"]


@each_case(CASES)
def test_a_rule_fires_and_stays_quiet_in_a_similar_cluster(case):
    check_case(CAUSE, case)


def test_an_expired_certificate_is_one_root_cause():
    expired = probed(IP, start=NOW - 9 * HOUR, end=NOW - HOUR, trusted=False, distrust="expired")
    roots = {each.cause: each.caused_by for each in problems(W1, expired)}
    assert roots == {CAUSE.id: None, "cert-expiring": CAUSE.id}


def test_its_messages_show_it_and_lookalikes_do_not():
    check_messages(CAUSE, MESSAGES, LOOKALIKES)
