import pytest

from joinwatch.web.charts.axis import Band, clock_axis, compressed_axis, elapsed_axis, short
from tests.diagnosis.timeline.stories import DAY, HOUR, at

TICKS = {
    "minutes are round": (130, 1100, ["09:05", "09:10", "09:15"]),
    "midnight shows its date": (0, DAY, ["12:00", "18:00", "Mar 3", "06:00"]),
    "a year is told in months": (0, 250 * DAY, ["May 2026", "Jul 2026", "Sep 2026", "Nov 2026"]),
}


@pytest.mark.parametrize(("start", "end", "labels"), TICKS.values(), ids=TICKS)
def test_clock_ticks(start, end, labels):
    assert [tick.label for tick in clock_axis(at(start), at(end)).ticks] == labels


@pytest.mark.parametrize("seconds", [0, 1, 59, HOUR, 9 * DAY, 400 * DAY, 20_000 * DAY])
def test_any_range_has_a_few_ticks_on_the_axis(seconds):
    for axis in (clock_axis(at(-seconds), at(0)), elapsed_axis(at(0), seconds)):
        assert 2 <= len(axis.ticks) <= 8
        assert all(0 <= tick.x <= 100 for tick in axis.ticks)


def test_a_period_is_cut_to_the_axis():
    axis = clock_axis(at(0), at(100))
    assert axis.band(at(-50), at(25)) == Band(0, 25)
    assert axis.band(at(101), at(200)) is None


def test_two_seconds_show_beside_half_an_hour_when_compressed():
    axis = compressed_axis([at(0), at(1800), at(1802)])
    assert 10 < axis.band(at(1800), at(1802)).width < axis.band(at(0), at(1800)).width


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "0s"), (1810, "30m 10s"), (HOUR + 5, "1h"), (DAY + HOUR, "1d 1h")]
)
def test_short(seconds, text):
    assert short(seconds) == text
