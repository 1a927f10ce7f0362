"""A served certificate lifts `consistent` to `verified`, and outranks nothing."""

import pytest
from msgspec.structs import replace

from joinwatch.model.audit import Verdict
from joinwatch.model.declarations import Quarantine
from joinwatch.model.requests import Decision
from joinwatch.model.sources import ApiServerNames
from tests.checks.scenes import HOUR, NOW, audit_in, issued, machine, node, probed, serving

IP, OTHER, ALIAS = "192.0.2.1", "192.0.2.2", "w1.example.com"
W1, GOOD, ASKS = node("w1", IP, ALIAS), probed("w1", IP, ALIAS), serving("w1", IP, ALIAS)


def earlier(*names, hours, verdict=Verdict.CONSISTENT, **fields):
    return replace(issued(serving(*names), NOW - hours * HOUR), final_verdict=verdict, **fields)


CASES = {
    "it backs the names in it": ("verified", [W1, GOOD]),
    "it is newer than the last that we saw issued": (
        "verified",
        [W1, earlier("w1", hours=5), GOOD],
    ),
    "it backs no other name": ("consistent", [W1, probed("w1", IP)]),
    "it has expired since": ("consistent", [W1, probed("w1", IP, ALIAS, end=NOW)]),
    "it was issued to an earlier Node": (
        "consistent",
        [replace(W1, created_at=NOW - HOUR / 2), GOOD],
    ),
    "an earlier Node served it": ("consistent", [W1, GOOD, replace(W1, uid="new")]),
    "it has a Service's name": ("consistent", [W1, probed("w1", IP, ALIAS, "kubernetes.default")]),
    "the store objects, or was not read": (
        "consistent",
        [W1, probed("w1", IP, ALIAS, clean_history=False)],
    ),
    "it was approved against the audit": (
        "consistent",
        [W1, earlier("w1", IP, ALIAS, hours=1, verdict=Verdict.REVIEW), GOOD],
    ),
    "an honest renewal has come between": (
        "consistent",
        [W1, earlier(ALIAS, hours=9, verdict=Verdict.REVIEW), earlier("w1", hours=5), GOOD],
    ),
    "another signer was approved against the audit": (
        "consistent",
        [W1, earlier(ALIAS, hours=1, verdict=Verdict.BLOCKED, signer="example.com/ca"), GOOD],
    ),
    "it is older than the last that we saw issued": (
        "consistent",
        [W1, earlier("w1", hours=0.5), GOOD],
    ),
    "the policy lists other DNS names": (
        "consistent",
        [W1, GOOD, "rules: [{name: r, nodes: w1, dns_names: '{node}'}]"],
    ),
    "the policy has another address": (
        "review",
        [W1, GOOD, f"hosts: [{{name: w1, addresses: [{OTHER}]}}]"],
    ),
    "the policy reserves the address": ("review", [W1, GOOD, f"reserved: [{IP}]"]),
    "its Machine has another address": ("review", [W1, GOOD, machine("w1", OTHER, node_name="w1")]),
    "another Node has the address": ("review", [W1, GOOD, node(IP, name="w2")]),
    "the API server has the address": ("review", [W1, GOOD, ApiServerNames(frozenset({IP}))]),
    "the Node no longer reports the address": ("review", [W1, GOOD, node("w1", OTHER)]),
    "the name is quarantined": (
        "blocked",
        [W1, GOOD, Quarantine(node="w1", since=NOW, by="ops", reason="stolen")],
    ),
}


@pytest.mark.parametrize(("verdict", "things"), CASES.values(), ids=CASES)
def test_what_a_served_certificate_is_worth(verdict, things):
    found = audit_in(ASKS, *things)
    assert found.verdict == verdict, found.headline


def test_a_blind_approval_is_not_backed_by_its_own_result():
    approved = replace(ASKS, created_at=NOW - HOUR, decision=Decision(True, NOW - HOUR))
    assert audit_in(approved, W1, GOOD).verdict == "consistent"
    seen_before = probed("w1", IP, ALIAS, start=NOW - 3 * HOUR, first_seen_at=NOW - 2 * HOUR)
    assert audit_in(approved, W1, seen_before).verdict == "verified"
