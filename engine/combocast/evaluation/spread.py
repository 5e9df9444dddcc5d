"""Each series' spread: what the network expects, corrected by the series' own backtests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, Ints, mean_of
from combocast.core.distribution import shared_variance
from combocast.core.outcome import Outcome
from combocast.core.rows import medians
from combocast.core.series import Series
from combocast.evaluation.grids import Histories, by_origin, count, divided, origins_of
from combocast.evaluation.intermittence import is_intermittent, usual_size
from combocast.models.panel.combonet.model import Outlook

Luck = tuple[float, float]  # the part that all witnesses share, and the part that is each one's own

_FOLDS_AND_STEPS = (1, 2)
_TRACE = 1e-6  # of a spread, for a history that never moved, so that errors on it count
_FEWEST_VALUES = 3  # that can show how much a series moves


def believed(difference: Floats | float, witnesses: Ints | float, luck: Luck) -> Floats:
    """None of a difference that is within luck's reach, and nearly all of one far beyond it."""
    reach = luck[0] + divided(np.array(luck[1]), np.sqrt(witnesses), np.inf)
    is_beyond = np.abs(difference) > reach
    return np.where(is_beyond, difference - reach**2 / np.where(is_beyond, difference, 1), 0.0)


@dataclass(frozen=True, eq=False)
class Record:
    """Forecasts by series, origin and step. The origins are the folds', and last the future's."""

    series: Sequence[Series]
    histories: Histories
    origins: Ints  # by series and origin
    is_intermittent: Flags  # by series
    forecasts: Floats  # NaN where a fold has no actual
    factors: Floats  # by which effects multiplied them
    actuals: Floats  # the folds' alone. NaN where there is none, or it was shut.
    foreseen: Floats  # the network's spreads of the baseline, or NaN if it was not in the blend
    was_surprised: Flags  # by series: by a value in a period that a fold took to be shut

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], series: Sequence[Series], signs: list[int]) -> Self:
        """With every amount times its sign. A forecast may run on beyond the backtests' horizon."""
        upright = [one.undisturbed.times(sign) for one, sign in zip(series, signs, strict=True)]
        histories, future = Histories.of(upright), np.array([one.forecast for one in outcomes])
        is_fitful = is_intermittent(histories)
        for row in np.flatnonzero(is_fitful):
            is_fitful[row] = not upright[row].swings

        folds, steps = origins_of([outcome.folds.origins for outcome in outcomes]), future.shape[1]
        origins = np.column_stack([folds, np.full(len(folds), histories.end)])
        factors = by_origin((outcome.factors for outcome in outcomes), origins, steps, absent=1)
        foreseen = by_origin((outcome.spreads for outcome in outcomes), origins, steps)
        actuals = histories.after(folds, steps)
        tested = by_origin((outcome.backtest for outcome in outcomes), folds, steps)
        tested[np.isnan(actuals)] = np.nan
        forecasts = _each(np.array(signs)) * np.hstack([tested, future[:, None]])
        is_scored = ~np.isnan(tested) & (factors[:, :-1] != 0)
        surprised = ((np.abs(actuals) > 0) & ~is_scored).any(axis=_FOLDS_AND_STEPS)
        actuals[~is_scored] = np.nan
        return cls(
            upright, histories, origins, is_fitful, forecasts, factors, actuals, foreseen, surprised
        )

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
        say = np.sqrt(points) / (np.sqrt(points) + tuning.NETWORK_EVIDENCE)
        change = _each(say * found + (1 - say) * believed(found, points, tuning.SERIES_LUCK))
        # Folds that lie in a lull say nothing of how demand would come back.
        changes = np.where(self.centres > self.forecasts, np.maximum(change, 0), change)
        was_exact = (ratio == 0) & ~self.was_surprised & ~self.is_freak.any(axis=_FOLDS_AND_STEPS)
        return np.asarray(self._expected * np.exp(changes + self._contrast) * ~_each(was_exact))

    @property
    def dissent(self) -> Floats:
        """By series and step, how much wider the future's spread is for the doubt in its effects.

        The spreads are of the baseline, as though the effects were known. The network gives a
        second opinion from the history as it is, and the distance between the two is added.
        It sees no driver, so it is not asked about a series that has any.
        """
        has_drivers = np.array([bool(history.regressors) for history in self.series])
        rows = np.flatnonzero((self.factors != 1).any(axis=_FOLDS_AND_STEPS) & ~has_drivers)
        opinions, spreads = self._unaided(rows, self.origins[rows, -1])
        distances = np.nan_to_num(np.abs(self.forecasts[rows, -1] - opinions))
        apart = np.zeros_like(self.forecasts[:, -1])
        apart[rows] = divided(distances, np.fmax(spreads, self._of_amounts[rows, -1]), 0)
        return np.asarray(np.hypot(1, tuning.DISSENT_SAY * np.minimum(apart, tuning.MOST_DISSENT)))

    @cached_property
    def is_freak(self) -> Flags:
        """Whether an error dwarfs the series' values, its spread and its other errors."""
        sizes = np.abs(divided(self._errors, self._expected[:, :-1]))
        usual = medians(np.hstack([sizes.reshape(len(sizes), -1), np.ones((len(sizes), 1))]))
        levels = medians(np.abs(self.histories.values))[..., None]
        is_large = np.abs(self._errors) > tuning.FREAK_MISS * levels
        return np.asarray(is_large & (sizes > tuning.FREAK_MISS * np.maximum(usual, 1)[..., None]))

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
    def _contrast(self) -> Floats:
        """In logs. Errors may differ less than the spreads do, between steps, seasons and lifts."""
        is_amount = (self._expected > 0) & ~_each(self.is_intermittent)
        logs = np.log(np.where(is_amount, self._expected, np.nan))
        widths, sizes = np.nan_to_num(logs - _over_steps(logs)), np.abs(self._misses)
        excess = divided(sizes, _over_steps(sizes)) - 1
        tested, prior = widths[:, :-1] * ~np.isnan(excess), tuning.CONTRAST_EVIDENCE
        rise = np.nansum(tested * excess, axis=_FOLDS_AND_STEPS) + prior * tuning.USUAL_CONTRAST
        slope = rise / ((tested**2).sum(axis=_FOLDS_AND_STEPS) + prior)
        return np.asarray(widths * _each(np.clip(slope, -1, 0)))

    @property
    def _error_ratio(self) -> Floats:
        """The folds' errors over those that were expected. NaN without any."""
        misses, axes = self._misses, _FOLDS_AND_STEPS
        absolute = divided(np.nansum(np.abs(misses), axis=axes), count(misses, axes))
        expected = np.where(np.isnan(misses), 0, self._expected[:, :-1])
        errors = np.nan_to_num(np.abs(misses)) * expected
        # A step that was expected to be all but exact must not multiply the others' spreads.
        absolute = np.minimum(absolute, 2 * divided(errors.sum(axes), expected.sum(axes)))
        squared = divided((errors**2).sum(axes), (expected**2).sum(axes))
        return np.where(self.is_intermittent, np.where(squared > 0, squared**0.5, 1), absolute)

    @cached_property
    def _errors(self) -> Floats:
        errors = self.actuals - self.forecasts[:, :-1]
        return np.where(np.abs(errors) <= 1e-9 * np.abs(self.actuals), 0, errors)

    @cached_property
    def _misses(self) -> Floats:
        return np.where(self.is_freak, np.nan, divided(self._errors, self._expected[:, :-1]))

    @cached_property
    def _expected(self) -> Floats:
        spreads, rows = self._of_amounts.copy(), self.is_intermittent
        # Orders that come at random vary by their size, and a rate that they hide is in doubt.
        sizes = _each(usual_size(self.histories.values[rows]))
        rates = np.maximum(self.centres[rows], 0)
        arrivals = rates * (tuning.ARRIVAL_VARIANCE * sizes + tuning.RATE_DOUBT * rates)
        spreads[rows] = np.sqrt(arrivals + spreads[rows] ** 2)
        return np.where(self.factors == 0, 0, spreads)

    @cached_property
    def _of_amounts(self) -> Floats:
        sizes, observed = np.abs(self.forecasts), _each(count(self.histories.values))
        is_tested = _each(count(self.actuals, _FOLDS_AND_STEPS) > 0)
        least = np.where(observed < _FEWEST_VALUES, tuning.UNTESTED_SPREAD, _TRACE * is_tested)
        floor = least * (sizes + _over_steps(sizes)[:, -1:]) / 2
        spreads = np.fmax(self._as_wide_as_now(self._of_network()) * self.factors, floor)
        short = (1 + self.steps / np.maximum(observed, 2)) ** tuning.GROWTH_BY_HISTORY
        return np.asarray(tuning.SPREAD_SCALE * short * spreads)

    def _of_network(self) -> Floats:
        spreads = self.foreseen.copy()
        is_lacking = (np.isnan(spreads) & ~np.isnan(self.forecasts)).any(axis=2)
        spreads[is_lacking] = self._unaided(np.nonzero(is_lacking)[0], self.origins[is_lacking])[1]
        return spreads

    def _as_wide_as_now(self, spreads: Floats) -> Floats:
        """The folds test the future's spreads, so theirs are made as wide for their level."""
        span, now = self.histories.frequency.panel_recent, _over_steps(spreads)[:, -1:]
        lately = np.abs(self.histories.after(self.origins - span, span))
        levels = np.nan_to_num(medians(lately)) + tuning.CUSHION * now
        spreads = spreads + _TRACE * now
        return np.asarray(
            divided(spreads, _over_steps(spreads), 0) * now * divided(levels, levels[:, -1:], 1)
        )

    def _unaided(self, rows: Ints, origins: Ints) -> Floats:
        """The network's medians and spreads by row and step, with no effect taken out."""
        starts = zip(rows.tolist(), origins.tolist(), strict=True)
        histories = [self.series[row].until(origin) for row, origin in starts]
        made = np.full((2, len(histories), len(self.steps)), np.nan)
        if known := [at for at, history in enumerate(histories) if len(history.observed)]:
            outlook = Outlook.after([histories[at] for at in known], len(self.steps), np.float64)
            # Only the last digits depend on which other series are in the batch, and they go.
            fractions, powers = np.frexp([outlook.quantile(0.5).T, outlook.spread.T])
            made[:, known] = np.ldexp(fractions.round(6), powers)
        return made


def _over_steps(values: Floats) -> Floats:
    """The mean at each origin."""
    return mean_of(values.swapaxes(1, 2))[..., None]


def _each(by_series: np.ndarray) -> np.ndarray:
    """The same at every origin and step."""
    return by_series[:, None, None]
