"""The dynamic optimised Theta model of Fiorucci and others (2016).

It adds a share of the trend so far to a smoothed level. At a given smoothing rate its forecasts
are linear in that share and in the first level, so least squares gives both, and only the rate is
searched for. That takes a small part of the time of statsforecast's simplex search over all three.
"""

from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from scipy.signal import lfilter

from combocast.core.arrays import Floats
from combocast.models.protocols import Prediction, Problem, parameters

_Some = TypeVar("_Some", float, Floats)

_RATES = np.linspace(0.1, 0.99, 19)
_WARM_UP = 3  # periods whose errors do not count, since a line through so few says nothing
_MOST_SHARE = 1 - 1e-10  # of the trend. The share is 1 - 1 / theta


def theta(problem: Problem) -> Prediction:
    y = problem.y
    lines = _Lines.of(y)
    alpha, share, level = _estimates(y, lines)
    values = _ahead(lines, alpha, share, level, problem.steps)
    facts = parameters("DynamicOptimizedTheta", alpha=alpha, theta=1 / (1 - share))
    return Prediction(values, summary=facts)


@dataclass(frozen=True, eq=False)
class _Lines:
    """For each period, the least-squares line through the values up to it."""

    counts: Floats
    means: Floats
    slopes: Floats

    @classmethod
    def of(cls, y: Floats) -> Self:
        counts = np.arange(1.0, len(y) + 1)
        means = y.cumsum() / counts
        covariances = (counts * y).cumsum() / counts - means * (counts + 1) / 2
        return cls(counts, means, 12 * covariances / np.maximum(counts**2 - 1, 1))


def _trend(count: _Some, mean: _Some, slope: _Some, alpha: _Some, left: _Some) -> _Some:
    """What the line adds to the next period. `left` is the weight left to the first level."""
    return (mean - slope * (count + 1) / 2) * left + slope * (1 - left * (1 - alpha)) / alpha


def _estimates(y: Floats, lines: _Lines) -> tuple[float, float, float]:
    """The rate, the share of the trend and the last level. Arrays run by rate, then period."""
    rates = _RATES[:, None]
    levels = np.array([lfilter([rate], [1, rate - 1], y) for rate in _RATES])
    left = np.exp(np.maximum(np.log1p(-rates) * lines.counts, -100))
    trends = _trend(lines.counts, lines.means, lines.slopes, rates, left)
    scored = np.s_[:, _WARM_UP - 1 : -1]
    start, misses, trends = left[scored], y[_WARM_UP:] - levels[scored], trends[scored]
    firsts = [_slopes(one, start) for one in (misses, trends)]
    misses, trends = misses - firsts[0] * start, trends - firsts[1] * start
    shares = _slopes(misses, trends).clip(0, _MOST_SHARE)
    best = np.square(misses - shares * trends).sum(axis=1).argmin()
    level = levels[best, -1] + left[best, -1] * (firsts[0] - shares * firsts[1])[best, 0]
    return float(_RATES[best]), float(shares[best, 0]), float(level)


def _slopes(y: Floats, x: Floats) -> Floats:
    """Of each row, through the origin."""
    slopes: Floats = np.einsum("ij,ij->i", x, y) / (np.einsum("ij,ij->i", x, x) + 1e-20)
    return slopes[:, None]


def _ahead(lines: _Lines, alpha: float, share: float, level: float, steps: int) -> Floats:
    """Each forecast is taken for an actual, and moves the level and the line."""
    length, mean, slope = len(lines.counts), float(lines.means[-1]), float(lines.slopes[-1])
    values = []
    for count in range(length, length + steps):
        value = level + share * _trend(count, mean, slope, alpha, (1 - alpha) ** count)
        level += alpha * (value - level)
        slope = ((count - 1) * slope + 6 * (value - mean) / (count + 1)) / (count + 2)
        mean += (value - mean) / (count + 1)
        values.append(value)
    return np.array(values)
