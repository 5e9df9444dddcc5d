"""The dynamic optimised Theta model of Fiorucci and others (2016).

It adds a share of the trend so far to a smoothed level. At a given smoothing rate its forecasts
are linear in that share and in the first level, so least squares gives both, and only the rate is
searched for. That takes a small part of the time of statsforecast's simplex search over all three.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.rows import decayed_sums, dots, least
from combocast.models.batch import Batch, Batched, Predictions
from combocast.models.protocols import parameters

_RATES = np.linspace(0.1, 0.99, 19)
_DECAYS = tuple((1 - _RATES).tolist())
_WARM_UP = 3  # periods whose errors do not count, since a line through so few says nothing
_MOST_SHARE = 1 - 1e-10  # of the trend. The share is 1 - 1 / theta


@Batched
def theta(batch: Batch) -> Predictions:
    lines = _Lines.of(batch.y)
    alphas, shares, levels = _estimates(batch.y, lines)
    return Predictions(
        _ahead(lines, alphas, shares, levels, batch.steps),
        lambda row: parameters(
            "DynamicOptimizedTheta", alpha=alphas[row], theta=1 / (1 - shares[row])
        ),
    )


@dataclass(frozen=True, eq=False)
class _Lines:
    """For each row and period, the least-squares line through the values up to it."""

    counts: Floats
    means: Floats
    slopes: Floats

    @classmethod
    def of(cls, y: Floats) -> Self:
        counts = np.arange(1.0, y.shape[1] + 1)
        means = y.cumsum(axis=1) / counts
        covariances = (counts * y).cumsum(axis=1) / counts - means * (counts + 1) / 2
        return cls(counts, means, 12 * covariances / np.maximum(counts**2 - 1, 1))


def _trend(count: Floats | int, mean: Floats, slope: Floats, alpha: Floats, left: Floats) -> Floats:
    """What the line adds to the next period. `left` is the weight left to the first level."""
    return (mean - slope * (count + 1) / 2) * left + slope * ((1 - left * (1 - alpha)) / alpha)


def _estimates(y: Floats, lines: _Lines) -> tuple[Floats, Floats, Floats]:
    """The rate, the share of the trend and the last level. Arrays run by rate, row and period."""
    rates, scored = _RATES[:, None, None], np.s_[..., _WARM_UP - 1 : -1]
    levels = rates * decayed_sums(y, _DECAYS)
    left = np.exp(np.maximum(np.log1p(-rates) * lines.counts, -100))
    trends = _trend(lines.counts, lines.means, lines.slopes, rates, left)
    start, misses, trends = left[scored], y[:, _WARM_UP:] - levels[scored], trends[scored]
    firsts = [_slopes(part, start) for part in (misses, trends)]
    misses -= firsts[0] * start
    trends -= firsts[1] * start
    shares = _slopes(misses, trends).clip(0, _MOST_SHARE)
    misses -= shares * trends
    is_best = least(dots(misses, misses), 1e-20 * dots(y, y))  # any rate fits four points exactly
    best = is_best.argmax(axis=0), np.arange(len(y)), 0
    last = levels[..., -1:] + left[..., -1:] * (firsts[0] - shares * firsts[1])
    return _RATES[best[0]], shares[best], last[best]


def _slopes(y: Floats, x: Floats) -> Floats:
    """Through the origin, as a column."""
    return (dots(x, y) / (dots(x, x) + 1e-20))[..., None]


def _ahead(lines: _Lines, alpha: Floats, share: Floats, level: Floats, steps: int) -> Floats:
    """Each forecast is taken for an actual, and moves the level and the line."""
    state = [alpha, share, level, lines.means[:, -1], lines.slopes[:, -1]]
    alpha, share, level, mean, slope = np.squeeze(state)  # a lone row is quicker as numbers
    values = []
    for count in range(len(lines.counts), len(lines.counts) + steps):
        value = level + share * _trend(count, mean, slope, alpha, (1 - alpha) ** count)
        level = level + alpha * (value - level)
        slope = ((count - 1) * slope + 6 * (value - mean) / (count + 1)) / (count + 2)
        mean = mean + (value - mean) / (count + 1)
        values.append(value)
    return np.reshape(values, (steps, -1)).T
