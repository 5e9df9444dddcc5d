import numpy as np
import pandas as pd
import pytest
from utilsforecast import losses

from combocast.evaluation.metrics import Score, measure


@pytest.mark.parametrize("seed", range(3))
def test_scores_match_utilsforecast_with_negatives_and_gaps(seed):
    rng = np.random.default_rng(seed)
    actual, forecast = rng.normal(2, 5, (2, 40))
    actual[rng.choice(40, 6, replace=False)] = np.nan
    rows = pd.DataFrame({"unique_id": 0, "y": actual, "model": forecast}).dropna()

    def oracle(loss):
        return pytest.approx(loss(rows, ["model"])["model"].item())

    score = Score.of(actual, forecast)
    assert score.wmape == oracle(losses.nd)
    assert score.loss(sparse=False) == oracle(losses.mae)
    assert score.loss(sparse=True) == oracle(losses.rmse)
    named = {"wmape": losses.nd, "mape": losses.mape, "mae": losses.mae, "rmse": losses.rmse}
    for metric, loss in named.items():
        assert measure(metric, actual, forecast) == oracle(loss)
    assert score.bias * rows["y"].abs().mean() == oracle(losses.bias)


def test_wmape_gives_the_figure_in_finnts_own_tests():
    score = Score.of(np.array([10.0, 20, 30, 40, 50]), np.array([9.0, 23, 35, 41, 48]))
    assert score.wmape == pytest.approx(0.08)


def test_wmape_is_null_when_nothing_happened():
    assert Score.of(np.zeros(3), np.zeros(3)).wmape is None


def test_mape_leaves_out_zeros():
    assert measure("mape", np.array([0.0, 10]), np.array([5.0, 12])) == pytest.approx(0.2)
    assert measure("mape", np.zeros(2), np.ones(2)) is None


def test_the_sparse_loss_prefers_the_mean_to_zero():
    actual = np.array([0.0, 0, 0, 8])
    zero, mean = Score.of(actual, np.zeros(4)), Score.of(actual, np.full(4, 2.0))
    assert zero.wmape < mean.wmape
    assert mean.loss(sparse=True) < zero.loss(sparse=True)
