"""Learners that run only where the settings name them."""

from typing import Any

from combocast.models.families.learned import Learner, lightgbm

_NETWORKS = 5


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
