"""Ridge regression on regressors, holidays and Fourier terms, around a smoothed level."""

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Fact
from combocast.models.features.calendar import fourier_terms, month_phase, trend
from combocast.models.features.regressors import external_features
from combocast.models.patterns.ridge import Ridge, fit_ridge, surprises
from combocast.models.protocols import Prediction, Problem, parameters


def regression(problem: Problem) -> Prediction:
    length = len(problem.y)
    named = [*external_features(problem), trend(problem, damping=0.95)]
    features = [*named, *fourier_terms(problem), *month_phase(problem)]
    y = _tempered(problem.y, fit_ridge(problem.y, features))
    ridge = fit_ridge(y, features)
    effect = ridge.effect(length + problem.steps)
    rest = y - effect[:length]
    # The rate that suits the next step often chases noise that is gone by the horizon.
    far = min(
        tuning.RIDGE_SMOOTHINGS, key=lambda rate: _error_ahead(rest, rate, problem.task.horizon)
    )
    level = (_levels(rest, ridge.smoothing)[-1] + _levels(rest, far)[-1]) / 2
    facts = parameters("RidgeWithLocalLevel", alpha=ridge.smoothing, alpha_for_horizon=far)
    coefficients = (
        Fact("coefficient", feature.name, float(coefficient * problem.unit))
        for feature, coefficient in zip(ridge.features, ridge.coefficients, strict=True)
        if feature in named
    )
    return Prediction(level + effect[length:], summary=(*facts, *coefficients))


def _levels(y: Floats, smoothing: float) -> Floats:
    start = y[: round(1 / smoothing)].mean()
    return y - (1 - smoothing) * surprises(y - start, smoothing)


def _tempered(y: Floats, ridge: Ridge) -> Floats:
    """With the largest errors of a first fit cut back, unless the spikes are the demand itself."""
    if np.mean(y == 0) >= tuning.SPARSE_SHARE:
        return y
    rest = y - ridge.effect(len(y))
    levels = _levels(rest, min(ridge.smoothing, 0.35))
    errors = rest - np.append(levels[0], levels[:-1])
    limit = 1.5 * np.quantile(np.abs(errors), 0.8)
    tempered: Floats = y - errors + errors.clip(-limit, limit)
    return tempered


def _error_ahead(y: Floats, smoothing: float, horizon: int) -> float:
    levels = _levels(y, smoothing)
    steps = {round(step) for step in np.linspace(1, min(horizon, len(y) // 3), 6)}
    return float(sum(np.abs(y[step:] - levels[:-step]).mean() for step in sorted(steps)))
