from itertools import pairwise

import pytest
from msgspec.structs import replace

from joinwatch.diagnosis.timeline.observations import of_event, of_item, of_node
from joinwatch.model.nodes import NodeEvent
from tests.diagnosis.timeline.stories import DAY, HOUR, at, host, machine, node

UP = node(0, 10, ips=("192.0.2.1",))
DOWN = replace(UP, ready="Unknown", ready_since=at(500), ready_message="Kubelet stopped posting.")
NODE_CHANGES = {
    "a first sight adds nothing": (None, UP, []),
    "a new kubelet version adds nothing": (UP, replace(UP, kubelet_version="v1.35.0"), []),
    "the first Ready belongs to the join": (node(0), node(0, 10), []),
    "first addresses are no change": (node(0, 10), UP, []),
    "going silent is NotReady": (UP, DOWN, ["not-ready"]),
    "coming back is Ready": (DOWN, replace(UP, ready_since=at(600)), ["ready"]),
    "a spell that we missed leaves its end": (UP, replace(UP, ready_since=at(600)), ["ready"]),
    "another address is a change": (UP, replace(UP, ips=("192.0.2.2",)), ["addresses-changed"]),
}


@pytest.mark.parametrize(("old", "new", "types"), NODE_CHANGES.values(), ids=NODE_CHANGES)
def test_node_changes(old, new, types):
    seen = list(of_node(old, new, at(700)))
    assert [observation.type for observation in seen] == types
    assert [o.key for o in of_node(old, new, at(702))] == [o.key for o in seen]


ITEM_CHANGES = {
    "a phase": (machine(0), machine(0, phase="Running"), ["machine-phase"]),
    "a link": (machine(0), machine(0, node_name="w1"), ["machine-linked"]),
    "an error at first sight": (None, machine(0, error="no quota"), ["machine-error"]),
    "the same error again": (host(0, error="BMC"), host(5, error="BMC"), []),
    "a host's state": (host(0, state="provisioning"), host(0), ["host-state"]),
    "a deletion": (host(0), host(0, deleted_at=at(9)), ["host-deleted"]),
}


@pytest.mark.parametrize(("old", "new", "types"), ITEM_CHANGES.values(), ids=ITEM_CHANGES)
def test_inventory_changes(old, new, types):
    assert [observation.type for observation in of_item(old, new, "w1", at(10))] == types


def test_a_node_that_flaps_and_moves_every_second_adds_few_keys():
    states = [
        replace(UP if s % 2 else DOWN, ready_since=at(s), ips=(f"10.0.{s // 256}.{s % 256}",))
        for s in range(HOUR)
    ]
    keys = {o.key for old, new in pairwise(states) for o in of_node(old, new, new.ready_since)}
    assert len(keys) == 2 * 12 + 32


def test_an_hour_of_event_spam_adds_few_keys():
    events = (NodeEvent(f"e{s}", "w1", at(s), f"Reason{s}", "spam") for s in range(HOUR))
    assert len({of_event(event, at(HOUR)).key for event in events}) == 32


def test_a_relisted_event_keeps_its_key_and_a_misdated_one_is_dropped():
    event = NodeEvent("e", "w1", at(0), "Rebooted", "It rebooted.")
    assert of_event(event, at(1)) == of_event(event, at(HOUR))
    assert of_event(event, at(-DAY)) is None
