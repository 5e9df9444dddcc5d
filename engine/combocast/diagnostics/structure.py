"""The season, trend and anomalies of each series in a batch."""

from collections.abc import Iterator
from itertools import starmap
from typing import Any

import numpy as np

from combocast.core.rows import centred, dots, medians, records
from combocast.diagnostics.dependence import correlograms, stationarity
from combocast.diagnostics.findings import LevelShift, Outlier, Trend, date_of
from combocast.diagnostics.periods import find_unusual_periods
from combocast.models.batch import Batch
from combocast.models.patterns.anomalies import Decomposition, decompose, find_steps
from combocast.models.patterns.seasonality import moving_trend, seasonal_strength, squares


def describe(batch: Batch) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each history's position, with its findings by their names in `Eda`."""
    for unusual, alike in batch.split(find_unusual_periods(batch)).items():
        parts = decompose(alike.y, unusual or alike.season)
        periods = [round(period) for period in alike.periods] + ([unusual] if unusual else [])
        strengths = {period: seasonal_strength(parts.cleaned, period) for period in periods}
        trends, stationarities = list(_trends(parts, alike)), list(stationarity(alike.y))
        outliers, level_shifts = _outliers(parts, alike), _level_shifts(parts, alike)
        plain, partial = correlograms(alike.y, alike.season)
        for row, position in enumerate(alike.positions):
            findings = {
                "trend": trends[row],
                "stationarity": stationarities[row],
                "seasonal_strengths": {period: strengths[period].item(row) for period in periods},
                "unusual_period": unusual,
                "outliers": tuple(outliers[row]),
                "level_shift": level_shifts.get(row),
                "acf": plain[row],
                "pacf": partial[row],
            }
            yield position, findings


def _trends(parts: Decomposition, batch: Batch) -> Iterator[Trend]:
    adjusted = parts.cleaned - parts.season
    smooth = moving_trend(adjusted, min(max(batch.season, 5), batch.length // 2))
    time = centred(np.arange(batch.length, dtype=float))
    strengths = np.fmax(1 - squares(adjusted - smooth) / squares(adjusted), 0)
    slopes = dots(adjusted, time) / (time @ time)
    growths = slopes * batch.histories[0].frequency.per_year / np.abs(parts.y).mean(axis=1)
    swings, is_high = np.abs(parts.cleaned - smooth), smooth > medians(smooth)
    high, low = ((swings * side).sum(axis=1) / side.sum(axis=1) for side in (is_high, ~is_high))
    return starmap(
        Trend, records(strengths, growths, (parts.y.min(axis=1) > 0) & (high > 1.4 * low))
    )


def _outliers(parts: Decomposition, batch: Batch) -> list[list[Outlier]]:
    found: list[list[Outlier]] = [[] for _ in batch.histories]
    sizes = (parts.y - parts.cleaned)[parts.outliers]
    for row, place, size in records(*parts.outliers.nonzero(), sizes):
        if not np.isnan(batch.histories[row].values[batch.skipped + place]):
            found[row].append(Outlier(*_when(batch, row, place), size))
    return found


def _level_shifts(parts: Decomposition, batch: Batch) -> dict[int, LevelShift]:
    return {
        row: LevelShift(*_when(batch, row, place), size)
        for row, (place, size) in enumerate(records(*find_steps(parts)))
        if size and not batch.histories[row].is_sparse
    }


def _when(batch: Batch, row: int, place: int) -> tuple[str, int]:
    series = batch.histories[row]
    period = series.start + batch.skipped + place
    return date_of(series.calendar, period), series.end - period
