"""The level and season around each period, which are the baseline's and no effect's."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from combocast.core.arrays import Floats, Ints
from combocast.core.frequency import Spans


@lru_cache(maxsize=256)
def _bounds(length: int, width: int) -> tuple[Ints, Ints]:
    middle = np.arange(length)
    return np.maximum(middle - width // 2, 0), np.minimum(middle + width // 2 + 1, length)


class _LocalMean:
    """Weighted, over `width` neighbours along an axis that is counted from the end."""

    def __init__(self, weights: Floats, width: int, axis: int) -> None:
        self._weights, self._axis = weights, axis
        self._low, self._high = _bounds(weights.shape[axis], width)
        totals = self._sums(weights)
        self._shares = (totals > 1e-9) / np.maximum(totals, 1e-9)

    def __call__(self, values: Floats) -> Floats:
        return self._sums(values * self._weights) * self._shares

    def _sums(self, values: Floats) -> Floats:
        after = values.cumsum(self._axis)
        before = (after - values).take(self._low, self._axis)
        return np.asarray(after.take(self._high - 1, self._axis) - before)


class Smoother:
    """Works along the last axis. Periods of no weight are passed over."""

    def __init__(self, weights: Floats, spans: Spans) -> None:
        self._weights, self._spans = weights, spans
        self.cycle = spans.cycle if len(weights) >= 2 * spans.cycle else 1
        self.level = _LocalMean(weights, spans.level, -1)
        self._across_cycles = _LocalMean(self._folded(weights), spans.cycles, -2)

    def season(self, swings: Floats) -> Floats:
        """The mean of the same position in the cycles around."""
        means = self._across_cycles(self._folded(swings))
        return means.reshape(*swings.shape[:-1], means.shape[-2] * self.cycle)[
            ..., : swings.shape[-1]
        ]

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
        length = values.shape[-1]
        padded = np.zeros((*values.shape[:-1], length + -length % self.cycle))
        padded[..., :length] = values
        return padded.reshape(*values.shape[:-1], padded.shape[-1] // self.cycle, self.cycle)


def running_median(values: Floats, width: int) -> Floats:
    """Mirrored at the ends. A wide window is sampled evenly about its middle."""
    half = (min(width, len(values)) - 1) // 2
    stride = half // 16 + 1
    reach = half // stride
    edge = stride * reach
    mirrored = np.concatenate([values[edge:0:-1], values, values[-2 : -edge - 2 : -1]])
    return np.sort(sliding_window_view(mirrored, 2 * edge + 1)[:, ::stride], axis=1)[:, reach]


def median_by_position(values: Floats, cycle: int) -> Floats:
    cycles = np.sort(np.append(values, np.full(-len(values) % cycle, np.nan)).reshape(-1, cycle), 0)
    counts, positions = np.isfinite(cycles).sum(axis=0), np.arange(cycle)
    medians = (cycles[(counts - 1) // 2, positions] + cycles[counts // 2, positions]) / 2
    return np.resize(np.nan_to_num(medians), len(values))
