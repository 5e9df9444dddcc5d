"""How much each history moves. It says more of the errors to come than a few backtests do."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, mean_of
from combocast.evaluation.grids import Histories, count, divided

_CUSHIONS = np.array([0.03, 0.12, 0.5, 2.0, 8.0])
_ADDITIVE = 1e6  # a cushion under which the level no longer matters
_FEWEST_CHANGES = 2


@dataclass(frozen=True, eq=False)
class Roughness:
    """By series, the sizes of its changes, as shares of its recent level."""

    level: Floats
    jitter: Floats  # the change that neither the last period nor the last season accounts for
    swing: Floats  # the change over a season
    cushion: Floats  # in levels: the part of a change that does not scale

    def scale(self, values: Floats) -> Floats:
        """What a share of the level comes to, at these values."""
        return _scale(values, self.level, self.cushion)


@dataclass(frozen=True, eq=False)
class Recent:
    """The part of each history that sizes are estimated from."""

    values: Floats  # by series and period
    season: int
    has_season: Flags  # by series, as a column. In a short one, a period stands for the season.
    lately: int  # periods

    @classmethod
    def of(cls, histories: Histories) -> Self:
        frequency = histories.frequency
        has_season = histories.lengths[:, None] >= frequency.season + 3
        values = histories.values[:, -frequency.spans.memory :]
        return cls(values, frequency.season, has_season, frequency.panel_recent)

    def roughness(self, forecasts: Floats) -> Roughness:
        values = self.values
        level = self._mean(np.abs(values), tuning.LEVEL_FADING)
        level = np.fmax(level, tuning.LEAST_LEVEL * np.abs(forecasts).mean(axis=1))
        steps, swings = (_changes(values, earlier) for earlier in self._earlier(values))
        is_tested = (level > 0) & (count(swings[0]) >= _FEWEST_CHANGES)
        crosses_zero = (values < 0).any(axis=1) & (values > 0).any(axis=1)
        cushion = np.where(crosses_zero, _ADDITIVE, _cushion(*swings, level))
        cushion = np.where(is_tested, cushion, tuning.USUAL_CUSHION)
        step, swing = (
            changes / _scale(sizes, level, cushion) for changes, sizes in (steps, swings)
        )
        sizes = [self._mean(np.abs(shares)) for shares in (swing, step, np.diff(swing) / 2**0.5)]
        jitter, swing = np.where(
            is_tested, [np.fmin.reduce(sizes), sizes[0]], tuning.UNTESTED_SPREAD
        )
        return Roughness(level, jitter, swing, cushion)

    def dispersion(self) -> Floats:
        """An intermittent series' variance over its mean. A moving level does not swell it."""
        values = np.maximum(self.values, 0)
        ratios = [
            divided(self._mean((values - earlier) ** 2), self._mean(values + earlier))
            for earlier in self._earlier(values)
        ]
        least = np.fmin(*ratios)
        return np.where(np.isnan(least), np.fmax.reduce(values, axis=1), least)

    def is_intermittent(self) -> Flags:
        """Whether it is often zero, at times that its last period and season do not foretell."""
        values, lately = self.values, self.values[:, -self.lately :]
        zeros, others = (values == 0).sum(axis=1), (values > 0).sum(axis=1)
        has_stopped = (lately == 0).any(axis=1) & ~(np.abs(lately) > 0).any(axis=1)
        is_on = np.sign(np.abs(values))
        flips = (np.abs(is_on - np.array(self._earlier(is_on))) > 0).sum(axis=2).min(axis=0)
        is_often = zeros >= tuning.INTERMITTENT_SHARE * (zeros + others)
        is_fitful = flips >= tuning.INTERMITTENT_FLIPS * np.minimum(others, 2 * zeros)
        return np.asarray((others > 0) & (has_stopped | is_often & is_fitful))

    def _earlier(self, values: Floats) -> tuple[Floats, Floats]:
        """What they were a period before, and a season before."""
        before = _lagged(values, 1)
        return before, np.where(self.has_season, _lagged(values, self.season), before)

    def _mean(self, values: Floats, fading: float = tuning.CHANGE_FADING) -> Floats:
        """Weights fall as a power of age, so that both the last season and the long run count."""
        units = np.maximum([[self.season], [1]], tuning.SHORTEST_MEMORY)
        by_age = (1 + np.arange(values.shape[1])[::-1] / units) ** -fading
        weights = np.where(self.has_season, by_age[0], by_age[1]) * ~np.isnan(values)
        return divided(np.nansum(weights * values, axis=1), weights.sum(axis=1))


def _scale(values: Floats, level: Floats, cushion: Floats) -> Floats:
    return np.asarray(((np.abs(values).T + cushion * level) / (1 + cushion)).T)


def _lagged(values: Floats, lag: int) -> Floats:
    earlier = np.full_like(values, np.nan)
    earlier[:, lag:] = values[:, :-lag]
    return earlier


def _changes(later: Floats, earlier: Floats) -> tuple[Floats, Floats]:
    """And the sizes at which they happened. From one closed period to another there is none."""
    sizes = (np.abs(later) + np.abs(earlier)) / 2
    sizes[sizes == 0] = np.nan
    return np.where(np.isnan(sizes), np.nan, later - earlier), sizes


def _cushion(changes: Floats, sizes: Floats, level: Floats) -> Floats:
    """Whether changes grow with the level: each answer, weighted by how well it fits them."""
    changes, logs = np.abs(changes), np.log(_CUSHIONS)
    has_changed = (changes > 0).any(axis=1)

    def misfit_of(cushion: float) -> Floats:
        scales = sizes + cushion * level[:, None]
        return mean_of(np.log(scales)) + np.log(np.where(has_changed, mean_of(changes / scales), 1))

    misfit = tuning.CUSHION_EVIDENCE * count(changes) * np.array([*map(misfit_of, _CUSHIONS)])
    misfit += (logs[:, None] - np.log(tuning.USUAL_CUSHION)) ** 2 / 4
    weights = np.exp(misfit.min(axis=0) - misfit)
    fitted = np.exp((weights * logs[:, None]).sum(axis=0) / weights.sum(axis=0))
    return np.where(has_changed, fitted, tuning.USUAL_CUSHION)
