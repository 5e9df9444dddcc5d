import numpy as np
import pandas as pd
import pytest

from benchmarks import competitions, peers, scores
from benchmarks.contest import Contest
from benchmarks.distributions.measures import GRID, check_none_crashed, coverages


@pytest.mark.parametrize(
    ("name", "published"),
    list(zip(competitions.MASE_SETS, [1.146, 1.425, 3.172, 1.631, 1.699], strict=True)),
)
def test_seasonal_naive_scores_its_published_mase(name, published):
    contest = competitions.load(name)
    found = scores.mase(contest, peers.seasonal_naive(contest)).mean()
    assert found == pytest.approx(published, abs=5e-4)


def test_seasonal_naive_scores_its_published_tourism_mape():
    contests = [competitions.load(one) for one in competitions.NAMES if "tourism" in one]
    actual = np.concatenate([one.test.ravel() for one in contests])
    forecast = np.concatenate([peers.seasonal_naive(one).ravel() for one in contests])
    assert scores.mape(actual, forecast) == pytest.approx(21.25, abs=5e-3)


def test_unobserved_values_are_left_out_of_every_measure():
    actual, forecast = np.array([[10, np.nan, 30]]), np.array([[15.0, 99, 20]])
    contest = Contest("", "year", None, [np.array([1.0, 6, np.nan, 3, 8])], actual, None)
    assert scores.wmape(actual, forecast) == 15 / 40
    assert scores.bias(actual, forecast) == -5 / 40
    assert scores.smape(actual, forecast) == 40
    assert scores.mase(contest, forecast) == [1.5]
    assert scores.rmsse(contest, forecast) == pytest.approx(2.5**0.5)


def test_an_actual_that_ties_with_quantiles_is_spread_over_them():
    spread_out = (100 * GRID)[None, :, None]
    assert coverages(np.array([[50.1]]), spread_out) == {"holds_80": 1, "holds_95": 1}
    assert coverages(np.array([[93.0]]), spread_out) == {"holds_80": 0, "holds_95": 1}
    half_zeros = np.maximum(spread_out - 49, 0)
    assert coverages(np.zeros((1, 1)), half_zeros) == {"holds_80": 0.8, "holds_95": 0.95}


@pytest.mark.parametrize(
    "reason",
    [
        "It failed with ValueError: no data",
        "It crashed its process (exit status 9), so it was forecast by seasonal_naive.",
        "No chosen model could be fitted, so the last value was carried forward.",
    ],
)
def test_a_crash_stops_the_benchmark_of_distributions(reason):
    runs = pd.DataFrame({"combo": [*"abc"], "reason": [None, "Too short to backtest.", reason]})
    check_none_crashed("set", runs[:2])
    with pytest.raises(RuntimeError, match="1 of set's series crashed, such as c"):
        check_none_crashed("set", runs)
