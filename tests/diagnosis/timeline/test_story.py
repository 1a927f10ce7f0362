from msgspec.structs import replace

from joinwatch.model.history import Observation
from joinwatch.model.timeline import Step
from tests.diagnosis.timeline.stories import (
    DAY,
    SLOW_JOIN,
    at,
    client,
    machine,
    node,
    renewal,
    serving,
    story_of,
)


def types(story):
    return " ".join(item.type for item in story.items)


def seen(seconds, kind):
    return Observation(f"{kind}{seconds}", "w1", at(seconds), kind, kind)


def test_ties_follow_the_order_of_the_stages():
    assert types(story_of([serving(0, 0, 0), node(0, 0), client(0, 0, 0)], 5)) == (
        "client-requested client-approved client-issued registered"
        " serving-requested serving-approved serving-issued ready"
    )


def test_the_half_hour_is_blamed_on_approval():
    story = story_of(SLOW_JOIN, 2000, deciders={"w1-c1800": "alice"})
    (attempt,) = story.attempts
    assert attempt.longest.step is Step.CLIENT_APPROVAL
    assert attempt.client_retries == (at(900), at(1800))
    assert attempt.client_decided_by == "alice"
    assert [item.message for item in story.items if item.type.endswith("approved")] == [
        "csr-c1800 was approved by alice.",
        "csr-s1815 was approved by kubectl.",
    ]


def test_later_certificates_are_renewals():
    later = [renewal(DAY, DAY, DAY), serving(2 * DAY, 2 * DAY, 2 * DAY)]
    assert types(story_of([*SLOW_JOIN, *later], 3 * DAY)).endswith(
        "client-requested client-approved client-renewed"
        " serving-requested serving-approved serving-renewed"
    )


def test_a_join_is_still_told_when_its_requests_are_gone():
    story = story_of([client(0, 5, 6), node(8, 20)], DAY, requests=[])
    assert types(story) == "client-requested client-approved client-issued registered ready"


def test_an_inferred_ready_says_so_and_is_not_blamed():
    story = story_of([node(0, 90 * DAY)], 100 * DAY)
    assert [(item.type, item.inferred) for item in story.items][-1] == ("ready", True)
    assert story.attempts[0].longest is None


def test_a_not_ready_spell_ends_at_recovery_or_deletion():
    spells = [seen(100, "not-ready"), seen(200, "ready"), seen(300, "not-ready")]
    story = story_of([node(0, 9, deleted=400), node(500, 505)], 900, observations=spells)
    assert [(p.start, p.end) for p in story.not_ready] == [(at(100), at(200)), (at(300), at(400))]


def test_the_node_has_the_last_word_when_flaps_were_thinned_out():
    down = replace(node(0, 9), ready="False", ready_since=at(130))
    story = story_of([down], 900, observations=[seen(100, "not-ready"), seen(110, "ready")])
    assert [(p.start, p.end) for p in story.not_ready] == [(at(100), at(110)), (at(130), None)]


def test_a_deletion_comes_before_the_rejoin_of_the_same_second():
    story = story_of([node(0, 9, deleted=100.4), client(100)], 200)
    assert types(story) == "registered ready deleted client-requested"


def test_a_deletion_parts_two_lives_within_one_second():
    things = [node(0, 100, deleted=100.4), machine(100), client(103)]
    story = story_of(things, 200, observations=[seen(100.6, "machine-deleted")])
    assert (
        types(story) == "registered ready deleted machine-deleted machine-created client-requested"
    )
