"""Regressors from scikit-learn and LightGBM on lags, rolling means and date features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from combocast.core.candidate import Forecast
from combocast.models.problem import Problem


@dataclass(frozen=True)
class Learner:
    """A scikit-learn regressor, and the settings that tuning tries; the first is the default."""

    build: Callable[..., Any]
    grid: tuple[dict[str, float], ...]

    def __call__(self, problem: Problem) -> Forecast:
        from combocast.models.families.autoregression import forecast

        return forecast(problem, self)


def _lightgbm(rows: int, seed: int, **settings: float) -> Any:
    from lightgbm import LGBMRegressor

    return LGBMRegressor(
        n_estimators=60,
        learning_rate=0.08,
        min_child_samples=min(max(rows // 12, 2), 20),
        min_data_in_bin=1,
        max_bin=63,
        importance_type="gain",
        deterministic=True,
        force_col_wise=True,
        random_state=seed,
        n_jobs=1,
        verbosity=-1,
    ).set_params(**settings)


def _elastic_net(rows: int, seed: int, **settings: float) -> Any:
    from sklearn.linear_model import ElasticNet

    return ElasticNet(precompute=rows > 100, random_state=seed).set_params(**settings)


lightgbm = Learner(
    _lightgbm,
    (
        {"num_leaves": 7, "reg_lambda": 1.0},
        {"num_leaves": 3, "reg_lambda": 10.0},
        {"num_leaves": 15, "reg_lambda": 1.0},
        {"num_leaves": 31, "reg_lambda": 10.0},
    ),
)
elastic_net = Learner(
    _elastic_net,
    (
        {"alpha": 0.05, "l1_ratio": 0.5},
        {"alpha": 0.005, "l1_ratio": 0.5},
        {"alpha": 0.02, "l1_ratio": 0.9},
        {"alpha": 0.2, "l1_ratio": 0.1},
        {"alpha": 0.2, "l1_ratio": 0.9},
    ),
)
