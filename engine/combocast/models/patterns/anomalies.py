"""One-off outliers and lasting steps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.signal import lfilter

from combocast.core import tuning
from combocast.core.arrays import Floats, median, near_range
from combocast.models.patterns.seasonality import by_position, seasonal_strength


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Made of medians, which ignore a spike and follow a step."""

    y: Floats
    level: Floats
    season: Floats
    outliers: NDArray[np.bool_]

    @property
    def cleaned(self) -> Floats:
        return np.where(self.outliers, near_range(self.level + self.season, self.y), self.y)


@dataclass(frozen=True)
class LevelStep:
    position: int  # of the first value at the new level
    size: float


def decompose(y: Floats, period: int) -> Decomposition:
    # In sparse demand every sale is a spike.
    if len(y) < tuning.SHORTEST_WITH_ANOMALIES or np.mean(y == 0) >= tuning.SPARSE_SHARE:
        return Decomposition(y, y, np.zeros(len(y)), np.zeros(len(y), dtype=bool))
    season = _median_season(y, period)
    level = _running_median(y - season, 9)
    return Decomposition(y, level, season, _stand_out(y, level + season, period))


def _running_median(y: Floats, window: int) -> Floats:
    line = median(y[window // 2 :] - y[: -(window // 2)]) / (window // 2) * np.arange(len(y))
    # As one row of a matrix: the 1-D filter of scipy 1.15.0 to 1.15.2 corrupts the heap.
    level: Floats = median_filter((y - line)[np.newaxis], (1, window), mode="mirror")[0] + line
    return level


def _median_season(y: Floats, period: int) -> Floats:
    if period < 2 or len(y) < 2 * period:
        return np.zeros(len(y))
    level = _running_median(y, max(period + 1 - period % 2, 5))
    size = level if level.min() > 0 else np.ones(len(y))
    detrended = (y - level) / size
    ranks = np.argsort(np.argsort(detrended, kind="stable")).astype(float)
    if seasonal_strength(ranks, period) < 0.15:
        return np.zeros(len(y))
    cycles = by_position(detrended, period)
    # Zero gets a vote too, so that a spike in one of two cycles is not taken for the season.
    ranked = np.sort(np.vstack([cycles, np.zeros(period)]) if len(cycles) < 4 else cycles, axis=0)
    counts, columns = np.isfinite(ranked).sum(axis=0), np.arange(period)
    medians = (ranked[(counts - 1) // 2, columns] + ranked[counts // 2, columns]) / 2
    pattern: Floats = np.resize(medians, len(y))
    relevel = _running_median(y - pattern * size, 9)
    return pattern * (relevel if min(level.min(), relevel.min()) > 0 else size)


def _stand_out(y: Floats, expected: Floats, period: int) -> NDArray[np.bool_]:
    """Far from what was expected, in amount and in proportion, and not so a cycle away."""
    remainder = y - expected
    scores = _deviations(remainder, 1e-3 * median(np.abs(y)))
    if expected.min() > 0:
        scores = np.minimum(scores, 1.5 * _deviations(remainder / expected, 1e-3))
    outliers: NDArray[np.bool_] = scores > tuning.OUTLIER_DEVIATIONS
    if 1 < period < len(y):
        ratio = np.divide(
            remainder[period:],
            remainder[:-period],
            out=np.zeros(len(y) - period),
            where=remainder[:-period] != 0,
        )
        recurs = (ratio > 0.5) & (ratio < 2)
        seldom_by_chance = len(y) < 4 * period
        if seldom_by_chance:
            outliers[period:] &= ~recurs
            outliers[:-period] &= ~recurs
    return outliers


def _deviations(remainder: Floats, floor: float) -> Floats:
    # A running median fits some points exactly, so the spread is read above the middle.
    spread = np.quantile(np.abs(remainder), 0.8) / 1.28
    return np.abs(remainder) / max(spread, floor, 1e-300)


def find_step(parts: Decomposition) -> LevelStep | None:
    """The one step that best improves a drifting local level, if the evidence is strong."""
    adjusted = parts.cleaned - parts.season
    if len(adjusted) < tuning.SHORTEST_WITH_ANOMALIES + tuning.STEP_MARGIN or np.ptp(adjusted) == 0:
        return None
    trials = [_best_step(adjusted, smoothing) for smoothing in tuning.STEP_SMOOTHINGS]
    without = min(error for error, _, _ in trials)
    _, remaining, step = min(trials, key=lambda trial: trial[1])
    if without <= 1e-12 * (adjusted @ adjusted):
        return None
    return step if remaining * np.exp(tuning.STEP_EVIDENCE / len(adjusted)) < without else None


def _best_step(y: Floats, smoothing: float) -> tuple[float, float, LevelStep]:
    """Squared error without a step and with the best one, for all positions in linear time.

    A step shows in exponential smoothing's errors as a geometric decay, so its
    correlation with them at every position is one backward filter.
    """
    decay, time = [1, smoothing - 1], np.arange(len(y))
    filtered = lfilter([1, -1], decay, np.column_stack([np.ones(len(y)), time, y]), axis=0)
    line, _ = np.linalg.qr(filtered[:, :2])
    errors = filtered[:, 2] - line @ (line.T @ filtered[:, 2])
    overlap = lfilter([1], decay, np.column_stack([errors, line])[::-1], axis=0)[::-1]
    energy = np.cumsum((1 - smoothing) ** (2 * time))[::-1] - (overlap[:, 1:] ** 2).sum(axis=1)
    inside = slice(tuning.STEP_MARGIN, len(y) - tuning.STEP_MARGIN + 1)
    sizes = overlap[inside, 0] / energy[inside]
    gains = sizes * overlap[inside, 0]
    best, total = int(gains.argmax()), float(errors @ errors)
    return (
        total,
        total - float(gains[best]),
        LevelStep(best + tuning.STEP_MARGIN, float(sizes[best])),
    )
