"""Two requestors ask to join under one name."""

from datetime import timedelta
from itertools import permutations

import pytest
from msgspec.structs import replace

from joinwatch.checks.audit import audit
from joinwatch.checks.objection import objection_in
from joinwatch.checks.permission import why_not
from joinwatch.model.actors import Actor
from joinwatch.model.audit import AuditTiming
from joinwatch.model.decisions import Order
from joinwatch.model.requests import Decision
from joinwatch.sandbox.access import BOOTSTRAPPER, OPENSHIFT_BOOTSTRAPPER, Identity
from joinwatch.view.evidence import gather
from tests.checks.scenes import NOW, bootstrap, scene

POLICY = "hosts: [{name: w1}]"
OTHER = Identity("system:bootstrap:other1", BOOTSTRAPPER.groups)
APPROVED = {"decision": Decision(True, NOW)}
DENIED = {"decision": Decision(False, NOW)}


def ago(minutes, by=BOOTSTRAPPER, **fields):
    return bootstrap(by=by, created_at=NOW - timedelta(minutes=minutes), **fields)


def audited(view, request):
    held = view.requests.get(request.uid)
    return audit(held, gather(view, held, NOW))


def standing(view, request):
    held = view.requests.get(request.uid)
    if held is None or not held.waiting:
        return "over"
    found = audited(view, held)
    return "superseded" if held.superseded else found.verdict + " rival" * found.contested


CASES = {
    "another token takes nothing over": ([ago(5), ago(1, OTHER)], "review rival, consistent rival"),
    "one token's retries fold": ([ago(9), ago(5), ago(1)], "superseded, superseded, verified"),
    "each rival's retries fold under it": (
        [ago(9), ago(7, OTHER), ago(5), ago(1, OTHER)],
        "superseded, superseded, review rival, consistent rival",
    ),
    "another kind of bootstrapper is a rival too": (
        [ago(5), ago(1, OPENSHIFT_BOOTSTRAPPER)],
        "consistent rival, consistent rival",
    ),
    "a new token follows a request that was given up": (
        [ago(20), ago(1, OTHER)],
        "superseded, verified",
    ),
    "a one-shot bootstrap waits for an hour": (
        [replace(ago(50), name="node-csr-x"), ago(1, OTHER)],
        "review rival, consistent rival",
    ),
    "a blocked request is no reason for review": (
        [ago(5), ago(1, OTHER, key="rsa1024")],
        "consistent rival, blocked rival",
    ),
    "a denied request is no rival": ([ago(5), ago(1, OTHER, **DENIED)], "verified, over"),
}


@pytest.mark.parametrize(("filed", "expected"), CASES.values(), ids=CASES)
def test_in_whatever_order_they_are_listed(filed, expected):
    for listed in permutations(filed):
        view = scene(POLICY, *listed)
        assert ", ".join(standing(view, request) for request in filed) == expected


ENDINGS = {
    "denying the later restores the earlier": (1, DENIED, "verified"),
    "denying the earlier restores the later": (0, DENIED, "verified"),
    "approving the later supersedes the earlier": (1, APPROVED, "superseded"),
    "approving the earlier does not free the later": (0, APPROVED, "consistent rival"),
    "deleting the later decides nothing for the earlier": (1, {"deleted_at": NOW}, "superseded"),
}


@pytest.mark.parametrize(("index", "change", "expected"), ENDINGS.values(), ids=ENDINGS)
def test_what_becomes_of_the_other(index, change, expected):
    filed = [ago(5), ago(1, OTHER)]
    view = scene(POLICY, *filed, replace(filed[index], **change))
    assert standing(view, filed[1 - index]) == expected


def test_a_flood_hides_no_rival():
    honest, last = ago(5), ago(1, OTHER)
    flood = [replace(last, uid=f"flood-{n}", position=-n) for n in range(250, 0, -1)]
    view = scene(POLICY, honest, *flood, last)
    assert [standing(view, each) for each in (honest, last)] == ["review rival", "consistent rival"]


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize(
    ("approve", "read", "how", "outcome"),
    [
        pytest.param(True, True, {}, None, id="by itself, after reading"),
        pytest.param(True, False, {}, "contested", id="by itself, unread"),
        pytest.param(True, True, {"skip_superseded": True}, "contested", id="in bulk"),
        pytest.param(True, True, {"by_rule": True}, "evidence-changed", id="by a rule"),
        pytest.param(False, False, {}, None, id="a denial"),
    ],
)
def test_neither_is_approved_unread(index, approve, read, how, outcome):
    filed = [ago(5), ago(1, OTHER)]
    request = filed[index]
    found = audited(scene(POLICY, *filed), request)
    order = Order(request.uid, approve, Actor("ann"), "Why", found.digest if read else None, **how)
    refusal = why_not(order, request, found)
    assert (refusal and refusal[0]) == outcome


def test_a_rival_is_no_objection_to_another_approvers_choice():
    first = ago(5)
    found = audited(scene(POLICY, first, ago(1, OTHER)), first)
    assert "dropped" not in found.headline
    assert objection_in(found.made(AuditTiming.AT_THE_TIME, NOW), watched=True) is None
