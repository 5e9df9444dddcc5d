"""Distributions from out-of-sample errors.

Each series has its own spread. The panel's misses, measured in spreads, then correct what one
series has too few errors to show: the shape, the growth with the step, and how errors last.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import stdtr

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.distribution import Distribution, Forecast
from combocast.core.outcome import Outcome
from combocast.core.series import Series
from combocast.core.shapes import TAILS, Continuous, Intermittent, Shape, usual_misses
from combocast.evaluation.spread import Luck, Record, believed

Measure = Literal["miss", "growth", "persistence", "order_variance", "order_persistence"]
# Measures are counted in bins, since counts add up exactly in any order and on any engine.
Tally = Counter[tuple[Measure, int]]

_BINS = 100  # to a unit of a measure's inverse hyperbolic sine
_VOTES = 360  # per series and measure, whatever its horizon


def tally_folds(series: Series, outcome: Outcome) -> Tally:
    """What one series' backtests add to the panel's calibration."""
    tally: Tally = Counter()
    if outcome.forecast is None or not outcome.folds.origins:
        return tally
    record = Record.of(outcome, series, series.sign)
    scored = ~np.isnan(record.actuals) & (record.spreads[:-1] > 0)
    if not scored.any():
        return tally
    actual, centre, spread = (
        one[scored] for one in (record.actuals, record.forecasts[:-1], record.spreads[:-1])
    )
    if record.is_intermittent:
        variance = np.sum((actual - centre) ** 2) / np.sum(spread**2)
        _vote(tally, "order_variance", [min(variance, tuning.MOST_VARIANCE_RATIO)])
    else:
        _vote(tally, "miss", _misses(record.series, actual, centre, spread))
    if record.growth is not None:
        _vote(tally, "growth", [record.growth])
    persistence, folds = record.persistence
    if folds:
        _vote(tally, _persistence_measure(record), [persistence])
    return tally


def _vote(tally: Tally, measure: Measure, values: Floats | list[float]) -> None:
    votes = max(_VOTES // len(values), 1)
    for place, count in Counter(np.rint(_BINS * np.arcsinh(values)).astype(int).tolist()).items():
        tally[measure, place] += votes * count


def _misses(series: Series, actual: Floats, centre: Floats, spread: Floats) -> Floats:
    """A zero stands for all that the floor cut off, so it counts as the middle of that."""
    shape = Continuous(is_skewed=_is_never_negative(series))
    misses = shape.misses(actual, centre, spread)
    if shape.is_skewed and (is_cut := actual == 0).any():
        cut_off = stdtr(tuning.MISS_FREEDOM, misses[is_cut])
        misses[is_cut] = usual_misses(np.maximum(cut_off / 2, 1e-9))
    return misses


def _is_never_negative(series: Series) -> bool:
    return not (series.values < 0).any()


def _persistence_measure(record: Record) -> Measure:
    return "order_persistence" if record.is_intermittent else "persistence"


@dataclass(frozen=True)
class _Votes:
    """One measure's values over the panel, from the lowest."""

    values: Floats
    votes: Floats

    @cached_property
    def series(self) -> float:
        return float(self.votes.sum() / _VOTES)

    @cached_property
    def mean(self) -> float:
        return float(self.values @ self.votes / max(self.votes.sum(), 1))

    def quantiles(self, levels: tuple[float, ...]) -> Floats:
        below = (self.votes.cumsum() - self.votes / 2) / self.votes.sum()
        return np.asarray(np.interp(levels, below, self.values))

    def believed(self, difference: float, luck: Luck) -> float:
        return believed(difference, self.series, luck)


@dataclass(frozen=True)
class Calibration:
    """The panel's tally. With none, a distribution rests on its own series alone."""

    tally: Mapping[tuple[Measure, int], int] = field(default_factory=dict)
    widening: float = 1.0  # what the record of issued forecasts calls for
    _votes: dict[Measure, _Votes] = field(default_factory=dict, repr=False)

    def forecast_of(
        self, outcome: Outcome, series: Series, negative_forecast: bool | None
    ) -> Forecast:
        side = series.side(negative_forecast)
        sign = side or series.sign
        record = Record.of(outcome, series, sign)
        shape = self._shape(record, may_cross=not side)
        spread = self.widening * record.spreads[-1] * self._correction(record)
        # A doubt about the level, or about an event's size, is the same one at every step.
        doubts = outcome.doubt * np.maximum(record.factors[-1], 1) * (record.factors[-1] != 0)
        if outcome.guessed is not None:
            doubts = np.hypot(doubts, outcome.guessed)
        distribution = Distribution(
            sign * record.centres[-1] + 0.0,
            np.hypot(spread, doubts),
            np.hypot(spread * np.sqrt(self._persistence(record)), doubts),
            shape,
            _is_whole(series),
            sign=sign,
        )
        dates = series.dates_ahead(len(spread))
        return Forecast(dates, distribution, sign * record.forecasts[-1])

    def _shape(self, record: Record, may_cross: bool) -> Shape:
        series = record.series
        is_positive = _is_never_negative(series) and record.forecasts[-1].min() >= 0
        if record.is_intermittent and (is_positive or not may_cross):
            return Intermittent(_size_variation(series), float(_is_whole(series)))
        return Continuous(self._tails, is_positive, -np.inf if may_cross else 0.0)

    @cached_property
    def _tails(self) -> tuple[float, ...]:
        """A hard year or a good one moves all the misses, so their form is surer than their size.

        A few folds seldom show the worst, so a short tail is believed less than a long one.
        """
        misses, usual = self._of("miss"), usual_misses(np.array(TAILS))
        if not misses.series:
            return Continuous().tails
        (middle,) = misses.quantiles((0.5,))
        ratios = np.log(np.maximum((misses.quantiles(TAILS) - middle) / usual, tuning.LEAST_TAIL))
        size = ratios[1:3].mean()
        forms = [
            misses.believed(one, tuning.LONG_TAIL_LUCK if one > 0 else tuning.SHORT_TAIL_LUCK)
            for one in ratios - size
        ]
        tails = usual * np.exp(misses.believed(size, tuning.SIZE_LUCK) + np.array(forms))
        shifts = misses.believed(middle, tuning.BIAS_LUCK) / tails
        lowest, low, high, highest = tails * np.maximum(1 + shifts, tuning.LEAST_TAIL)
        return min(lowest, 1.1 * low), low, high, max(highest, 1.1 * high)

    def _correction(self, record: Record) -> Floats:
        """By step, what the spread is multiplied by."""
        if record.is_intermittent:
            variance = self._of("order_variance")
            change = variance.believed(np.log(variance.mean or 1) / 2, tuning.ORDER_LUCK)
            return np.full(len(record.steps), np.exp(change))
        growths = self._of("growth")
        power = growths.believed(growths.mean, tuning.GROWTH_LUCK)
        if record.growth is not None:
            power += tuning.OWN_GROWTH * (record.growth - power)
        tested = np.log(record.steps[~np.isnan(record.actuals).all(axis=0)])
        return np.asarray((record.steps / np.exp(tested.mean() if len(tested) else 0)) ** power)

    def _persistence(self, record: Record) -> float:
        panel = self._of(_persistence_measure(record))
        usual = tuning.USUAL_PERSISTENCE
        if record.is_intermittent:
            usual = tuning.USUAL_ORDER_PERSISTENCE
        usual += (panel.mean - usual) * panel.series / (panel.series + tuning.PRIOR_SERIES)
        own, folds = record.persistence
        shown = usual + (own - usual) * folds / (folds + tuning.PRIOR_FOLDS)
        return float(np.clip(shown, tuning.LEAST_PERSISTENCE, 1) ** tuning.PERSISTENCE_POWER)

    def _of(self, measure: Measure) -> _Votes:
        if measure not in self._votes:
            places = sorted(place for one, place in self.tally if one == measure)
            votes = np.array([self.tally[measure, place] for place in places], dtype=float)
            self._votes[measure] = _Votes(np.sinh(np.array(places) / _BINS), votes)
        return self._votes[measure]


def _is_whole(series: Series) -> bool:
    observed = series.observed
    return bool(len(observed) and (observed == observed.round()).all())


def _size_variation(series: Series) -> float:
    sizes = series.values[series.values > 0]
    own = len(sizes) * sizes.var() / sizes.mean() ** 2
    usual = tuning.PRIOR_ORDERS * tuning.USUAL_SIZE_VARIATION
    return float((own + usual) / (len(sizes) - 1 + tuning.PRIOR_ORDERS))
