"""Values for the periods that were not observed."""

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.rows import by_cycle
from combocast.models.patterns.seasonality import moving_trend, seasonal_strength


def interpolate(values: Floats, period: int = 1) -> Floats:
    """Straight lines across the gaps, bent by the seasonal pattern if there is one."""
    seen = ~np.isnan(values)
    if seen.all():
        return values
    time = np.arange(len(values))
    filled = np.interp(time, time[seen], values[seen])
    if seasonal_strength(filled, period) < 0.2:
        return filled
    for _ in range(2):  # the first trend is pulled towards the straight lines
        cycles = by_cycle(values - moving_trend(filled, period), period)
        means = np.nansum(cycles, axis=0) / np.maximum(np.isfinite(cycles).sum(axis=0), 1)
        season = np.resize(means, len(values))
        bent = np.interp(time, time[seen], (values - season)[seen]) + season
        filled = np.where(seen, values, np.clip(bent, values[seen].min(), values[seen].max()))
    return filled


def carry_forward(values: Floats) -> Floats:
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    return values[latest]
