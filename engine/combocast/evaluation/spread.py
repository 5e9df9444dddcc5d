"""Each series' spread: what its history leads one to expect, corrected by its own backtests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, Ints, mean_of
from combocast.core.distribution import shared_variance
from combocast.core.outcome import Outcome
from combocast.core.series import Series
from combocast.evaluation.grids import Histories, by_origin, count, divided, origins_of
from combocast.evaluation.roughness import Recent

Luck = tuple[float, float]  # the part that all witnesses share, and the part that is each one's own

_FOLDS_AND_STEPS = (1, 2)


def believed(difference: Floats | float, witnesses: Ints | float, luck: Luck) -> Floats:
    """None of a difference that is within luck's reach, and nearly all of one far beyond it."""
    reach = luck[0] + divided(np.array(luck[1]), np.sqrt(witnesses), np.inf)
    is_beyond = np.abs(difference) > reach
    return np.where(is_beyond, difference - reach**2 / np.where(is_beyond, difference, 1), 0.0)


@dataclass(frozen=True, eq=False)
class Record:
    """Forecasts by series, origin and step. The origins are the folds', and last the future's."""

    histories: Histories
    is_intermittent: Flags  # by series
    forecasts: Floats  # NaN where a fold has no actual
    factors: Floats  # by which effects multiplied them
    actuals: Floats  # the folds' alone. NaN where there is none, or it was shut.
    foreseen: Floats  # the network's spreads of the baseline, or NaN
    was_surprised: Flags  # by series: by a value in a period that a fold took to be shut

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], series: Sequence[Series], signs: list[int]) -> Self:
        """With every amount times its sign. A forecast may run on beyond the backtests' horizon."""
        upright = [one.undisturbed.times(sign) for one, sign in zip(series, signs, strict=True)]
        histories, future = Histories.of(upright), np.array([one.forecast for one in outcomes])
        is_intermittent = Recent.of(histories).is_intermittent()
        for row in np.flatnonzero(is_intermittent):
            is_intermittent[row] = not upright[row].swings

        folds, steps = origins_of([one.folds.origins for one in outcomes]), future.shape[1]
        origins = np.column_stack([folds, np.full(len(folds), histories.end)])
        factors = by_origin((one.factors for one in outcomes), origins, steps, absent=1)
        foreseen = by_origin((one.spreads for one in outcomes), origins, steps)
        actuals = histories.after(folds, steps)
        tested = by_origin((one.backtest for one in outcomes), folds, steps)
        tested[np.isnan(actuals)] = np.nan
        forecasts = _each(np.array(signs)) * np.hstack([tested, future[:, None]])
        is_scored = ~np.isnan(tested) & (factors[:, :-1] != 0)
        was_surprised = ((np.abs(actuals) > 0) & ~is_scored).any(axis=_FOLDS_AND_STEPS)
        actuals[~is_scored] = np.nan
        return cls(histories, is_intermittent, forecasts, factors, actuals, foreseen, was_surprised)

    @property
    def steps(self) -> Floats:
        return np.arange(1.0, self.forecasts.shape[2] + 1)

    @cached_property
    def centres(self) -> Floats:
        """The forecasts, but demand that has all but stopped may yet come back."""
        usual = _each(mean_of(np.abs(self.histories.values)))
        revived = np.maximum(self.forecasts, tuning.REVIVAL * usual * np.minimum(self.factors, 1))
        return np.where(_each(self.is_intermittent), revived, self.forecasts)

    @cached_property
    def spreads(self) -> Floats:
        """A few backtests are mostly luck, so they have a small say unless they differ widely."""
        points, ratio = count(self._misses, _FOLDS_AND_STEPS), self._error_ratio
        found = np.log(np.where(ratio > 0, ratio, 1))
        say = np.sqrt(points) / (np.sqrt(points) + tuning.HISTORY_EVIDENCE)
        change = _each(say * found + (1 - say) * believed(found, points, tuning.SERIES_LUCK))
        # Folds that lie in a lull say nothing of how demand would come back.
        changes = np.where(self.centres > self.forecasts, np.maximum(change, 0), change)
        was_exact = (ratio == 0) & ~self.was_surprised
        return np.asarray(self._expected * np.exp(changes) * ~_each(was_exact))

    @cached_property
    def growth(self) -> Floats:
        """The power of the step by which the folds' errors outgrew the expected ones, or NaN."""
        counts, log_steps = count(self._misses, 1), np.log(self.steps)
        means = divided(np.nansum(np.abs(self._misses), axis=1), counts)
        usable = means > 0
        counts = counts * usable
        middle = divided((counts * log_steps).sum(axis=1), counts.sum(axis=1))
        leverage = counts * (log_steps - middle[:, None])
        rise = (leverage * np.log(np.where(usable, means, 1))).sum(axis=1)
        power = np.clip(divided(rise, (leverage * log_steps).sum(axis=1)), -1, 1)
        return np.where(self.is_intermittent | (usable.sum(axis=1) < 3), np.nan, power)

    @cached_property
    def persistence(self) -> tuple[Floats, Floats]:
        """The share of the folds' variance that lasted, and how many whole folds say so."""
        seen = ~np.isnan(self._misses)
        misses = np.where(seen, self._misses, 0)
        shared, pairs = shared_variance(misses), shared_variance(1.0 * seen)
        most = shared_variance(misses**2, 1.0 * seen) + shared_variance(1.0 * seen, misses**2)
        folds = divided(pairs.sum(axis=1), shared_variance(np.ones_like(self.steps)), 0)
        return divided(2 * shared.sum(axis=1), most.sum(axis=1), 0), folds * most.any(axis=1)

    @property
    def _error_ratio(self) -> Floats:
        """The folds' errors over those that the history led one to expect. NaN without any."""
        misses, axes = self._misses, _FOLDS_AND_STEPS
        absolute = divided(np.nansum(np.abs(misses), axis=axes), count(misses, axes))
        variance = np.where(np.isnan(misses), 0, self._expected[:, :-1] ** 2)
        squared = divided(np.nansum(misses**2 * variance, axis=axes), variance.sum(axis=axes))
        return np.where(self.is_intermittent, np.where(squared > 0, squared**0.5, 1), absolute)

    @cached_property
    def _misses(self) -> Floats:
        errors = self.actuals - self.forecasts[:, :-1]
        errors[np.abs(errors) <= 1e-9 * np.abs(self.actuals)] = 0
        return divided(errors, self._expected[:, :-1])

    @cached_property
    def _expected(self) -> Floats:
        recent = Recent.of(self.histories)
        spreads = self._with_network(self._of_amounts(recent))
        if self.is_intermittent.any():
            spreads = np.where(_each(self.is_intermittent), self._of_orders(recent), spreads)
        return np.where(self.factors == 0, 0, spreads)

    def _with_network(self, spreads: Floats) -> Floats:
        """Its view and the history's err in different ways, so they meet part of the way."""
        foreseen, limit = self.foreseen * self.factors, tuning.MOST_DISAGREEMENT
        ratios = np.where(foreseen > 0, divided(foreseen, spreads, 1), 1)
        return np.asarray(spreads * np.clip(ratios, 1 / limit, limit) ** tuning.NETWORK_SAY)

    def _of_amounts(self, recent: Recent) -> Floats:
        rough, sizes = recent.roughness(self.forecasts[:, -1]), np.abs(self.forecasts)
        change = np.sqrt(rough.jitter * rough.swing) ** tuning.ROUGHNESS_POWER
        is_tested = count(self.actuals, _FOLDS_AND_STEPS) > 0
        change = np.maximum(change, 1e-6 * is_tested)  # so that errors on a constant history count
        observed = _each(np.maximum(count(self.histories.values), 2))
        ahead = (1 + self._years) ** tuning.GROWTH_BY_YEARS
        short = (1 + self.steps / observed) ** tuning.GROWTH_BY_HISTORY * np.exp(1 / observed)
        # Errors follow the season and the effects in full, but a change of level only in part.
        means = divided(np.nansum(sizes, axis=2), count(sizes), 0)
        moved = divided(rough.scale(means), rough.level[:, None])[..., None]
        size = rough.scale(sizes) / np.maximum(moved, 1e-3) ** tuning.LEVEL_DAMPING
        lifted = np.maximum(self.factors, 1) ** tuning.LIFT_DOUBT
        spreads = tuning.SPREAD_PER_CHANGE * _each(change) * ahead * short * size * lifted
        return np.where(_each(rough.level) > 0, spreads, 0)

    def _of_orders(self, recent: Recent) -> Floats:
        rates = np.maximum(self.centres, 0)
        drift = tuning.RATE_DOUBT + tuning.RATE_DRIFT * self._years
        return np.asarray(np.sqrt(_each(recent.dispersion()) * rates + drift * rates**2))

    @property
    def _years(self) -> Floats:
        return self.steps / self.histories.frequency.per_year


def _each(by_series: np.ndarray) -> np.ndarray:
    """The same at every origin and step."""
    return by_series[:, None, None]
