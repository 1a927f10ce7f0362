import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from joinwatch.diagnosis.timeline.joins import fold
from joinwatch.diagnosis.timeline.spans import spans_of, statistics
from joinwatch.model.requests import SERVING_SIGNER, Content
from joinwatch.model.timeline import Span, Step
from tests.diagnosis.timeline.stories import (
    DAY,
    HOUR,
    SLOW_JOIN,
    at,
    client,
    joins_of,
    machine,
    node,
    renewal,
    serving,
)

FIRST = (client(0, 5, 6), node(8, 20))
NOW = 400 * DAY


def told(join):
    def step(span):
        took = "open" if span.end is None else f"{span.seconds(span.end):.0f}"
        return f"{span.step}={took}{'?' * span.inferred}{'!' * span.failed}"

    return " ".join([join.purpose, *map(step, spans_of(join))])


JOINED = "join client-approval=5 client-signing=1 registration=2 ready=12"
CASES = {
    "every step of a slow join has its duration": (
        SLOW_JOIN,
        "join host=360 machine=240 client-approval=1810 client-signing=2 registration=2 ready=26"
        " serving-request=1 serving-approval=85 serving-signing=1",
    ),
    "a join within one second is one attempt": (
        [serving(0, 0, 0), node(0, 0), client(0, 0, 0)],
        "join client-approval=0 client-signing=0 registration=0 ready=0"
        " serving-request=0 serving-approval=0 serving-signing=0",
    ),
    "a waiting request is an open step": ([client(0), client(900)], "join client-approval=open"),
    "approving a superseded request does not end the wait": (
        [client(0, 1000, 1001), client(900)],
        "join client-approval=open",
    ),
    "a rival's denial does not end the wait": (
        [client(0), client(60, denied=90, by="system:bootstrap:other1")],
        "join client-approval=open",
    ),
    "the approved one of two rivals is the join": (
        [client(0, 100, 101), client(60, by="system:bootstrap:other1")],
        "join client-approval=100 client-signing=1 registration=open",
    ),
    "a renewal in the second of the first issue is no part of the join": (
        [*FIRST, serving(9, 10, 11), serving(11)],
        JOINED + " serving-request=1 serving-approval=1 serving-signing=1",
    ),
    "a denial ends the wait unfinished": ([client(0, denied=7)], "join client-approval=7!"),
    "a request that is deleted undecided ends the wait unfinished": (
        [client(0, deleted_at=at(50), deletion_seen=True)],
        "join client-approval=50!",
    ),
    "a request that went while we were away may have been decided": (
        [client(0, deleted_at=at(50))],
        "join client-approval=50?",
    ),
    "a signer's refusal leaves signing unfinished": (
        [client(0, 5, failure="bad usage")],
        "join client-approval=5 client-signing=0!",
    ),
    "a request after a day of silence starts afresh": (
        [client(0, denied=7), client(3 * DAY)],
        "join client-approval=7!",
        "join client-approval=open",
    ),
    "renewals are no part of the join": (
        [*FIRST, renewal(300 * DAY, 300 * DAY, 300 * DAY), serving(301 * DAY)],
        JOINED,
    ),
    "a Ready first seen long after registration is inferred": (
        [node(0, 90 * DAY)],
        f"join ready={90 * DAY}?",
    ),
    "a deleted node that asks again rejoins": (
        [client(0, 5, 6), node(8, 20, deleted=100), client(200, 203, 204), node(210, 215)],
        JOINED,
        "rejoin client-approval=3 client-signing=1 registration=6 ready=5",
    ),
    "a bootstrap request beside a living Node is a re-bootstrap": (
        [*FIRST, client(DAY, DAY + 9, DAY + 10)],
        JOINED,
        "re-bootstrap client-approval=9 client-signing=1",
    ),
    "a request that still waits did not register the Node of its second": (
        [client(0), node(0, 5)],
        "join ready=5",
        "re-bootstrap client-approval=open",
    ),
    "a deletion that we saw late does not split the rejoin": (
        [client(0, 5, 6), node(8, 20, deleted=210), client(200, 203, 204), node(210, 215)],
        JOINED,
        "rejoin client-approval=3 client-signing=1 registration=6 ready=5",
    ),
    "a re-bootstrap that waits until the Node is deleted becomes a rejoin": (
        [client(0, 5, 6), node(8, 20, deleted=300), client(200, 400, 401), node(402, 405)],
        JOINED,
        "rejoin client-approval=200 client-signing=1 registration=1 ready=3",
    ),
    "a Machine made after its Node is no step": ([*FIRST, machine(HOUR)], JOINED),
    "a Machine's boot is inferred when the request was never seen": (
        [machine(0), node(HOUR, HOUR + 5)],
        "join machine=3600? ready=5",
    ),
    "malformed requests and those of another node tell nothing": (
        [
            *FIRST,
            client(50, content=Content(defect="two blocks")),
            client(60, signer=SERVING_SIGNER, by="system:node:other"),
        ],
        JOINED,
    ),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_attempts(case):
    things, *expected = case
    assert [told(join) for join in joins_of(things, NOW)] == expected


def test_a_slow_first_ready_that_we_watched_is_measured():
    watching = fold([], [node(0)], at(1))
    assert told(fold(watching, [node(0, HOUR)], at(HOUR))[0]) == "join ready=3600"
    assert told(fold(watching, [node(0, HOUR)], at(DAY))[0]) == "join ready=3600?"


def test_a_ready_dated_in_the_future_counts_from_when_we_saw_it():
    assert told(fold([], [node(0, 900 * DAY)], at(30))[0]) == "join ready=30"


def test_a_join_keeps_its_first_request_once_that_is_gone():
    known = fold([], [client(0), client(900)], at(900))
    (join,) = fold(known, [client(1800, 1810, 1812), node(1814)], at(1815))
    assert (join.client.first_at, join.client.tries) == (at(0), 3)


LIFE = (
    client(0),
    client(900, 910, 911),
    node(912, 920, deleted=5000),
    serving(913),
    serving(1813, 1820, 1821),
    client(6000, 6001, 6002),
    node(6003, 6010),
    client(DAY),
)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from(LIFE)))
def test_a_replay_changes_nothing(replayed):
    joins = again = fold([], LIFE, at(NOW))
    for thing in replayed:
        again = fold(again, [thing], at(NOW))
    assert again == joins


def test_folding_one_at_a_time_gives_what_folding_all_at_once_does():
    joins = []
    for thing in LIFE:
        joins = fold(joins, [thing], at(NOW))
    assert joins == fold([], LIFE, at(NOW))


def test_statistics_leave_out_open_failed_and_inferred_steps():
    spans = [Span(Step.READY, at(0), at(seconds)) for seconds in range(1, 101)]
    spans += [
        Span(Step.READY, at(0), None),
        Span(Step.READY, at(0), at(DAY), inferred=True),
        Span(Step.CLIENT_APPROVAL, at(0), at(DAY), failed=True),
    ]
    (ready,) = statistics(spans)
    assert (ready.joins, ready.median_seconds, ready.p95_seconds) == (100, 50.5, 95)
