"""Weighted averages and lines, of many windows at once.

Arrays run by time, then window. A period that was not observed has a weight of zero.
"""

from functools import lru_cache

import numpy as np

from combocast.core.arrays import Flags, Floats

TINY = 1e-7  # windows are scaled to about 1, and training is in single precision


@lru_cache(256)
def fading(length: int, half_lives: tuple[float, ...], dtype: np.dtype[np.float64]) -> Floats:
    """A row of weights for each half-life, with 1 for the last period."""
    halvings = np.arange(length)[::-1] / np.array(half_lives)[:, None]
    return np.where(halvings < 30, 0.5 ** np.minimum(halvings, 30), 0).astype(dtype)


def averages(values: Floats | Flags, weights: Floats, *half_lives: float) -> Floats:
    """A row for each half-life. Zero where nothing has any weight."""
    kernels = fading(len(values), half_lives, weights.dtype)
    return ratio(kernels @ (values * weights), kernels @ weights)


def lines(values: Floats, weights: Floats, *half_lives: float) -> tuple[Floats, Floats]:
    """Least-squares lines, with a row for each half-life: their last values and their slopes."""
    kernels = fading(len(values), half_lives, values.dtype)
    time = np.arange(1 - len(values), 1, dtype=values.dtype)
    powers = np.array([kernels, kernels * time, kernels * time**2])
    total, *times = powers @ weights
    mean, moment = ratio(powers[:2] @ (values * weights), total)
    mean_time, mean_square = ratio(np.array(times), total)
    slope = (moment - mean * mean_time) / np.maximum(mean_square - mean_time**2, 0.05)
    return mean - slope * mean_time, slope


def changes(values: Floats, weights: Floats, lag: int) -> tuple[Floats, Floats]:
    """Over `lag` periods, with their weights."""
    return values[lag:] - values[:-lag], weights[lag:] * weights[:-lag]


def moving_sums(values: Floats, width: int) -> Floats:
    """By doubling, which is quicker than a running total and loses no digits to a large past."""
    if width == 1:
        return values
    halves = moving_sums(values, width // 2)
    pairs = halves[: -(width // 2)] + halves[width // 2 :]
    return pairs[:-1] + values[width - 1 :] if width % 2 else pairs


def centred_sums(values: Floats, width: int) -> Floats:
    """Shorter by `width // 2` at each end."""
    sums = moving_sums(values, width)
    return sums if width % 2 else (sums[1:] + sums[:-1]) / 2


def padded(values: Floats, before: int, after: int = 0) -> Floats:
    longer = np.zeros((before + len(values) + after, *values.shape[1:]), values.dtype)
    longer[before : before + len(values)] = values
    return longer


def ratio(top: Floats, bottom: Floats) -> Floats:
    """For a `bottom` that is never negative, and is zero only with its `top`."""
    return top / np.maximum(bottom, 1e-15)
