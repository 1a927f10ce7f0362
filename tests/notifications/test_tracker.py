"""Which messages a course of events gives, on a clock that the test moves."""

import msgspec
import pytest

from joinwatch.diagnosis.catalogue import RULES
from joinwatch.model.causes import Cause
from joinwatch.model.sources import NODES, Role, Source, SourceState
from joinwatch.workflows.notifications.tracker import Pace, Told, Tracker
from tests.notifications.receiver import START, WAITING, after, picture, problem, workers

ROOT = "controller-manager-down"
NO_NODES = Source(NODES, "Nodes", Role.CORE, SourceState.STALE, START, "connection refused")
NO_MACHINES = Source("machines", "Machines", Role.MACHINES, SourceState.FORBIDDEN, START)
OF_MACHINES = next(rule.name for rule in RULES if Role.MACHINES in rule.needs)
CLEAR, ONE = picture(), picture(workers(1))
BLIND = picture([], [NO_NODES], live=False)
FOLDED = picture([problem(None, ROOT), *workers(2, caused_by=Cause(ROOT))])


def play(course, tracker=None, delivered=True):
    """Looks only when the picture changes or the tracker asks, so a missing `due` shows too."""
    tracker, sent = tracker or Tracker("lab", Pace()), []
    for (second, seen), end in zip(course.items(), [*list(course)[1:], 10**6], strict=True):
        at = after(second)
        while at and at < after(end):
            messages = tracker.look(seen, at)
            for each in messages:
                tracker.note(each, delivered)
                when = int((at - START).total_seconds())
                sent.append((when, each.change, each.alert.key, each.alert.node_count))
            at = at if messages else tracker.due
    return sent


CASES = {
    "200 nodes with one cause are one message, and one more at the end": (
        {0: picture(workers(200)), 100: CLEAR},
        [(10, "opened", WAITING, 200), (130, "resolved", WAITING, 200)],
    ),
    "a burst is gathered": (
        {n: picture(workers(10 * n)) for n in range(1, 21)},
        [(30, "opened", WAITING, 200)],
    ),
    "growing from 3 to 200 is one update": (
        {0: picture(workers(3))} | {20 + n: picture(workers(n)) for n in range(4, 201, 7)},
        [(10, "opened", WAITING, 3), (310, "updated", WAITING, 200)],
    ),
    "steady growth does not hold back the first message": (
        {5 * n: picture(workers(n + 1)) for n in range(14)},
        [(60, "opened", WAITING, 13), (3660, "updated", WAITING, 14)],
    ),
    "another node in place of the first is told within the hour": (
        {0: ONE, 50: picture([problem("other", since=50)])},
        [(10, "opened", WAITING, 1), (3610, "updated", WAITING, 1)],
    ),
    "shrinking is no news, and the end names the most that there were": (
        {0: picture(workers(3)), 20: picture(workers(9)), 30: ONE, 9000: CLEAR},
        [(10, "opened", WAITING, 3), (9030, "resolved", WAITING, 9)],
    ),
    "what passes in seconds is not told": ({0: ONE, 5: CLEAR}, []),
    "flapping is one alert": (
        {0: ONE, 20: CLEAR, 40: ONE, 60: CLEAR, 80: ONE},
        [(10, "opened", WAITING, 1)],
    ),
    "a relapse is told again": (
        {0: ONE, 20: CLEAR, 100: ONE},
        [(10, "opened", WAITING, 1), (50, "resolved", WAITING, 1), (110, "opened", WAITING, 1)],
    ),
    "symptoms are named under their root": ({0: FOLDED}, [(10, "opened", ROOT, 2)]),
    "becoming a symptom resolves nothing": (
        {0: ONE, 20: FOLDED},
        [(10, "opened", WAITING, 1), (30, "opened", ROOT, 2)],
    ),
    "blindness is told, and resolves nothing": (
        {0: ONE, 20: BLIND, 500: ONE},
        [
            (10, "opened", WAITING, 1),
            (80, "opened", "joinwatch-blind", 0),
            (530, "resolved", "joinwatch-blind", 0),
        ],
    ),
    "short blindness is not told, and the wait for the end starts again": (
        {0: ONE, 20: CLEAR, 40: BLIND, 70: CLEAR},
        [(10, "opened", WAITING, 1), (100, "resolved", WAITING, 1)],
    ),
    "a rule that lacks its source resolves nothing": (
        {0: picture(workers(1, rule=OF_MACHINES)), 20: picture([], [NO_MACHINES])},
        [(10, "opened", WAITING, 1)],
    ),
    "a source that the alert does not need holds nothing up": (
        {0: ONE, 20: picture([], [NO_MACHINES])},
        [(10, "opened", WAITING, 1), (50, "resolved", WAITING, 1)],
    ),
    "a problem from before a restart is not told until it is checked": (
        {0: picture(workers(1, stale=True)), 100: ONE},
        [(110, "opened", WAITING, 1)],
    ),
}


@pytest.mark.parametrize(("course", "expected"), CASES.values(), ids=CASES)
def test_what_is_told(course, expected):
    assert play(course) == expected


def restarted(tracker):
    stored = msgspec.json.encode(list(tracker.told.values()))
    return Tracker("lab", Pace(), msgspec.json.decode(stored, type=list[Told]))


def test_a_restart_repeats_nothing_and_resolves_once_it_can_see():
    play({0: ONE}, first := Tracker("lab", Pace()))
    assert play({100: picture(live=False), 200: ONE}, restarted(first)) == []
    course = {100: picture(live=False), 200: CLEAR}
    assert play(course, restarted(first)) == [(230, "resolved", WAITING, 1)]


def test_a_message_in_doubt_keeps_its_id_and_gives_way_to_the_end():
    play({0: ONE}, first := Tracker("lab", Pace()), delivered=False)
    second = restarted(first)
    assert [each.id for each in second.waiting()] == [first.waiting()[0].id]
    play({100: CLEAR}, second, delivered=False)
    assert [each.change for each in second.waiting()] == ["resolved"]


def test_a_repeat_has_todays_names_and_the_first_start_and_says_when_it_is_unchecked():
    play({0: ONE}, tracker := Tracker("lab", Pace()))
    [now] = tracker.still_open(picture([problem("other", since=50)]), after(60))
    assert (now.alert.nodes, now.alert.since, now.alert.stale) == (("other",), START, False)
    [blind] = tracker.still_open(BLIND, after(60))
    assert (blind.alert.nodes, blind.alert.stale) == (("worker-000",), True)


def test_a_command_is_sent_whole_or_not_at_all_and_tokens_never():
    alert = picture([problem("w", command="x" * 3000, summary="Bearer abcdef")]).alerts[WAITING]
    assert (alert.command, alert.summary) == ("", "Bearer [redacted]")
