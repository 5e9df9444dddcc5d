"""Before a season has come round twice, what happened once is not expected again."""

import numpy as np
import pytest

from support.combos import outcome_of, series_of

SEASONS = {"month": 12, "week": 52, "day": 7, "quarter": 4}


def forecasts(shape, date_type="month"):
    """A season ahead, for a few draws of noise."""
    histories = np.array(shape) * np.random.default_rng(0).normal(1, 0.015, (4, len(shape)))
    outcomes = (outcome_of(series_of(one, date_type), SEASONS[date_type]) for one in histories)
    return np.array([outcome.forecast for outcome in outcomes])


@pytest.mark.parametrize("later", [50, 150])
@pytest.mark.parametrize(
    ("date_type", "lengths"),
    [
        *(("month", lengths) for lengths in [(12, 12), (12, 6), (9, 9), (5, 5), (15, 12), (30, 9)]),
        ("week", (52, 52)),
        ("day", (7, 7)),
        ("quarter", (4, 4)),
    ],
)
def test_a_step_is_not_taken_again(date_type, lengths, later):
    found = forecasts(np.repeat([100, later], lengths), date_type)
    assert np.abs(found / later - 1).mean() < 0.08  # to repeat it would miss by over 0.3


@pytest.mark.parametrize("size", [30, 300])
@pytest.mark.parametrize(("date_type", "length"), [("month", 8), ("month", 12), ("week", 40)])
def test_a_spike_on_a_flat_line_is_not_repeated(date_type, length, size):
    found = forecasts(np.where(np.arange(length) == 3, size, 100), date_type)
    assert np.abs(found - 100).max() < 0.15 * abs(size - 100)


@pytest.mark.parametrize("size", [5_000, 1e6, -1e6])
@pytest.mark.parametrize(
    ("date_type", "length", "at"),
    [("month", 10, 4), ("month", 20, 8), ("month", 20, 11), ("quarter", 7, 3), ("week", 80, 33)],
)
def test_a_freak_value_is_not_repeated_however_short_the_history(date_type, length, at, size):
    found = forecasts(np.where(np.arange(length) == at, size, 100), date_type)
    assert np.abs(found - 100).max() < 15


def test_what_has_stopped_does_not_come_back():
    assert forecasts([100] * 5 + [0] * 5).mean() < 10


def test_a_season_that_has_begun_to_return_is_followed():
    shape = 100 + 30 * np.sin(np.arange(30) * np.pi / 6)
    assert np.abs(forecasts(shape[:18]) / shape[18:] - 1).mean() < 0.06  # a flat line has 0.2
