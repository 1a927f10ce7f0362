from datetime import timedelta

from joinwatch.model.history import BlindSpell
from joinwatch.web.charts.fleet import fitting_range, fleet_chart
from joinwatch.web.charts.life import life
from joinwatch.web.charts.waterfall import waterfall
from tests.diagnosis.timeline.stories import (
    DAY,
    SLOW_JOIN,
    at,
    client,
    node,
    renewal,
    story_of,
    summary_of,
)


def drawn(things, now, spells=()):
    return waterfall(story_of(things, now).attempts[-1], spells, [], at(now))


def test_a_waterfall_prints_durations_and_stresses_the_longest():
    chart = drawn(SLOW_JOIN, 9000, [BlindSpell(at(100), "down", at(200)), BlindSpell(at(8000), "")])
    assert [row.bar.took for row in chart.join] == ["6m", "4m", "30m 10s", "2s", "2s", "26s"]
    (stressed,) = (row for row in chart.join + chart.serving if row.longest)
    assert (stressed.bar.took, stressed.tries, len(stressed.retries)) == ("30m 10s", 3, 2)
    assert (len(chart.serving), len(chart.blind)) == (3, 1)


def test_an_open_bar_runs_to_now_and_many_retries_leave_it_visible():
    (row,) = drawn([client(second) for second in range(300)], 300).join
    assert (row.bar.took, row.bar.look, row.tries) == ("5m", "approval open", 300)
    assert row.bar.band.width > 95
    assert len(row.retries) <= 51


def test_an_inferred_ready_does_not_squash_the_measured_steps():
    approval, *_, ready = drawn([client(0, 5, 6), node(8, 90 * DAY)], 100 * DAY).join
    assert approval.bar.band.width > 50
    assert ready.bar.took.startswith("≤ 89d")


def test_a_year_of_renewals_is_a_mark_each_and_a_range_cuts_them():
    renewals = [renewal(*[month * 30 * DAY] * 3) for month in range(1, 13)]
    story = story_of([*SLOW_JOIN, *renewals], 365 * DAY)
    assert len(life(story, at(-600), at(365 * DAY)).lanes["Client certificate"]) == 13
    assert len(life(story, at(335 * DAY), at(365 * DAY)).lanes["Client certificate"]) == 1


def test_a_waiting_renewal_shows_in_the_life_of_an_old_node():
    story = story_of([node(0, 9), renewal(90 * DAY)], 100 * DAY)
    last = life(story, at(0), at(100 * DAY)).stretches[-1]
    assert (last.look, last.band.x, last.band.width) == ("approval", 90, 10)


def test_one_straggler_does_not_widen_the_fleets_range():
    nodes = [summary_of([client(start)], 0) for start in (-80_000, *range(-60, -50))]
    assert fitting_range(nodes, at(0)) == timedelta(seconds=63)


def test_the_fleet_shares_one_scale_on_the_clock_and_side_by_side():
    nodes = [
        summary_of([client(start, denied=start + took)], 3000)
        for start, took in ((0, 1800), (900, 900))
    ]
    assert fitting_range(nodes, at(3000)) == timedelta(seconds=3150)
    assert fitting_range(nodes, at(9 * DAY)) is None
    hour = timedelta(hours=1)
    early, late = (lane.bars[0].band for lane in fleet_chart(nodes, {}, hour, [], at(3600)).lanes)
    assert (early.x, early.width, late.x, late.width) == (0, 50, 25, 25)
    early, late = (lane.bars[0].band for lane in fleet_chart(nodes, {}, None, [], at(3600)).lanes)
    assert (early.x, late.x, early.width) == (0, 0, 2 * late.width)


def test_a_node_that_bootstraps_again_is_drawn_from_its_registration():
    nodes = [summary_of([node(90, 91), client(95)], 100)]
    [lane] = fleet_chart(nodes, {"w1": at(90)}, timedelta(seconds=100), [], at(100)).lanes
    assert (lane.present.x, lane.present.width) == (90, 10)
