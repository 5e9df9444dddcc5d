"""How far each node's forecast is likely to be off."""

import numpy as np

from combocast.core.arrays import Floats
from combocast.hierarchy.panel import mean_of

_PRIOR_ERRORS = 12  # the history's evidence counts as this many backtest errors
_LONE_SPREAD = 0.15  # of the level, for a history too short to show any change
_ROUNDING = 1e-9


def error_variance(errors: Floats, past: Floats, season: int) -> Floats:
    """The mean squared error, steadied by how much the history moves. Zero if never wrong.

    A few folds give few errors, and a late starter has none. So each node's own are blended with
    the roughness of its history, at the panel's usual ratio of the one to the other.
    """
    counts = np.count_nonzero(~np.isnan(errors), axis=1)
    own, roughness = mean_of(errors**2), _roughness(past, season)
    exact = (counts > 0) & (own <= (_ROUNDING * mean_of(np.abs(past))) ** 2)
    telling = (counts > 0) & ~exact & (roughness > 0)
    usual = np.median(own[telling] / roughness[telling]) if telling.any() else 1.0
    blended = (counts * own + _PRIOR_ERRORS * usual * roughness) / (counts + _PRIOR_ERRORS)
    return np.where(exact, 0.0, blended)


def _roughness(past: Floats, season: int) -> Floats:
    """The mean squared error of the naive or the seasonal naive forecast, whichever is less."""
    least = np.full(len(past), np.nan)
    for lag in {1, season}:
        changes = past[:, lag:] - past[:, :-lag]
        enough = np.count_nonzero(~np.isnan(changes), axis=1) >= 2
        least = np.fmin(least, np.where(enough, mean_of(changes**2), np.nan))
    return np.where(np.isnan(least), (_LONE_SPREAD * mean_of(np.abs(past))) ** 2, least)
