"""Averages, lines, smoothed levels and seasons of many windows at once.

Arrays run by time, then window. NaN marks the time before a series starts.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats

ALPHAS = np.array(tuning.BASELINE_SMOOTHINGS)
TINY = 1e-9  # windows are scaled to about 1


def fading(length: int, half_life: float) -> Floats:
    weights: Floats = 0.5 ** (np.arange(length)[::-1] / half_life)
    return weights


def average(values: Floats, half_life: float = np.inf) -> Floats:
    """Over time, leaving out NaN. Zero where there is nothing else."""
    sums, totals = _weighted_sums(values, fading(len(values), half_life))
    return sums / np.maximum(totals, np.finfo(float).tiny)


def _weighted_sums(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Of the values that are not NaN, and of their weights. Most windows hold no NaN."""
    sums = weights @ values
    totals = np.zeros_like(sums) + weights.sum(axis=-1, keepdims=True)
    short = np.flatnonzero(np.isnan(np.atleast_2d(sums)[0]))
    held = values[:, short]
    seen = ~np.isnan(held)
    sums[..., short], totals[..., short] = weights @ np.where(seen, held, 0), weights @ seen
    return sums, totals


def line(values: Floats, half_life: float) -> tuple[Floats, Floats]:
    """The weighted least-squares line: its last value and its slope."""
    time = np.arange(1 - len(values), 1)
    powers = fading(len(values), half_life) * np.array([time**0, time, time**2])
    sums, totals = _weighted_sums(values, powers)
    mean, moment = sums[:2] / totals[0]
    mean_time, mean_square = totals[1:] / totals[0]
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


@dataclass(frozen=True, eq=False)
class Seasons:
    """Swings are shares of the series' size, by phase and window. Phase 0 is the next step's."""

    swings: Floats  # shrunk as far as noise could explain them
    recent_swings: Floats
    lasting_swings: Floats
    strength: Floats
    adjusted: Floats

    @classmethod
    def of(cls, values: Floats, season: int) -> Self:
        """The windows' length must be a multiple of `season`."""
        if season == 1:
            none = np.zeros((1, values.shape[1]))
            return cls(none, none, none, none[0], values)
        level = _moving_mean(values, season)
        size = np.maximum(
            _moving_mean(np.abs(values), season) if (values < 0).any() else level, TINY
        )
        shares = ((values - level) / size).reshape(-1, season, size.shape[1])
        recent, usual, lasting = (
            _by_phase(shares, life) for life in (1, tuning.SWING_HALF_LIFE, np.inf)
        )
        strength = _strength(shares, lasting)
        swings = (usual - usual.mean(axis=0)) * strength
        adjusted = values - np.tile(swings, (len(shares), 1)) * size
        return cls(swings, recent, lasting, strength, adjusted)


def _moving_mean(values: Floats, season: int) -> Floats:
    """Centred, over one season. Near either end of the history it continues at the mean slope."""
    half, seen = season // 2, ~np.isnan(values)
    sums = np.pad(np.where(seen, values, 0), ((half + 1, half), (0, 0))).cumsum(axis=0)
    sums = sums[season:] - sums[:-season]
    means = (sums if season % 2 else (sums[1:] + sums[:-1]) / 2) / season
    time = np.arange(len(values))[:, None]
    nearest = np.clip(time, seen.argmax(axis=0) + half, len(values) - 1 - half)
    slope = average(values[season:] - values[:-season]) / season
    inner = np.take_along_axis(means, nearest, axis=0)
    means = inner + np.clip(slope * (time - nearest), -np.abs(inner) / 2, np.abs(inner) / 2)
    return np.where(seen.sum(axis=0) > season, means, average(values))


def _by_phase(shares: Floats, half_life: float) -> Floats:
    return average(shares.reshape(len(shares), -1), half_life).reshape(shares.shape[1:])


def _strength(shares: Floats, means: Floats) -> Floats:
    """The part of the swings' variance that noise does not explain. Zero with too few repeats."""
    season, count = len(means), (~np.isnan(shares)).sum(axis=(0, 1))
    scatter = np.nansum((shares - means) ** 2, axis=(0, 1)) / np.maximum(count - season, 1)
    noise = scatter * season / np.maximum(count, 1)
    strength = np.clip(1 - noise / np.maximum(means.var(axis=0), TINY), 0, 1)
    return np.where(count - season >= max(season // 2, 3), strength, 0)
