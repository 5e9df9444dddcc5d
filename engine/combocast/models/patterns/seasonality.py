"""Measures of seasonality."""

import numpy as np

from combocast.core.arrays import Floats


def moving_trend(y: Floats, period: int) -> Floats:
    """The mean of the cycle around each point, continued to both ends along its slope."""
    weights = np.full(period + 1 - period % 2, 1 / period)
    if period % 2 == 0:
        weights[0] = weights[-1] = 0.5 / period
    middle = np.convolve(y, weights, "valid")
    span = min(period, len(middle) - 1)
    reach = np.arange(1, period // 2 + 1) / max(span, period / 2)
    head = middle[0] - (middle[span] - middle[0]) * reach[::-1]
    tail = middle[-1] + (middle[-1] - middle[-1 - span]) * reach
    return np.concatenate([head, middle, tail])


def unseasonal(y: Floats, period: int) -> Floats:
    """Each value less the mean of its position in the cycle."""
    positions = np.arange(len(y)) % period
    return np.asarray(y - (np.bincount(positions, y) / np.bincount(positions))[positions])


def squares(y: Floats) -> float:
    """Their sum, about the mean."""
    centred = y - y.sum() / len(y)
    return float(centred @ centred)


def seasonal_strength(y: Floats, period: int) -> float:
    """The share of detrended variance that repeats with `period`, less what chance explains."""
    if period < 2 or len(y) < period + max(period // 4, 4):
        return 0.0
    detrended = y - moving_trend(y, period)
    total = squares(detrended)
    if (total / len(y)) ** 0.5 <= 1e-9 * np.abs(y).max():
        return 0.0
    within = squares(unseasonal(detrended, period)) / (len(y) - period)
    return max(1 - within / (total / (len(y) - 1)), 0.0)
