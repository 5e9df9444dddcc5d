"""One-off outliers and lasting steps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from combocast.core import tuning
from combocast.core.arrays import Floats, median, near_range
from combocast.effects.smoothing import median_by_position, running_median
from combocast.models.patterns.seasonality import seasonal_strength


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Made of medians, which ignore a spike and follow a step."""

    y: Floats
    level: Floats
    season: Floats
    outliers: NDArray[np.bool_]

    @cached_property
    def cleaned(self) -> Floats:
        return np.where(self.outliers, near_range(self.level + self.season, self.y), self.y)


@dataclass(frozen=True)
class LevelStep:
    position: int  # of the first value at the new level
    size: float


def decompose(y: Floats, period: int) -> Decomposition:
    # In sparse demand every sale is a spike.
    if (
        len(y) < tuning.SHORTEST_WITH_ANOMALIES
        or np.count_nonzero(y == 0) / len(y) >= tuning.SPARSE_SHARE
    ):
        return Decomposition(y, y, np.zeros(len(y)), np.zeros(len(y), dtype=bool))
    season = _median_season(y, period)
    level = _running_median(y - season, 9)
    return Decomposition(y, level, season, _stand_out(y, level + season, period))


def _running_median(y: Floats, window: int) -> Floats:
    line = median(y[window // 2 :] - y[: -(window // 2)]) / (window // 2) * np.arange(len(y))
    return running_median(y - line, window, is_sampled=False) + line


def _median_season(y: Floats, period: int) -> Floats:
    if period < 2 or len(y) < 2 * period:
        return np.zeros(len(y))
    level = _running_median(y, max(period + 1 - period % 2, 5))
    size = level if level.min() > 0 else np.ones(len(y))
    detrended = (y - level) / size
    ranks = detrended.argsort(kind="stable").argsort().astype(float)
    if seasonal_strength(ranks, period) < 0.15:
        return np.zeros(len(y))
    # Zero gets a vote too, so that a spike in one of two cycles is not taken for the season.
    votes = np.concatenate([np.zeros(period), detrended]) if len(y) <= 3 * period else detrended
    pattern = median_by_position(votes, period)[: len(y)]
    relevel = _running_median(y - pattern * size, 9)
    return pattern * (relevel if min(level.min(), relevel.min()) > 0 else size)


def _stand_out(y: Floats, expected: Floats, period: int) -> NDArray[np.bool_]:
    """Far from what was expected, in amount and in proportion, and not so a cycle away."""
    remainder = y - expected
    scores = _deviations(remainder, 1e-3 * median(np.abs(y)))
    if expected.min() > 0:
        scores = np.minimum(scores, 1.5 * _deviations(remainder / expected, 1e-3))
    outliers: NDArray[np.bool_] = scores > tuning.OUTLIER_DEVIATIONS
    if period < len(y) < 4 * period:  # with more cycles, it may recur by chance
        ratio = remainder[period:] / np.where(remainder[:-period], remainder[:-period], np.inf)
        recurs = (ratio > 0.5) & (ratio < 2)
        outliers[period:] &= ~recurs
        outliers[:-period] &= ~recurs
    return outliers


def _deviations(remainder: Floats, floor: float) -> Floats:
    # A running median fits some points exactly, so the spread is read above the middle.
    sizes = np.abs(remainder)
    spread = float(np.interp(0.8 * (len(sizes) - 1), np.arange(len(sizes)), np.sort(sizes))) / 1.28
    return sizes / max(spread, floor, 1e-300)


def find_step(parts: Decomposition) -> LevelStep | None:
    """The one step that best improves a drifting local level, if the evidence is strong."""
    adjusted = parts.cleaned - parts.season
    if len(adjusted) < tuning.SHORTEST_WITH_ANOMALIES + tuning.STEP_MARGIN or np.ptp(adjusted) == 0:
        return None
    without, gains, sizes = _steps(adjusted)
    remaining = without - gains.max(axis=1)
    best = int(remaining.argmin())
    at = int(gains[best].argmax())
    is_strong = remaining[best] * np.exp(tuning.STEP_EVIDENCE / len(adjusted)) < without.min()
    if not is_strong or without.min() <= 1e-12 * (adjusted @ adjusted):
        return None
    return LevelStep(at + tuning.STEP_MARGIN, float(sizes[best, at]))


def _steps(y: Floats) -> tuple[Floats, Floats, Floats]:
    """By smoothing: the squared error without a step, and the gain and size of one at each place.

    A step shows in exponential smoothing's errors as a geometric decay, so its
    correlation with them at every position is one backward filter. A straight line shows as a
    constant and such a decay from the start, and both are taken out first.
    """
    length, decays = len(y), 1 - np.array(tuning.STEP_SMOOTHINGS)
    fading = np.vander(decays, length, increasing=True)
    sums, squares = fading.cumsum(axis=1)[:, ::-1], (fading**2).cumsum(axis=1)[:, ::-1]
    mean = sums[:, :1] / length
    start, norm = fading - mean, squares[:, :1] - length * mean**2
    errors = np.array([lfilter([1, -1], [1, -decay], y) for decay in decays])
    errors -= errors.sum(axis=1, keepdims=True) / length
    errors -= start * (start * errors).sum(axis=1, keepdims=True) / norm
    overlap = np.array(
        [lfilter([1], [1, -decay], row[::-1]) for decay, row in zip(decays, errors, strict=True)]
    )[:, ::-1]
    energy = squares - sums**2 / length - (fading * squares - mean * sums) ** 2 / norm
    inside = slice(tuning.STEP_MARGIN, length - tuning.STEP_MARGIN + 1)
    sizes = overlap[:, inside] / energy[:, inside]
    return (errors**2).sum(axis=1), sizes * overlap[:, inside], sizes
