"""MinT with a shrunk covariance, without forming it.

The sample covariance has no more rank than there are backtest errors per node. So the shrunk one
is a diagonal plus a few common factors, and removing the factors leaves a diagonal problem.
"""

import numpy as np

from combocast.core.arrays import Floats
from combocast.hierarchy.panel import mean_of
from combocast.hierarchy.solver import LeastSquares

_LEAST_INTENSITY = 0.01  # some diagonal must remain, for the solver to work with


def common_factors(errors: Floats, variance: Floats) -> tuple[Floats, float]:
    """`factors` and `intensity`, such that the covariance is factors·factorsᵀ + intensity·variance.

    `errors` has a row per node, and NaN counts as zero. The intensity is Schäfer and
    Strimmer's, with sums over pairs of nodes rewritten as sums over pairs of errors.
    """
    scores = _standardised(errors)
    count = scores.shape[1]
    if count < 3:
        return scores[:, :0], 1.0
    squares = scores**2
    products = (np.sum((scores.T @ scores) ** 2) - np.sum(squares.sum(axis=1) ** 2)) / count**2
    spread = (np.sum(squares.sum(axis=0) ** 2) - np.sum(squares**2)) / count - products
    share = spread / (count - 1) / products if products > 0 else 1.0
    intensity = float(np.clip(share, _LEAST_INTENSITY, 1.0))
    return scores * np.sqrt((1 - intensity) * variance / count)[:, None], intensity


def _standardised(errors: Floats) -> Floats:
    """Not centred: a bias that nodes share is among the things worth correcting."""
    errors = np.nan_to_num(errors)
    sizes = np.sqrt(mean_of(errors**2))[:, None]
    return np.asarray(np.divide(errors, sizes, out=np.zeros_like(errors), where=sizes > 0))


def common_errors(problem: LeastSquares, factors: Floats, forecasts: Floats) -> Floats:
    """The part of each forecast that the factors explain, judging by how the forecasts disagree.

    `factors` and `forecasts` have a row per total of `problem`, then a row per leaf.
    """
    totals = problem.sums.shape[0]
    exposure = factors[:totals] - problem.sums @ factors[totals:]
    disagreement = forecasts[:totals] - problem.sums @ forecasts[totals:]
    weighted = np.array([problem.multipliers(column) for column in exposure.T])
    weighted = weighted.reshape(exposure.T.shape)
    precision = np.eye(factors.shape[1]) + weighted @ exposure
    return np.asarray(factors @ np.linalg.solve(precision, weighted @ disagreement))
