"""Ridge regression around a wandering level.

Plain regression finds a link between any two series that trend. Here the target and the inputs
are first reduced to their exponential smoothing errors, so only what moves together counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.rows import changes, decayed_sums
from combocast.models.features.feature import Feature

_FREE = 1e-8  # the penalty on the first level
_PENALTY_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Ridge:
    features: Sequence[Feature]
    coefficients: Floats  # per unit of each feature
    smoothing: float

    def effect(self, length: int, among: Sequence[Feature] | None = None) -> Floats:
        """What the features, or those `among` them, add in each of the first `length` periods."""
        total = np.zeros(length)
        for feature, coefficient in zip(self.features, self.coefficients, strict=True):
            if among is None or feature in among:
                total += coefficient * feature.values[:length]
        return total


def surprises(columns: Floats, smoothing: float) -> Floats:
    """One-step errors of exponential smoothing, down each column."""
    errors = decayed_sums(np.atleast_2d(changes(columns.T)), (1 - smoothing,))
    return errors.T.reshape(columns.shape)


def fit_ridge(y: Floats, features: Sequence[Feature]) -> Ridge:
    """Each group of features earns its own penalty, so one that explains nothing fades out."""
    raw = np.column_stack([np.ones(len(y)), *(feature.values[: len(y)] for feature in features), y])
    centres, spreads = raw.mean(axis=0), raw.std(axis=0)
    centres[0], spreads[spreads == 0] = 0, 1
    table = (raw - centres) / spreads
    grams = {rate: _gram(surprises(table, rate)) for rate in tuning.RIDGE_SMOOTHINGS}
    penalties = np.append(_FREE, np.ones(len(features)))
    smoothing = min(grams, key=lambda rate: _deviance(grams[rate], penalties, len(y)))
    groups = np.unique([feature.group for feature in features], return_inverse=True)[1]
    weights = _learn_penalties(grams[smoothing], penalties, groups, len(y))
    return Ridge(features, weights[1:] * spreads[-1] / spreads[1:-1], smoothing)


def _gram(table: Floats) -> Floats:
    return table.T @ table


def _deviance(gram: Floats, penalties: Floats, count: int) -> float:
    """Minus twice the log marginal likelihood, up to a constant."""
    pivots = np.diag(np.linalg.cholesky(gram + np.diag(np.append(penalties, _FREE))))
    return float(2 * (count - 1) * np.log(pivots[-1]) + 2 * np.log(pivots[:-1]).sum())


def _learn_penalties(gram: Floats, penalties: Floats, groups: np.ndarray, count: int) -> Floats:
    """MacKay's evidence updates. Returns the weights under the last penalties."""
    inputs, cross, total = gram[:-1, :-1], gram[:-1, -1], gram[-1, -1]
    for _ in range(_PENALTY_ROUNDS):
        inverse = np.linalg.inv(inputs + np.diag(penalties))
        weights: Floats = inverse @ cross
        used = 1 - penalties * np.diag(inverse)
        error = max(total - 2 * weights @ cross + weights @ inputs @ weights, 1e-12)
        noise = error / max(count - used.sum(), 1)
        sizes = np.bincount(groups, weights[1:] ** 2) + 1e-30
        learned = np.clip(noise * np.bincount(groups, used[1:]) / sizes, 1e-6, 1e8)
        penalties = np.append(_FREE, learned[groups])
    return weights
