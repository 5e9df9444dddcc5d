"""Base forecasts that must not be taken at their word."""

import numpy as np
from numpy.typing import NDArray

from combocast.core.arrays import Floats
from combocast.hierarchy.panel import Panel, mean_of

Flags = NDArray[np.bool_]

_IMMATERIAL = 0.01  # of a total's volume
_FADED = 0.05  # a leaf whose forecast is below this share of its past has ended
_RUNAWAY = 10  # times the peak of the history


def changed_makeup(panel: Panel, origin: int, base: Floats) -> Flags:
    """Totals whose recent history is not the sum of the leaves that they will now add up.

    Such a total's own forecast carries on the volume of leaves that have ended, or lacks that of
    new or silent ones. Reconciling with it would pass the difference to the other leaves.
    """
    past = panel.past(origin)
    seen = ~np.isnan(past[panel.totals :])
    size = mean_of(np.abs(past[panel.totals :]))
    active = np.maximum.accumulate(seen, axis=1) & np.maximum.accumulate(seen[:, ::-1], 1)[:, ::-1]
    lasting = mean_of(np.abs(base[panel.totals :])) > _FADED * size
    sums = panel.summing[: panel.totals]
    amiss = sums @ (size[:, None] * (active != lasting[:, None]))
    started = np.maximum.accumulate(~np.isnan(past[: panel.totals]), axis=1)
    return np.asarray((amiss * started).max(axis=1) > _IMMATERIAL * (sums @ (size * lasting)))


def capped(base: Floats, past: Floats) -> Floats:
    """Forecasts cut to a multiple of their history's peak, where it has one."""
    peak = _peak(past)
    limit = np.where(peak > 0, _RUNAWAY * peak, np.inf)[:, None]
    return np.asarray(np.clip(base, -limit, limit))


def runaways(base: Floats, past: Floats, season: int) -> Flags:
    """Forecasts far beyond their history, leaving out its last season, which may be the cause."""
    settled = _peak(past[:, : -min(max(season, 3), past.shape[1] // 2)])
    peak = np.where(settled > 0, settled, _peak(past))
    return np.asarray((peak > 0) & (_peak(base) > _RUNAWAY * peak))


def _peak(values: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(np.abs(values), axis=1, initial=0.0))
