"""Regressors from scikit-learn, LightGBM and XGBoost, with the settings that tuning tries."""

from dataclasses import replace
from typing import Any

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.candidate import Fact
from combocast.models.features.calendar import date_features, trend
from combocast.models.features.regressors import external_features
from combocast.models.local.autoregression import Learner
from combocast.models.protocols import Prediction, Problem, parameters

_NETWORKS = 5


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


def _xgboost(rows: int, seed: int, **settings: float) -> Any:
    from xgboost import XGBRegressor

    trees = XGBRegressor(n_estimators=60, learning_rate=0.08, max_bin=64, n_jobs=1)
    return trees.set_params(random_state=seed, **settings)


def _linear_trees(rows: int, seed: int, **settings: float) -> Any:
    return lightgbm.build(rows, seed, min_child_samples=max(rows // 6, 3), **settings)


def _polynomial_svm(rows: int, seed: int, **settings: float) -> Any:
    from sklearn.svm import SVR

    return SVR(kernel="poly", coef0=1, max_iter=100_000, **settings)


def _radial_svm(rows: int, seed: int, **settings: float) -> Any:
    from sklearn.svm import SVR

    return SVR(kernel="rbf", max_iter=100_000, **settings)


def _splines(rows: int, seed: int, **settings: float) -> Any:
    from sklearn.feature_selection import VarianceThreshold
    from sklearn.linear_model import ElasticNet
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import SplineTransformer

    hinges = SplineTransformer(n_knots=4, degree=1, extrapolation="constant")
    return make_pipeline(VarianceThreshold(), hinges, ElasticNet(**settings))


def _networks(rows: int, seed: int, hidden_units: int, alpha: float) -> Any:
    from sklearn.ensemble import BaggingRegressor
    from sklearn.neural_network import MLPRegressor

    network = MLPRegressor(
        hidden_layer_sizes=(hidden_units,), activation="tanh", solver="lbfgs", max_iter=60
    ).set_params(alpha=alpha)
    return BaggingRegressor(network, _NETWORKS, bootstrap=False, random_state=seed)


xgboost = Learner(_xgboost, tuple({"max_depth": depth} for depth in (3, 2, 4, 6)))
cubist = Learner(
    _linear_trees,
    tuple(
        {"linear_tree": True, "num_leaves": leaves, "linear_lambda": penalty}
        for leaves, penalty in [(3, 10), (2, 1), (5, 30)]
    ),
)
svm_poly = Learner(
    _polynomial_svm,
    tuple({"degree": degree, "C": cost} for degree, cost in [(2, 1), (1, 1), (2, 0.2), (3, 0.5)]),
)
svm_rbf = Learner(_radial_svm, tuple({"C": cost} for cost in (2, 0.5, 8)))
mars = Learner(_splines, tuple({"alpha": alpha} for alpha in (0.02, 0.005, 0.08)))
nnetar = Learner(
    _networks,
    tuple({"hidden_units": units, "alpha": alpha} for units, alpha in [(4, 2), (2, 5), (8, 0.5)]),
)


def boosted(problem: Problem, base: Prediction, residuals: Floats) -> Prediction:
    """`base`, plus boosted trees on what it left unexplained."""
    features = [*external_features(problem), *date_features(problem)] or [trend(problem)]
    inputs, length = np.column_stack([feature.values for feature in features]), len(residuals)
    trees = lightgbm.build(length, problem.task.seed, num_leaves=4, reg_lambda=5.0)
    trees.fit(inputs[:length], residuals)
    shares = trees.feature_importances_ / (trees.feature_importances_.sum() or 1)
    importances = [
        Fact("importance", feature.name, float(share))
        for feature, share in zip(features, shares, strict=True)
        if share
    ]
    fitted_class, *facts = base.summary
    named = parameters(f"{fitted_class.text} + {type(trees).__name__}")
    values = base.values + trees.predict(inputs[length:])
    return replace(base, values=values, summary=(*named, *facts, *importances))
