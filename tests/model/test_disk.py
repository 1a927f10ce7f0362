from datetime import UTC, datetime, timedelta

import pytest

from joinwatch.model.disk import LOW_BYTES, WARN_DAYS, SizeSample, forecast, with_sample
from tests.deploy.tools import ALERTS

NOW = datetime(2026, 3, 9, tzinfo=UTC)
MB = 10**6


def sample(hours_ago, megabytes):
    return SizeSample(NOW - timedelta(hours=hours_ago), megabytes * MB)


# Earlier sizes by hours ago, and the free megabytes. The database now takes 1,000 MB.
CASES = {
    "no sample": ({}, 5000, None, False, "not known yet"),
    "too short a time": ({5: 1}, 5000, None, False, "not known yet"),
    "samples from a clock that ran ahead": ({-9: 1}, 5000, None, False, "not known yet"),
    "samples from before a long stop": ({200: 1}, 5000, None, False, "not known yet"),
    "six hours": ({6: 975}, 1200, 12, True, "full in about 12 days"),
    "thirty days are no warning": ({24: 900}, 3000, 30, False, "100 MB a day over the last 24"),
    "a quiet day hides no busy week": ({168: 300, 24: 1000}, 900, 9, True, "the last 7 days"),
    "a quiet week hides no busy day": ({168: 500, 24: 500}, 250, 0.5, True, "less than a day"),
    "slow growth": ({24: 999}, 5000, 5000, False, "more than a year"),
    "it shrank": ({24: 2000}, 5000, None, False, "did not grow"),
    "little room needs no rate": ({}, 99, None, True, "nearly full"),
    "no room": ({24: 900}, 0, 0, True, "less than a day"),
    "PostgreSQL": ({24: 900}, None, None, False, "The days left cannot be known"),
}


@pytest.mark.parametrize(("sizes", "free", "days", "filling", "words"), CASES.values(), ids=CASES)
def test_the_forecast(sizes, free, days, filling, words):
    samples = [sample(*each) for each in sizes.items()]
    status = forecast(samples, sample(0, 1000), free and free * MB)
    assert (status.days_left, status.filling) == (days, filling)
    assert words in status.message


def test_a_week_of_hourly_samples_is_kept():
    samples = ()
    for half_hours in range(400, -1, -1):
        samples = with_sample(samples, sample(half_hours / 2, 1))
    assert samples == tuple(sample(hours, 1) for hours in range(168, -1, -1))
    assert with_sample(samples, sample(167, 2)) == samples[:2]


def test_the_alert_has_the_same_limits():
    assert f"< {WARN_DAYS} * 86400" in ALERTS.read_text()
    assert f"< {LOW_BYTES}" in ALERTS.read_text()
