"""Averages, lines and smoothed levels of many windows at once.

Arrays run by time, then window. NaN marks the time before a series starts.
"""

import numpy as np

from combocast.core.arrays import Floats

ALPHAS = np.array([0.03, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0])
TINY = 1e-9  # windows are scaled to about 1


def fading(length: int, half_life: float) -> Floats:
    weights: Floats = 0.5 ** (np.arange(length)[::-1] / half_life)
    return weights


def average(values: Floats, half_life: float = np.inf) -> Floats:
    """Over time, leaving out NaN. Zero where there is nothing else."""
    weights, seen = fading(len(values), half_life), ~np.isnan(values)
    return weights @ np.where(seen, values, 0) / np.maximum(weights @ seen, np.finfo(float).tiny)


def line(values: Floats, half_life: float) -> tuple[Floats, Floats]:
    """The weighted least-squares line: its last value and its slope."""
    time = np.arange(1 - len(values), 1)
    powers = fading(len(values), half_life) * np.array([time**0, time, time**2])
    seen = ~np.isnan(values)
    total, *sums = powers @ seen
    mean_time, mean_square = sums / total
    mean, moment = powers[:2] @ np.where(seen, values, 0) / total
    slope = (moment - mean * mean_time) / np.maximum(mean_square - mean_time**2, TINY)
    return mean - slope * mean_time, slope


def smooth(values: Floats, drift: Floats, half_life: float) -> tuple[Floats, Floats]:
    """Exponential smoothing at each of ALPHAS: the last levels, and the mean one-step errors."""
    seen = ~np.isnan(values)
    opening = seen.argmax(axis=0) + np.arange(3)[:, None]
    start = np.take_along_axis(values, opening, axis=0).mean(axis=0) - 2 * drift
    levels = np.tile(start, (len(ALPHAS), 1))
    errors = np.zeros_like(levels)
    weights = fading(len(values), half_life)
    for row, present, weight in zip(np.where(seen, values, 0), seen, weights, strict=True):
        levels += drift * present
        miss = (row - levels) * present
        errors += weight * np.abs(miss)
        levels += ALPHAS[:, None] * miss
    return levels, errors / (weights @ seen) + TINY
