"""A seasonal pattern of any period, estimated from as little as one cycle and a bit."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from combocast.core.arrays import Floats
from combocast.models.patterns.seasonality import moving_trend

_DECAYS = (0.5, 0.75, 0.95)  # the weight left to a cycle for each cycle of distance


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
    whole = round(period)
    if len(y) < whole + max(whole // 8, 4):
        return Season(np.zeros(len(y) + steps), multiplicative=False)
    trend = moving_trend(y, whole)
    multiplicative = bool(y.min() > 0 and trend.min() > 0.2 * y.mean())
    detrended = y / trend - 1 if multiplicative else y - trend
    broad = gaussian_filter1d(detrended, max(period / 30, min(period / 12, 1)))
    effects = _repeating(broad, period, steps) + _repeating(detrended - broad, period, steps)
    return Season(np.maximum(effects, -0.95) if multiplicative else effects, multiplicative)


def _repeating(band: Floats, period: float, steps: int) -> Floats:
    """A weighted mean of the same position in every cycle, shrunk by its reliability."""
    cycles = np.arange(-np.ceil(len(band) / period), np.ceil(steps / period) + 1)
    starts = len(band) + np.round(cycles * period).astype(int)
    times = starts[:, None] + np.arange(int(np.ceil(period)))
    seen = ((times >= 0) & (times < len(band))).astype(float)
    table = band.take(times, mode="clip") * seen
    _, effects = min((_smooth(table, seen, decay) for decay in _DECAYS), key=lambda fit: fit[0])
    time = np.arange(len(band) + steps)
    cycle = np.searchsorted(starts, time, "right") - 1
    repeating: Floats = effects[cycle, time - starts[cycle]]
    return repeating


def _smooth(table: Floats, seen: Floats, decay: float) -> tuple[float, Floats]:
    """The error of predicting each value from the other cycles, and the shrunk means."""
    sums, weights, squares = _around(table, decay), _around(seen, decay), _around(seen, decay**2)
    testable = (seen > 0) & (weights > 1 + 1e-9)
    actual, others = table[testable], weights[testable] - 1
    predicted = (sums[testable] - actual) / others
    slope = np.clip(predicted @ actual / (predicted @ predicted + 1e-30), 0, 1)
    peers = np.mean(others**2 / (squares[testable] - 1))
    # Spearman-Brown: from the reliability of the peers' mean to one cycle's, then to all.
    single = slope / (peers - (peers - 1) * slope)
    count = weights**2 / np.maximum(squares, 1e-300)
    shrunk = sums / weights * count * single / (1 + (count - 1) * single)
    return float(np.sum((actual - slope * predicted) ** 2)), np.nan_to_num(shrunk)


def _around(table: Floats, decay: float) -> Floats:
    """Down each column, the sum of all rows with weights that decay with distance."""
    before = lfilter([1], [1, -decay], table, axis=0)
    sums: Floats = before + lfilter([1], [1, -decay], table[::-1], axis=0)[::-1] - table
    return sums
