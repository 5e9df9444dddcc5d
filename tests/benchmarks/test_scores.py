import numpy as np
import pytest

from benchmarks import competitions, peers, scores
from benchmarks.contest import Contest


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
    assert scores.coverage(actual, forecast - 6, forecast + 6) == 0.5
    assert scores.mase(contest, forecast) == [1.5]
    assert scores.rmsse(contest, forecast) == pytest.approx(2.5**0.5)
