"""Measures of seasonality, of one series or of each row."""

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.rows import by_cycle, centred, dots, moving_sums, repeated


def moving_trend(y: Floats, period: int) -> Floats:
    """The mean of the cycle around each point, continued to both ends along its slope."""
    weights = np.full(period + 1 - period % 2, 1 / period)
    if period % 2 == 0:
        weights[0] = weights[-1] = 0.5 / period
    middle = moving_sums(y, weights)
    first, last, span = middle[..., :1], middle[..., -1:], min(period, middle.shape[-1] - 1)
    reach = np.arange(1, period // 2 + 1) / max(span, period / 2)
    head = first - (middle[..., span, None] - first) * reach[::-1]
    tail = last + (last - middle[..., -1 - span, None]) * reach
    return np.concatenate([head, middle, tail], axis=-1)


def unseasonal(y: Floats, period: int) -> Floats:
    """Each value less the mean of its position in the cycle."""
    counts = np.bincount(np.arange(y.shape[-1]) % period)
    return y - repeated(by_cycle(y, period, 0).sum(axis=-2) / counts, y.shape[-1])


def squares(y: Floats) -> Floats:
    """Their sum, about the mean."""
    deviations = centred(y)
    return dots(deviations, deviations)


def seasonal_strength(y: Floats, period: int) -> Floats:
    """The share of detrended variance that repeats with `period`, less what chance explains."""
    length = y.shape[-1]
    if period < 2 or length < period + max(period // 4, 4):
        return np.zeros(y.shape[:-1])
    detrended = y - moving_trend(y, period)
    total = squares(detrended)
    varies = np.sqrt(total / length) > 1e-9 * np.abs(y).max(axis=-1)
    within = squares(unseasonal(detrended, period)) / (length - period)
    return np.asarray(
        varies * np.maximum(1 - within / np.where(varies, total / (length - 1), 1), 0)
    )
