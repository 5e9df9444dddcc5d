"""How much a history moves. It says more of the errors to come than a few backtests do."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.series import Series

_CUSHIONS = np.array([0.03, 0.12, 0.5, 2.0, 8.0])[:, None]
_ADDITIVE = 1e6  # a cushion under which the level no longer matters
_FEWEST_CHANGES = 2


@dataclass(frozen=True)
class Roughness:
    """The sizes of a series' changes, as shares of its recent level."""

    level: float
    jitter: float  # the change that neither the last period nor the last season accounts for
    swing: float  # the change over a season
    cushion: float = tuning.USUAL_CUSHION  # in levels: the part of a change that does not scale

    def scale(self, values: Floats) -> Floats:
        """What a share of the level comes to, at these values."""
        return (np.abs(values) + self.cushion * self.level) / (1 + self.cushion)


def roughness_of(series: Series, forecast: Floats) -> Roughness:
    values, season = _recent(series), season_of(series)
    level = recent_mean(np.abs(values), season, tuning.LEVEL_FADING)
    level = float(np.fmax(level, tuning.LEAST_LEVEL * np.abs(forecast).mean()))
    steps, swings = _changes(values, 1), _changes(values, season)
    if not level or np.count_nonzero(~np.isnan(swings[0])) < _FEWEST_CHANGES:
        return Roughness(level, tuning.UNTESTED_SPREAD, tuning.UNTESTED_SPREAD)
    crosses_zero = (values < 0).any() and (values > 0).any()
    cushion = _ADDITIVE if crosses_zero else _cushion(*swings, level)
    scale = Roughness(level, 0, 0, cushion).scale
    step, swing = (changes / scale(sizes) for changes, sizes in (steps, swings))
    sizes = [recent_mean(np.abs(one), season) for one in (swing, step, np.diff(swing) / np.sqrt(2))]
    return Roughness(level, float(np.fmin.reduce(sizes)), sizes[0], cushion)


def dispersion_of(series: Series) -> float:
    """The variance of an intermittent series over its mean. A moving level does not swell it."""
    values, season = np.maximum(_recent(series), 0), season_of(series)
    ratios = []
    for lag in {1, season}:
        later, earlier = values[lag:], values[:-lag]
        if (demand := recent_mean(later + earlier, season)) > 0:
            ratios.append(recent_mean((later - earlier) ** 2, season) / demand)
    return min(ratios, default=float(np.nanmax(values)))


def is_intermittent(series: Series) -> bool:
    """Whether it is often zero, at times that its last period and last season do not foretell."""
    values = _recent(series)
    zeros, others = np.count_nonzero(values == 0), np.count_nonzero(values > 0)
    lately = values[-series.frequency.panel_recent :]
    if others and (lately == 0).any() and not np.nansum(np.abs(lately)):
        return True
    if not others or zeros < tuning.INTERMITTENT_SHARE * (zeros + others):
        return False
    is_on = np.sign(np.abs(values))
    flips = min(np.nansum(np.abs(is_on[lag:] - is_on[:-lag])) for lag in {1, season_of(series)})
    return bool(flips >= tuning.INTERMITTENT_FLIPS * min(others, 2 * zeros))


def season_of(series: Series) -> int:
    season = series.frequency.season
    return season if len(series.values) >= season + 3 else 1


def recent_mean(values: Floats, season: int, fading: float = tuning.CHANGE_FADING) -> float:
    """Weights fall as a power of age, so that both the last season and the long run count."""
    seen = ~np.isnan(values)
    weights = _fading_weights(len(values), season, fading)[seen]
    return float(weights @ values[seen] / weights.sum()) if len(weights) else np.nan


@lru_cache(256)
def _fading_weights(length: int, season: int, fading: float) -> Floats:
    ages = np.arange(length)[::-1] / max(season, tuning.SHORTEST_MEMORY)
    return np.asarray((1 + ages) ** -fading)


def _recent(series: Series) -> Floats:
    return series.values[-series.frequency.spans.memory :]


def _changes(values: Floats, lag: int) -> tuple[Floats, Floats]:
    """And the sizes at which they happened. From one closed period to another there is none."""
    later, earlier = values[lag:], values[:-lag]
    sizes = (np.abs(later) + np.abs(earlier)) / 2
    return np.where(sizes == 0, np.nan, later - earlier), sizes


def _cushion(changes: Floats, sizes: Floats, level: float) -> float:
    """Whether changes grow with the level: each answer, weighted by how well it fits them."""
    seen = ~np.isnan(changes)
    changes, scales = np.abs(changes[seen]), sizes[seen] + _CUSHIONS * level
    if not changes.any():
        return tuning.USUAL_CUSHION
    misfit = np.log(scales).mean(axis=1) + np.log((changes / scales).mean(axis=1))
    logs = np.log(_CUSHIONS[:, 0])
    misfit = tuning.CUSHION_EVIDENCE * len(changes) * misfit
    misfit += (logs - np.log(tuning.USUAL_CUSHION)) ** 2 / 4
    return float(np.exp(np.average(logs, weights=np.exp(misfit.min() - misfit))))
