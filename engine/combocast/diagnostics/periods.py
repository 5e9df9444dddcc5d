"""Cycles that are not the calendar's."""

import numpy as np
from scipy.special import fdtrc

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats
from combocast.diagnostics.dependence import autocorrelations
from combocast.models.batch import Batch
from combocast.models.patterns.anomalies import decompose
from combocast.models.patterns.seasonality import (
    moving_trend,
    seasonal_strength,
    squares,
    unseasonal,
)


def find_unusual_periods(batch: Batch) -> list[int | None]:
    """The shortest peak of the autocorrelation that clearly beats the calendar's season."""
    found: list[int | None] = [None] * len(batch)
    longest, season = min(batch.length // 3, tuning.LONGEST_UNUSUAL_PERIOD), batch.season
    if longest < 3:
        return found
    parts = decompose(batch.y, 1)
    is_spiky = parts.outliers.mean(axis=1, keepdims=True) > 0.06  # so many spikes are a pattern
    y = np.where(is_spiky, parts.y, parts.cleaned)
    peaks = _peaks(y, longest)
    strengths = np.zeros(peaks.shape)
    for period in np.flatnonzero(peaks.any(axis=0)).tolist():
        if season == 1 or (season % period and period % season):
            strengths[peaks[:, period], period] = seasonal_strength(y[peaks[:, period]], period)
    best = strengths.max(axis=1)
    rows = np.flatnonzero(best >= 0.4)
    for row in rows[best[rows] >= seasonal_strength(y[rows], season) + 0.15] if len(rows) else ():
        period = int((strengths[row] > best[row] - 0.1).argmax())
        if _beyond_chance(np.diff(y[row]), period) or _beyond_chance(y[row], period):
            found[row] = period
    return found


def _peaks(y: Floats, longest: int) -> Flags:
    """By row and lag: the first six."""
    correlations = autocorrelations(y - moving_trend(y, longest), longest + 1)
    neighbours = np.maximum(correlations[:, 1:-2], correlations[:, 3:])
    peaks = np.zeros((len(y), longest + 1), dtype=bool)
    peaks[:, 2:] = correlations[:, 2:-1] > np.maximum(neighbours, 0.2)
    return peaks & (peaks.cumsum(axis=1) <= 6)


def _beyond_chance(y: Floats, period: int) -> bool:
    """An F test of the means by position, strict because many periods were tried."""
    within = squares(unseasonal(y, period))
    ratio = (squares(y) - within) / (period - 1) / (within / (len(y) - period))
    return bool(fdtrc(period - 1, len(y) - period, ratio) < 1e-4)
