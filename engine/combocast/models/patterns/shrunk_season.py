"""A seasonal pattern of any period, estimated from as little as one cycle and a bit."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats
from combocast.core.rows import decayed_sums, dots, least, moving_sums
from combocast.models.patterns.seasonality import moving_trend


@dataclass(frozen=True, eq=False)
class Season:
    """For each row, an effect for each period of the history and of the steps after it."""

    effects: Floats
    multiplicative: Flags

    def remove(self, y: Floats) -> Floats:
        effects = self.effects[:, : y.shape[1]]
        return np.where(self.multiplicative, y / (1 + effects), y - effects)

    def restore(self, forecast: Floats) -> Floats:
        effects = self.effects[:, -forecast.shape[1] :]
        return np.where(self.multiplicative, forecast * (1 + effects), forecast + effects)


def shrunk_season(y: Floats, period: float, steps: int) -> Season:
    """The pattern of each row's past cycles, kept only as far as it has been seen to repeat.

    Broad swings and single-period detail are judged apart: summer may repeat where one
    week's spike does not. So a little more than one cycle is enough, and less gives no effect.
    """
    (count, length), whole = y.shape, round(period)
    if length < whole + max(whole // 8, 4):
        return Season(np.zeros((count, length + steps)), np.zeros((count, 1), dtype=bool))
    trend = moving_trend(y, whole)
    multiplicative = ((y.min(axis=1) > 0) & (trend.min(axis=1) > 0.2 * y.mean(axis=1)))[:, None]
    detrended = (y - trend) / np.where(multiplicative, trend, 1)
    broad = _blurred(detrended, max(period / 30, min(period / 12, 1)))
    bands = _cycles(length, period, steps).repeating(np.vstack([broad, detrended - broad]))
    effects = np.maximum(bands[:count] + bands[count:], np.where(multiplicative, -0.95, -np.inf))
    return Season(effects, multiplicative)


def _blurred(values: Floats, width: float) -> Floats:
    """By a Gaussian of that standard deviation, mirrored at the ends."""
    reach = int(4 * width + 0.5)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    mirrored = np.hstack([values[:, :reach][:, ::-1], values, values[:, ::-1][:, :reach]])
    return moving_sums(mirrored, weights / weights.sum())


@lru_cache(maxsize=12)  # a search asks for the same few, one for each origin
def _cycles(length: int, period: float, steps: int) -> "_Cycles":
    return _Cycles(length, period, steps)


class _Cycles:
    """A history and its steps as a table, by position and cycle. Weights are by decay and cell."""

    def __init__(self, length: int, period: float, steps: int) -> None:
        cycles = np.arange(-np.ceil(length / period), np.ceil(steps / period) + 1)
        starts = length + np.round(cycles * period).astype(int)
        self._times = np.arange(int(np.ceil(period)))[:, None] + starts
        self._seen = seen = ((self._times >= 0) & (self._times < length)).astype(float)
        self._testable = (seen * (seen.sum(axis=1, keepdims=True) > 1)).ravel()
        time = np.arange(length + steps)
        cycle = np.searchsorted(starts, time, "right") - 1
        self._cells = (time - starts[cycle]) * len(starts) + cycle

        weights = _around(seen[None], tuning.SEASON_DECAYS)[:, 0] + 1e-150
        squares = _around(seen[None], tuple(one**2 for one in tuning.SEASON_DECAYS))[:, 0] + 1e-300
        tested = self._testable > 0
        self._others = np.where(tested, weights - 1, np.inf)[:, None]
        self._peers = ((weights[:, tested] - 1) ** 2 / (squares[:, tested] - 1)).mean(axis=1)
        self._weights, self._counts = (
            weights[:, self._cells],
            (weights**2 / squares)[:, self._cells],
        )

    def repeating(self, bands: Floats) -> Floats:
        """For each period, the mean of its position in every cycle, shrunk by its reliability."""
        tables = bands.take(self._times, axis=1, mode="clip") * self._seen
        sums = _around(tables, tuning.SEASON_DECAYS)
        slopes, errors = self._tried(sums, tables.reshape(len(bands), -1) * self._testable)
        decays = least(errors).argmax(axis=0)  # with two cycles, all do equally well
        best = decays, np.arange(len(bands))
        # Spearman-Brown: from the reliability of the peers' mean to one cycle's, then to all.
        peers, counts = self._peers[decays], self._counts[decays]
        single = (slopes[best] / (peers - (peers - 1) * slopes[best]))[:, None]
        reliability = counts * single / (1 + (counts - 1) * single)
        means: Floats = sums[best].take(self._cells, axis=1) / self._weights[decays] * reliability
        return means

    def _tried(self, sums: Floats, actual: Floats) -> tuple[Floats, Floats]:
        """The slope and the squared error of predicting each value from the other cycles."""
        predicted = (sums - actual) / self._others
        slopes = (dots(predicted, actual) / (dots(predicted, predicted) + 1e-30)).clip(0, 1)
        misses = actual - slopes[..., None] * predicted
        return slopes, dots(misses, misses)


def _around(tables: Floats, decays: tuple[float, ...]) -> Floats:
    """By decay, table and cell: the sum over all cycles, with weights that decay with distance."""
    lines = tables.reshape(-1, tables.shape[-1])
    sums = decayed_sums(lines, decays) + decayed_sums(lines[:, ::-1], decays)[..., ::-1] - lines
    return sums.reshape(len(decays), len(tables), -1)
