"""Distributions from out-of-sample errors.

Each series has its own spread. The panel's misses, measured in spreads, then correct what one
series has too few errors to show: the shape, and how errors last.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, mean_of
from combocast.core.distribution import Distribution, Forecast
from combocast.core.outcome import Outcome
from combocast.core.series import Series
from combocast.core.shapes import TAILS, misses_at, usual_misses
from combocast.evaluation.grids import by_step, count
from combocast.evaluation.intermittence import size_variation, usual_size
from combocast.evaluation.spread import Luck, Record, believed

Measure = Literal["miss", "persistence", "order_persistence"]
# Measures are counted in bins, since counts add up exactly in any order and on any engine.
Tally = Counter[tuple[Measure, int]]
Votes = Mapping[tuple[Measure, int], int]

_BINS = 100  # to a unit of a measure's inverse hyperbolic sine
_VOTES = 360  # per series and measure, whatever its horizon


def tally_folds(outcomes: Sequence[Outcome], series: Sequence[Series]) -> Tally:
    """What these series' backtests add to the panel's calibration."""
    if not (made := [at for at, outcome in enumerate(outcomes) if outcome.forecast is not None]):
        return Counter()
    outcomes, series = [outcomes[at] for at in made], [series[at] for at in made]
    record = Record.of(outcomes, series, [history.sign for history in series])
    is_scored = ~np.isnan(record.actuals) & (record.spreads[:, :-1] > 0) & ~record.is_freak
    actuals, centres, spreads = (
        np.where(is_scored, values, np.nan).reshape(len(series), -1)
        for values in (record.actuals, record.forecasts[:, :-1], record.spreads[:, :-1])
    )
    misses = misses_at(actuals, centres, spreads, _is_never_negative(record)[:, None])
    persistence, folds = record.persistence
    persistence = np.where(folds > 0, persistence, np.nan)
    has_say = is_scored.any(axis=(1, 2))
    orders, amounts = has_say & record.is_intermittent, has_say & ~record.is_intermittent
    return (
        _votes("miss", misses[amounts])
        + _votes("persistence", persistence[amounts, None])
        + _votes("order_persistence", persistence[orders, None])
    )


def _votes(measure: Measure, values: Floats) -> Tally:
    """Each series has a row, and shares its votes among the values that are not NaN."""
    counts = count(values)
    votes = np.maximum(_VOTES // np.maximum(counts, 1), 1).repeat(counts)
    places = np.rint(_BINS * np.arcsinh(values[~np.isnan(values)])).astype(int)
    bins, bin_of = np.unique(places, return_inverse=True)
    totals = np.bincount(bin_of, votes).astype(int).tolist()
    return Counter(dict(zip(((measure, place) for place in bins.tolist()), totals, strict=True)))


def _is_never_negative(record: Record) -> Flags:
    return np.asarray(~(record.histories.values < 0).any(axis=1))


@dataclass(frozen=True)
class _Poll:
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
        return float(believed(difference, self.series, luck))


@dataclass(frozen=True)
class Calibration:
    """The panel's tally. With none, a distribution rests on its own series alone."""

    tally: Votes = field(default_factory=dict)
    widening: float = 1.0  # what the record of issued forecasts calls for
    _polls: dict[Measure, _Poll] = field(default_factory=dict, repr=False)

    def forecast_of(
        self, outcome: Outcome, series: Series, negative_forecast: bool | None
    ) -> Forecast:
        return self.forecasts_of([outcome], [series], [series.side(negative_forecast)])[0]

    def forecasts_of(
        self, outcomes: Sequence[Outcome], series: Sequence[Series], sides: Sequence[int]
    ) -> Forecast:
        """Of series with one calendar. `sides` has the sign that each one's must keep, or 0."""
        signs = [side or history.sign for side, history in zip(sides, series, strict=True)]
        record, sign = Record.of(outcomes, series, signs), np.array(signs)[:, None]
        point, steps = record.forecasts[:, -1], len(record.steps)
        spread = self.widening * record.spreads[:, -1] * record.dissent
        doubts = _doubts(outcomes, record)
        may_cross = np.array(sides) == 0
        is_positive = _is_never_negative(record) & (point.min(axis=1) >= 0)
        is_intermittent = record.is_intermittent & (is_positive | ~may_cross)
        distribution = Distribution(
            centre=sign * record.centres[:, -1] + 0.0,
            spread=np.hypot(spread, doubts),
            lasting=np.hypot(spread * np.sqrt(self._persistence(record))[:, None], doubts),
            offset=np.zeros_like(spread),
            sign=sign,
            floor=np.where(may_cross & ~is_intermittent, -np.inf, 0.0)[:, None],
            is_whole=np.array([[_is_whole(history)] for history in series]),
            is_skewed=is_positive[:, None],
            is_intermittent=is_intermittent[:, None],
            size_variation=size_variation(record.histories.values)[:, None],
            tails=self._tails,
        )
        return Forecast(series[0].dates_ahead(steps), distribution, sign * point)

    @cached_property
    def _tails(self) -> tuple[float, ...]:
        """A hard year or a good one moves all the misses, so their form is surer than their size.

        A few folds seldom show the worst, so a short tail is believed less than a long one.
        """
        misses, usual = self._of("miss"), usual_misses(np.array(TAILS))
        if not misses.series:
            return tuple(usual.tolist())
        (middle,) = misses.quantiles((0.5,))
        ratios = np.log(np.maximum((misses.quantiles(TAILS) - middle) / usual, tuning.LEAST_TAIL))
        size = ratios[1:3].mean()
        forms = [
            misses.believed(ratio, tuning.LONG_TAIL_LUCK if ratio > 0 else tuning.SHORT_TAIL_LUCK)
            for ratio in ratios - size
        ]
        tails = usual * np.exp(misses.believed(size, tuning.SIZE_LUCK) + np.array(forms))
        shifts = misses.believed(middle, tuning.BIAS_LUCK) / tails
        lowest, low, high, highest = tails * np.maximum(1 + shifts, tuning.LEAST_TAIL)
        return min(lowest, 1.1 * low), low, high, max(highest, 1.1 * high)

    def _persistence(self, record: Record) -> Floats:
        def of_panel(measure: Measure, guess: float) -> float:
            votes = self._of(measure)
            return guess + (votes.mean - guess) * votes.series / (
                votes.series + tuning.PRIOR_SERIES
            )

        usual = np.where(
            record.is_intermittent,
            of_panel("order_persistence", tuning.USUAL_ORDER_PERSISTENCE),
            of_panel("persistence", tuning.USUAL_PERSISTENCE),
        )
        own, folds = record.persistence
        shown = usual + (own - usual) * folds / (folds + tuning.PRIOR_FOLDS)
        return np.asarray(np.clip(shown, tuning.LEAST_PERSISTENCE, 1) ** tuning.PERSISTENCE_POWER)

    def _of(self, measure: Measure) -> _Poll:
        if measure not in self._polls:
            places = sorted(place for one, place in self.tally if one == measure)
            votes = np.array([self.tally[measure, place] for place in places], dtype=float)
            self._polls[measure] = _Poll(np.sinh(np.array(places) / _BINS), votes)
        return self._polls[measure]


def _doubts(outcomes: Sequence[Outcome], record: Record) -> Floats:
    """A doubt about the level, or about an event's size, is the same one at every step.

    A jump that dwarfs both the history and the forecast is a freak, whose size foretells nothing.
    """
    factors, sizes = record.factors[:, -1], mean_of(np.abs(record.forecasts[:, -1]))
    most = tuning.MOST_LEVEL_DOUBT * np.maximum(sizes, usual_size(record.histories.values))
    level = np.minimum([outcome.doubt for outcome in outcomes], most)[:, None]
    guessed = by_step((outcome.guessed for outcome in outcomes), factors.shape[1], absent=0)
    return np.asarray(np.hypot(level * np.maximum(factors, 1) * (factors != 0), guessed))


def _is_whole(series: Series) -> bool:
    observed = series.observed
    return bool(len(observed) and (observed == observed.round()).all())
