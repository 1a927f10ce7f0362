from joinwatch.model.history import BlindSpell
from joinwatch.model.timeline import BacklogHistory, BacklogSample
from joinwatch.web.charts.axis import Band
from joinwatch.web.charts.backlog import backlog_chart, fitted
from tests.diagnosis.timeline.stories import at


def chart(samples, spells=()):
    points = tuple(BacklogSample(at(second), *counts) for second, *counts in samples)
    return backlog_chart(BacklogHistory(at(0), at(2400), points, tuple(spells)))


def test_the_kinds_stack_as_steps():
    drawn = chart([(-5, 0, 0), (600, 1, 3), (1200, 2, 0)])
    assert (drawn.top, drawn.peak, drawn.blind) == (4, 4, ())
    assert drawn.total_path == "M25 100V0H50V50H100V100"
    assert drawn.client_path == "M25 100V75H50V50H100V100"


def test_a_peak_shorter_than_a_column_is_kept():
    assert chart([(0, 0, 0), (601, 280, 0), (603, 0, 0)]).top == 400


def test_what_we_did_not_see_is_hatched_and_not_drawn():
    drawn = chart([(600, 2, 0)], [BlindSpell(at(1200), "down", at(1800))])
    assert set(drawn.blind) == {Band(0, 25), Band(50, 25)}
    assert drawn.total_path == "M25 100V0H50V100M75 100V0H100V100"
    assert [column.peak is None for column in drawn.columns[::3]] == [True, False, True, False]


def test_no_samples_is_not_an_empty_backlog():
    assert chart([]).blind == (Band(0, 100),)


def test_a_fitted_history_starts_at_its_first_sample_within_bounds():
    for first, start in ((1800, 1800), (-5, 0), (2399, 2380)):
        history = BacklogHistory(at(0), at(2400), (BacklogSample(at(first), 1, 0),), ())
        assert fitted(history).since == at(start)
