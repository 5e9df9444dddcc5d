"""The level and season around each period, which are the baseline's and no effect's."""

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.frequency import Spans


class _LocalMean:
    """Weighted, over an odd `width` of neighbours along the last axis."""

    def __init__(self, weights: Floats, width: int) -> None:
        self._weights, self._half = weights, width // 2
        totals = self._sums(weights)
        self._shares = (totals > 1e-9) / np.maximum(totals, 1e-9)

    def __call__(self, values: Floats) -> Floats:
        sums = self._sums(values * self._weights)
        sums *= self._shares
        return sums

    def _sums(self, values: Floats) -> Floats:
        length, half = values.shape[-1], self._half
        running = np.zeros((*values.shape[:-1], length + 2 * half + 1))
        np.add.accumulate(values, -1, out=running[..., half + 1 : half + 1 + length])
        running[..., half + 1 + length :] = running[..., half + length, None]
        return running[..., 2 * half + 1 :] - running[..., :length]


class Smoother:
    """Works along the last axis. Periods of no weight are passed over."""

    def __init__(self, weights: Floats, spans: Spans) -> None:
        self._weights, self._spans = weights, spans
        self.cycle = spans.cycle if len(weights) >= 2 * spans.cycle else 1
        self.level = _LocalMean(weights, spans.level)
        self._across_cycles = _LocalMean(self._folded(weights), spans.cycles)

    def season(self, swings: Floats) -> Floats:
        """The mean of the same position in the cycles around."""
        means = self._across_cycles(self._folded(swings)).swapaxes(-1, -2)
        *rows, cycles, _ = means.shape
        return means.reshape(*rows, cycles * self.cycle)[..., : swings.shape[-1]]

    def unexplained(self, values: Floats) -> Floats:
        if self.cycle > 1:
            values = values - self.season(values - self.level(values))
        return values - self.level(values)

    def expected(self, values: Floats) -> Floats:
        """The level times the season, for values that are never negative."""
        level = self.level(values)
        if self.cycle == 1:
            return level
        pattern = self.season(values) / np.maximum(self.season(level), 1e-300)
        return level * (0.95 * pattern + 0.05)

    @property
    def freedom(self) -> float:
        """The share of the noise that is left in `unexplained`."""
        cycles = min(len(self._weights) / self.cycle, self._spans.cycles)
        return (1 - 1 / self._spans.level) * (1 - 1 / cycles if self.cycle > 1 else 1)

    def _folded(self, values: Floats) -> Floats:
        """By position in the cycle, and then by cycle."""
        *rows, length = values.shape
        cycles = -(-length // self.cycle)
        padded = np.zeros((*rows, cycles * self.cycle))
        padded[..., :length] = values
        return padded.reshape(*rows, cycles, self.cycle).swapaxes(-1, -2)


def windows(values: Floats, width: int) -> Floats:
    """Each run of `width` values, as a row. Numpy's view takes twenty times as long to set up."""
    values = np.ascontiguousarray(values, float)
    return np.ndarray((len(values) - width + 1, width), float, values, strides=2 * values.strides)


def running_median(values: Floats, width: int, is_sampled: bool = True) -> Floats:
    """Mirrored at the ends. A wide window may be sampled evenly about its middle."""
    half = (min(width, len(values)) - 1) // 2
    stride = half // 16 + 1 if is_sampled else 1
    reach = half // stride
    edge = stride * reach
    mirrored = np.concatenate([values[edge:0:-1], values, values[-2 : -edge - 2 : -1]])
    around = windows(mirrored, 2 * edge + 1)[:, ::stride].copy()
    around.sort()
    return around[:, reach]


def by_position(values: Floats, cycle: int) -> Floats:
    """A row per cycle and a column per position in it, the last row padded with NaN."""
    return np.concatenate([values, np.full(-len(values) % cycle, np.nan)]).reshape(-1, cycle)


def median_by_position(values: Floats, cycle: int) -> Floats:
    """For each value, that of all at its position in the cycle; zero if they are all NaN."""
    cycles = np.sort(by_position(values, cycle), 0)
    counts, positions = np.isfinite(cycles).sum(axis=0), np.arange(cycle)
    medians = (cycles[(counts - 1) // 2, positions] + cycles[counts // 2, positions]) / 2
    return np.where(counts, medians, 0)[np.arange(len(values)) % cycle]
