"""The yardsticks, and the models for demand that is often zero.

All but `seasonal_median` keep the definitions of statsforecast's models of the same names. That
library takes one series a call, and is slow to import.
"""

import numpy as np

from combocast.core.arrays import Flags, Floats
from combocast.core.rows import changes, decayed_sums, dots, last_cycles, least, repeated
from combocast.models.batch import Batch, Batched, Predictions
from combocast.models.protocols import parameters

_DECAYS = tuple(np.linspace(0.7, 0.9, 21).tolist())  # that are tried on sums of demand


@Batched
def naive(batch: Batch) -> Predictions:
    return _repeating("Naive", batch, batch.y[:, -1:])


@Batched
def seasonal_naive(batch: Batch) -> Predictions:
    if batch.length < batch.season:
        return naive(batch)
    cycle = batch.y[:, -batch.season :]
    return _repeating("SeasonalNaive", batch, cycle, season_length=batch.season)


@Batched
def drift(batch: Batch) -> Predictions:
    if batch.length < 2:
        return naive(batch)
    slopes = (batch.y[:, -1:] - batch.y[:, :1]) / (batch.length - 1)
    line = batch.y[:, -1:] + slopes * np.arange(1, batch.steps + 1)
    return _repeating("RandomWalkWithDrift", batch, line)


@Batched
def mean(batch: Batch) -> Predictions:
    """Of the last cycle, as in finnts, and of at least four periods."""
    window = min(max(batch.season, 4), batch.length)
    means = batch.y[:, -window:].mean(axis=1, keepdims=True)
    return _repeating("WindowAverage", batch, means, window_size=window)


@Batched
def seasonal_median(batch: Batch) -> Predictions:
    """Absolute error is least at the median, which in noisy demand lies well below the mean."""
    season = batch.season if batch.length >= batch.season else 1
    cycles = last_cycles(batch.y, season, batch.histories[0].frequency.median_cycles)
    options = {"season_length": season, "window_size": cycles.shape[1]}
    return _repeating("SeasonalWindowMedian", batch, np.median(cycles, axis=1), **options)


def _repeating(name: str, batch: Batch, cycle: Floats, **options: int) -> Predictions:
    summary = parameters(name, **options)
    return Predictions(repeated(cycle, batch.steps), lambda row: summary)


@Batched
def croston(batch: Batch) -> Predictions:
    return _at_rate("CrostonClassic", batch, _croston(batch.y))


@Batched
def sba(batch: Batch) -> Predictions:
    return _at_rate("CrostonSBA", batch, 0.95 * _croston(batch.y))


@Batched
def tsb(batch: Batch) -> Predictions:
    is_order = batch.y > 0
    chances = _smoothed(is_order.astype(float), np.ones_like(is_order), 0.2)
    rates = chances * _smoothed(batch.y, is_order, 0.2)
    return _at_rate("TSB", batch, rates, alpha_d=0.2, alpha_p=0.2)


@Batched
def adida(batch: Batch) -> Predictions:
    intervals = _mean_intervals(batch.y)
    return _at_rate("ADIDA", batch, _over_buckets(batch.y, intervals, intervals))


@Batched
def imapa(batch: Batch) -> Predictions:
    intervals = _mean_intervals(batch.y)
    return _at_rate("IMAPA", batch, _over_buckets(batch.y, np.ones(len(batch)), intervals))


def _at_rate(name: str, batch: Batch, rates: Floats, **options: float) -> Predictions:
    return Predictions(
        repeated(rates[:, None], batch.steps),
        lambda row: parameters(name, rate=rates[row] * batch.units[row], **options),
    )


def _croston(y: Floats) -> Floats:
    """Here and below, returns count as no demand: these models are defined for sales alone."""
    intervals = changes(np.maximum.accumulate(_order_times(y), axis=1))
    return np.asarray(_smoothed(y, y > 0, 0.1) / np.maximum(_smoothed(intervals, y > 0, 0.1), 1))


def _smoothed(values: Floats, counts: Flags, rate: float) -> Floats:
    """The last level of exponential smoothing over those that count, which starts at the first."""
    ranks = counts.cumsum(axis=1)
    weights = counts * np.where(ranks == 1, 1, rate) * (1 - rate) ** (ranks[:, -1:] - ranks)
    return dots(values, weights)


def _order_times(y: Floats) -> Floats:
    return (y > 0) * np.arange(1.0, y.shape[1] + 1)


def _mean_intervals(y: Floats) -> Floats:
    """Between orders, in whole periods."""
    return np.asarray(np.fmax(np.round(_order_times(y).max(axis=1) / (y > 0).sum(axis=1)), 1))


def _over_buckets(y: Floats, shortest: Floats, longest: Floats) -> Floats:
    """The mean of the rates that demand gives when it is summed into buckets of each length."""
    totals, demand = np.zeros(len(y)), y.clip(min=0)
    for length in range(int(shortest.min()), int(longest.max()) + 1):
        if (rows := (shortest <= length) & (length <= longest)).any():
            totals[rows] += _best_level(last_cycles(demand[rows], length).sum(axis=-1)) / length
    return totals / (longest - shortest + 1)


def _best_level(sums: Floats) -> Floats:
    """The last level of the exponential smoothing that errs least. In a tie, their mean."""
    errors = decayed_sums(changes(sums - sums[:, :1]), _DECAYS)
    levels = sums[:, -1] - np.array(_DECAYS)[:, None] * errors[..., -1]
    is_best = least(dots(errors, errors))
    return np.asarray((levels * is_best).sum(axis=0) / is_best.sum(axis=0))
