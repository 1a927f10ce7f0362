"""Cases for the rules that read audit events."""

from joinwatch.model.sightings import Seen
from tests.checks.scenes import (
    HOUR,
    NOW,
)
from tests.diagnosis.problems.looking import (
    IP,
    LATER,
    MINUTE,
    Case,
    sighting,
)
from tests.diagnosis.problems.watched_cases import JUST_JOINED

TOKEN, APPROVER = "system:bootstrap:abcdef", "system:serviceaccount:ops:approver"
GOT_IN = sighting(Seen.ADDRESS_GOT_IN)
BEFORE = {"last_at": LATER - MINUTE}
WRONG_NAME = sighting(Seen.WRONG_NAME, "system:node:w1", "w1.ec2.internal")
LABELS = sighting(Seen.LABELS_REFUSED, "system:node:w1", "w1", message="following labels: a/b")


AUDITED = {
    "an anonymous kubelet has no request, until its Node registers": Case(
        "anonymous_kubelet",
        [sighting(Seen.ANONYMOUS, name="w1")],
        "claims to be w1",
        [sighting(Seen.ANONYMOUS, name="w1"), JUST_JOINED],
    ),
    "a nameless anonymous caller, unless it stopped after a few tries": Case(
        "anonymous_address",
        [sighting(Seen.ANONYMOUS)],
        IP,
        [sighting(Seen.ANONYMOUS, first_at=NOW + MINUTE, last_at=NOW + MINUTE)],
    ),
    "an approver is forbidden, until it gets through": Case(
        "forbidden_to_approve",
        [sighting(Seen.APPROVAL_FORBIDDEN, APPROVER)],
        APPROVER,
        [
            sighting(Seen.APPROVAL_FORBIDDEN, APPROVER, **BEFORE),
            sighting(Seen.USER_GOT_IN, APPROVER),
        ],
    ),
    "a credential is refused another name, until a Node registers": Case(
        "registers_under_another_name",
        [WRONG_NAME],
        "for w1, and it tries to register as w1.ec2.internal",
        [WRONG_NAME, JUST_JOINED],
    ),
    "a token gets 401, until that machine files a request": Case(
        "token_not_accepted",
        [sighting(Seen.TOKEN_REJECTED)],
        "gets 401",
        [sighting(Seen.TOKEN_REJECTED, **BEFORE), GOT_IN],
    ),
    "kubeadm polls cluster-info, which a healthy join reads twice": Case(
        "token_not_accepted",
        [sighting(Seen.DISCOVERY)],
        "no signature",
        [sighting(Seen.DISCOVERY, count=2)],
    ),
    "a bootstrapper is forbidden to file, until it does": Case(
        "forbidden_to_file",
        [sighting(Seen.FILING_FORBIDDEN, TOKEN)],
        TOKEN,
        [sighting(Seen.FILING_FORBIDDEN, TOKEN, **BEFORE), sighting(Seen.USER_GOT_IN, TOKEN)],
    ),
    "a kubelet gets 401, until it falls silent": Case(
        "bare_401",
        [sighting(Seen.UNAUTHORIZED, name="w1")],
        "claims to be w1",
        [sighting(Seen.UNAUTHORIZED, name="w1", first_at=NOW - HOUR, last_at=NOW - MINUTE)],
    ),
    "labels are refused, until the Node registers": Case(
        "labels_refused", [LABELS], "may not set: a/b", [LABELS, JUST_JOINED]
    ),
}
