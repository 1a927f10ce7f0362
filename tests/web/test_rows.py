"""The rules behind rows and figures: what is counted, how far a request has come, and why."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from joinwatch.cli.client.text import backlog_lines
from joinwatch.diagnosis.timeline.comparison import Comparison
from joinwatch.model.causes import Cause
from joinwatch.model.problems import Problem
from joinwatch.model.requests import Kind
from joinwatch.model.value import clock_stopped_at, rfc3339
from joinwatch.web.charts.fleet import fleet_chart, join_seconds
from joinwatch.web.presenters.leftovers import leftovers_of
from joinwatch.web.presenters.node_problems import problems_of_node
from joinwatch.web.presenters.progress import obstacles, steps_of
from tests.diagnosis.timeline.stories import (
    DAY,
    at,
    client,
    joins_of,
    node,
    renewal,
    serving,
    summary_of,
    view_of,
)

JOINED = (client(0, 5, 6), node(8, 20))
PROGRESS = {
    "a first request goes on to Ready": (client(0, 5, 6), [node(8, 20)], "Ready 4/4"),
    "its Node may be missing": (client(0, 5, 6), [], "Issued 2/4"),
    "its Node may have gone": (client(0, 5, 6), [node(8, deleted=90)], "Registered 3/4"),
    "a second credential ends at Issued": (client(100, 105, 106), JOINED, "Issued 2/2"),
    "also if another registered it meanwhile": (client(3, 30, 31), JOINED, "Issued 2/2"),
    "also once that Node has gone": (client(99, 99, 99), [node(8, deleted=DAY)], "Issued 2/2"),
    "a Node may make way for it": (client(99, 99, 99), [node(8, deleted=200)], "Issued 2/4"),
    "a renewal ends at Issued": (renewal(100, 105, 106), JOINED, "Issued 2/2"),
    "so does a serving request": (serving(100, 105), JOINED, "Approved 1/2"),
}


@pytest.mark.parametrize(("request_", "things", "expected"), PROGRESS.values(), ids=PROGRESS)
def test_progress_ticks_only_what_came_of_the_request(request_, things, expected):
    progress = steps_of(view_of([*things, request_]), request_)
    assert f"{progress.word} {progress.reached}/{len(progress.steps)}" == expected


def problem(cause, name="w1", **fields):
    return Problem(Cause(cause), name, at(0), "", (), "", "", **fields)


QUIET = problem("approver-unavailable", None, kind=Kind.SERVING)
WAITS = problem("serving-cert-missing", kind=Kind.SERVING, request_uid="s", caused_by=QUIET.cause)
DOWN = problem("controller-manager-down", None)
UNSIGNED = problem("signer-not-issuing", caused_by=DOWN.cause)
TWO_NAMES = problem("node-name-mismatch")


def test_a_node_has_the_cluster_wide_causes_of_its_own_symptoms():
    everything = [QUIET, problem(QUIET.cause, None, kind=Kind.CLIENT), DOWN, WAITS]
    problems = SimpleNamespace(
        open=lambda name=None: [p for p in everything if name in (None, p.node)]
    )
    cluster = SimpleNamespace(problems=problems)
    assert problems_of_node(cluster, "w1") == [QUIET, WAITS]
    assert problems_of_node(cluster, "w2") == []


@pytest.mark.parametrize(
    ("problems", "expected"),
    [
        ([TWO_NAMES, problem("unreviewed-approval")], (TWO_NAMES,)),
        ([DOWN, UNSIGNED], (DOWN,)),
        ([QUIET, WAITS], ()),
    ],
)
def test_progress_names_the_root_causes_that_hold_it_up(problems, expected):
    assert obstacles(problems, client(0, 5)) == expected


TOOK = {
    "no serving request": (JOINED, 20, False),
    "a serving request that waits": ([*JOINED, serving(9)], 200, True),
    "one that waited": ([*JOINED, serving(9, 150, 151)], 151, False),
    "one that was quick": ([*JOINED, serving(9, 10, 11)], 20, False),
    "a renewal that waits": ([*JOINED, serving(9, 10, 11), serving(11)], 20, False),
    "a client request that waits": ([client(0)], 200, True),
    "a denial": ([client(0, denied=5)], None, False),
}


@pytest.mark.parametrize(("things", "seconds", "goes_on"), TOOK.values(), ids=TOOK)
def test_a_join_lasts_until_its_serving_certificate(things, seconds, goes_on):
    summary = summary_of(things, 200)
    [lane] = fleet_chart([summary], {}, None, (), at(200)).lanes
    with clock_stopped_at(at(200)):
        assert (join_seconds(summary), lane.still_joining) == (seconds, goes_on)
    comparison = Comparison()
    comparison.add(None, joins_of(things, 200)[-1])
    served = comparison.group(None).with_serving
    assert (served.median_seconds, served.unfinished) == (None if goes_on else seconds, goes_on)


@pytest.mark.parametrize(
    ("last", "done", "known"),
    [
        (serving(300, 301, 302), True, True),
        (serving(300, 301, 302, deleted_at=at(4000)), True, False),
        (serving(300, denied=301), False, True),
    ],
)
def test_leftovers_are_done_only_after_a_certificate(last, done, known):
    if last.certificate:
        named = replace(last.certificate, common_name="system:node:w1")
        last = replace(last, certificate=named)
    view = view_of([serving(100), serving(200), last, client(0, name="w2", signer="a.b/c")])
    [found] = [leftovers_of(view, row) for row in view.requests.rows() if row.only_leftovers]
    assert (found.done, found.successor is not None) == (done, known)
    size = "3 pending requests, including 2 leftovers and 1 for other signers"
    assert (str(view.requests.backlog_size()), view.requests.awaited_rows()) == (size, 0)


@pytest.mark.parametrize(
    ("kind", "superseded", "verdict", "shown"),
    [
        ("serving", True, "review", "leftovers"),
        ("serving", True, "blocked", "blocked"),
        ("other", False, "blocked", "not-ours"),
        ("client", False, "review", "review"),
    ],
)
def test_the_terminal_words_rows_as_the_pages_do(kind, superseded, verdict, shown):
    newest = {"name": "csr-1", "superseded": superseded, "verdict": verdict, "headline": "Why."}
    item = {"node": "w1", "kind": kind, "since": rfc3339(at(0)), "pending": 2, "rivals": []}
    _, line = backlog_lines([item | {"newest": newest}])
    assert shown in line.split()
