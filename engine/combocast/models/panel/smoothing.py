"""Classical statistics of many windows at once. Arrays run by time, then window."""

from dataclasses import dataclass

import numpy as np

from combocast.core.arrays import Floats
from combocast.models.panel.windows import P

ALPHAS = np.array([0.03, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0])
TINY = 1e-9


def fading(length: int, half_life: float) -> Floats:
    return 0.5 ** (np.arange(length)[::-1] / half_life)


def average(values: Floats, weights: Floats) -> Floats:
    """Over time, leaving out NaN. Zero where there is nothing. Weights may have several rows."""
    seen = ~np.isnan(values)
    return weights @ np.where(seen, values, 0) / np.maximum(weights @ seen, 1e-300)


def centred_mean(values: Floats, season: int) -> Floats:
    """Over one season. NaN where that reaches outside the history."""
    width, half = len(values), season // 2
    distance = np.abs(np.arange(width)[:, None] - np.arange(width))
    kernel = np.clip((season + 1) / 2 - distance, 0, 1) / season
    mean = kernel @ np.nan_to_num(values)
    mean[half:][np.isnan(values[: width - half])] = np.nan
    mean[:half] = mean[width - half :] = np.nan
    return mean


@dataclass(frozen=True, eq=False)
class Seasonality:
    """Swings are shares of the local size, by phase and window. Phase 0 is the next step's."""

    swings: Floats
    recent: Floats
    lasting: Floats
    strength: Floats
    adjusted: Floats


def seasonality(values: Floats, season: int) -> Seasonality:
    """Classical decomposition, with swings shrunk as far as noise could explain them."""
    width, count = values.shape
    if season == 1:
        none = np.zeros((1, count))
        return Seasonality(none, none, none, none[0], values)
    cycles, half = width // season, season // 2
    size = centred_mean(np.abs(values), season)
    shares = (values - centred_mean(values, season)) / np.maximum(size, TINY)
    by_cycle = shares.reshape(cycles, -1)
    weights = np.array([fading(cycles, life) for life in (1, P.get("slife", 3), 100)])
    recent, swings, lasting = average(by_cycle, weights).reshape(3, season, count)
    seen = (~np.isnan(shares)).sum(axis=0)
    scatter = np.nansum((shares.reshape(cycles, season, count) - lasting) ** 2, axis=(0, 1))
    noise = scatter / np.maximum(seen - season, 1) * season / np.maximum(seen, 1)
    strength = np.clip(1 - noise / np.maximum(lasting.var(axis=0), TINY), 0, 1)
    strength[seen < season + max(season // 4, 2)] = 0
    swings = (swings - swings.mean(axis=0)) * strength
    size[width - half :] = size[width - half - 1]
    size = np.where(np.isnan(size), average(np.abs(values), fading(width, 1e9)), size)
    tiled = np.tile(swings, (cycles, 1))
    adjusted = values - tiled * size
    if P.get("mult", 1):
        positive = np.nanmin(values, axis=0) > 0
        adjusted = np.where(positive, values / np.maximum(1 + tiled, 0.05), adjusted)
    return Seasonality(swings, recent, lasting, strength, adjusted)


def smooth(values: Floats, drift: Floats, life: float) -> tuple[Floats, Floats]:
    """Exponential smoothing at each of ALPHAS: the last levels, and the mean one-step errors."""
    seen = ~np.isnan(values)
    first = seen.argmax(axis=0)
    opening = np.minimum(first + np.arange(3)[:, None], len(values) - 1)
    start = np.take_along_axis(values, opening, axis=0).mean(axis=0) - 2 * drift
    levels = np.tile(start, (len(ALPHAS), 1))
    errors = np.zeros_like(levels)
    weights = fading(len(values), life)
    for row, present, weight in zip(np.nan_to_num(values), seen, weights, strict=True):
        levels += drift * present
        miss = (row - levels) * present
        errors += weight * np.abs(miss)
        levels += ALPHAS[:, None] * miss
    return levels, errors / (weights @ seen)


def line(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted least-squares line: its last value and its slope."""
    time = np.arange(1 - len(values), 1)
    seen, filled = ~np.isnan(values), np.nan_to_num(values)
    total, mean_time, mean_square = np.array([weights, weights * time, weights * time**2]) @ seen
    mean, moment = np.array([weights, weights * time]) @ filled / total
    mean_time, mean_square = mean_time / total, mean_square / total
    slope = (moment - mean * mean_time) / np.maximum(mean_square - mean_time**2, TINY)
    return mean - slope * mean_time, slope
