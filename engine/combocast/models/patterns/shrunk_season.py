"""A seasonal pattern of any period, estimated from as little as one cycle and a bit."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.models.patterns.seasonality import moving_trend


@dataclass(frozen=True, eq=False)
class Season:
    """An effect for each period of the history and of the steps after it."""

    effects: Floats
    multiplicative: bool

    def remove(self, y: Floats) -> Floats:
        effects = self.effects[: len(y)]
        return y / (1 + effects) if self.multiplicative else y - effects

    def restore(self, forecast: Floats) -> Floats:
        effects = self.effects[-len(forecast) :]
        return forecast * (1 + effects) if self.multiplicative else forecast + effects


def shrunk_season(y: Floats, period: float, steps: int) -> Season:
    """The pattern of past cycles, kept only as far as it has been seen to repeat.

    Broad swings and single-period detail are judged apart: summer may repeat where one
    week's spike does not. So a little more than one cycle is enough, and less gives no effect.
    """
    return _season_of(y.astype(float).tobytes(), period, steps)


@lru_cache(maxsize=32)  # a blend's members ask for the same season at each origin
def _season_of(values: bytes, period: float, steps: int) -> Season:
    y, whole = np.frombuffer(values), round(period)
    if len(y) < whole + max(whole // 8, 4):
        return Season(np.zeros(len(y) + steps), multiplicative=False)
    trend = moving_trend(y, whole)
    multiplicative = bool(y.min() > 0 and trend.min() > 0.2 * y.mean())
    detrended = y / trend - 1 if multiplicative else y - trend
    broad = gaussian_filter1d(detrended, max(period / 30, min(period / 12, 1)))
    cycles = _cycles(len(y), period, steps)
    effects = cycles.repeating(broad) + cycles.repeating(detrended - broad)
    return Season(np.maximum(effects, -0.95) if multiplicative else effects, multiplicative)


@lru_cache(maxsize=12)  # most of a panel's series are equally long
def _cycles(length: int, period: float, steps: int) -> "_Cycles":
    return _Cycles(length, period, steps)


class _Cycles:
    """A history and its steps, laid out as a table with a row for each cycle."""

    def __init__(self, length: int, period: float, steps: int) -> None:
        cycles = np.arange(-np.ceil(length / period), np.ceil(steps / period) + 1)
        starts = length + np.round(cycles * period).astype(int)
        self._times = starts[:, None] + np.arange(int(np.ceil(period)))
        self._seen = ((self._times >= 0) & (self._times < length)).astype(float)
        self._smoothers = [_Smoother(self._seen, decay) for decay in tuning.SEASON_DECAYS]
        time = np.arange(length + steps)
        cycle = np.searchsorted(starts, time, "right") - 1
        self._cells = cycle, time - starts[cycle]

    def repeating(self, band: Floats) -> Floats:
        """For each period, the weighted mean of the same position in every cycle."""
        table = band.take(self._times, mode="clip") * self._seen
        trials = [(smoother.tried_on(table), smoother) for smoother in self._smoothers]
        # With two cycles every decay does equally well, and rounding must not choose.
        enough = min(trial.error for trial, _ in trials) * (1 + 1e-9)
        trial, smoother = min(trials, key=lambda pair: max(pair[0].error, enough))
        means: Floats = smoother.shrunk(trial)[self._cells]
        return means


@dataclass(frozen=True, eq=False)
class _Trial:
    """Of predicting each value from the other cycles."""

    sums: Floats
    slope: float
    error: float


class _Smoother:
    """Means down the columns of a table of cycles, shrunk by their reliability."""

    def __init__(self, seen: Floats, decay: float) -> None:
        weights, squares = _around(seen, decay), _around(seen, decay**2)
        self._decay, self._weights = decay, weights
        self._testable = (seen > 0) & (weights > 1 + 1e-9)
        self._others = weights[self._testable] - 1
        self._peers = np.mean(self._others**2 / (squares[self._testable] - 1))
        self._count = weights**2 / np.maximum(squares, 1e-300)

    def tried_on(self, table: Floats) -> _Trial:
        sums, actual = _around(table, self._decay), table[self._testable]
        predicted = (sums[self._testable] - actual) / self._others
        slope = min(max(float(predicted @ actual / (predicted @ predicted + 1e-30)), 0), 1)
        misses = actual - slope * predicted
        return _Trial(sums, slope, float(misses @ misses))

    def shrunk(self, trial: _Trial) -> Floats:
        # Spearman-Brown: from the reliability of the peers' mean to one cycle's, then to all.
        single = trial.slope / (self._peers - (self._peers - 1) * trial.slope)
        reliability = self._count * single / (1 + (self._count - 1) * single)
        means: Floats = np.nan_to_num(trial.sums / self._weights * reliability)
        return means


def _around(table: Floats, decay: float) -> Floats:
    """Down each column, the sum of all rows with weights that decay with distance."""
    before = lfilter([1], [1, -decay], table, axis=0)
    sums: Floats = before + lfilter([1], [1, -decay], table[::-1], axis=0)[::-1] - table
    return sums
