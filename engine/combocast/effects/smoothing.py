"""The level and season around each period, which are the baseline's and no effect's.

Everything here works along the last axis.
"""

import numpy as np

from combocast.core.arrays import Floats, Ints
from combocast.core.frequency import Spans


class _LocalMean:
    """Weighted, over an odd `width` of neighbours that are `step` apart."""

    def __init__(self, weights: Floats, width: int, step: int = 1) -> None:
        self._weights, self._width, self._step = weights, width, step
        totals = self._sums(weights)
        self._shares = (totals > 1e-9) / np.maximum(totals, 1e-9)

    def __call__(self, values: Floats) -> Floats:
        return self._sums(values * self._weights) * self._shares

    def _sums(self, values: Floats) -> Floats:
        """From sums of 2, 4, 8 and so on, with the rows end to end: `cumsum` is far slower."""
        *rows, length = values.shape
        reach = self._width // 2 * self._step
        padded = np.zeros((*rows, length + 2 * reach))
        padded[..., reach : reach + length] = values
        sums = padded.ravel()
        totals, done = sums[: len(sums) - 2 * reach], self._step
        for bit in range(1, self._width.bit_length()):
            apart = self._step << (bit - 1)
            sums = sums[:-apart] + sums[apart:]
            if self._width >> bit & 1:
                totals += sums[done : done + len(totals)]
                done += 2 * apart
        return padded[..., :length]


class Smoother:
    """Periods of no weight are passed over."""

    def __init__(self, weights: Floats, spans: Spans) -> None:
        self._spans = spans
        self.cycle = spans.cycle if weights.shape[-1] >= 2 * spans.cycle else 1
        self.level = _LocalMean(weights, spans.level)
        if self.cycle > 1:
            self._season = _LocalMean(weights, spans.cycles, self.cycle)

    def unexplained(self, values: Floats) -> Floats:
        if self.cycle > 1:
            values = values - self._season(values - self.level(values))
        return values - self.level(values)

    def expected(self, values: Floats) -> Floats:
        """The level times the season, for values that are never negative."""
        level = self.level(values)
        if self.cycle == 1:
            return level
        pattern = self._season(values) / np.maximum(self._season(level), 1e-300)
        return level * (0.95 * pattern + 0.05)

    def freedom(self, lengths: Ints) -> Floats:
        """The share of the noise that `unexplained` leaves in histories of these lengths."""
        cycles = np.minimum(lengths / self.cycle, self._spans.cycles)
        return (1 - 1 / self._spans.level) * (1 - (self.cycle > 1) / cycles)


def windows(values: Floats, width: int) -> Floats:
    """Each run of `width` values, as a row. Numpy's view takes twenty times as long to set up."""
    values = np.ascontiguousarray(values, float)
    shape = (*values.shape[:-1], values.shape[-1] - width + 1, width)
    return np.ndarray(shape, float, values, strides=(*values.strides, values.itemsize))


def running_median(values: Floats, width: int, is_sampled: bool = True) -> Floats:
    """Mirrored at the ends. A wide window may be sampled evenly about its middle."""
    half = (min(width, values.shape[-1]) - 1) // 2
    stride = half // 16 + 1 if is_sampled else 1
    reach = half // stride
    edge = stride * reach
    parts = [values[..., edge:0:-1], values, values[..., -2 : -edge - 2 : -1]]
    around = windows(np.concatenate(parts, -1), 2 * edge + 1)[..., ::stride].copy()
    around.sort()
    return around[..., reach]


def medians(values: Floats) -> Floats:
    """Without the NaN; zero if there is nothing else."""
    ranked = np.sort(values).reshape(-1, values.shape[-1])
    counts, rows = np.isfinite(ranked).sum(axis=1), np.arange(len(ranked))
    middles = (ranked[rows, (counts - 1) // 2] + ranked[rows, counts // 2]) / 2
    return np.where(counts, middles, 0).reshape(values.shape[:-1])


def by_position(values: Floats, cycle: int) -> Floats:
    """A row per cycle and a column per position in it, the last row padded with NaN."""
    *rows, length = values.shape
    padding = np.full((*rows, -length % cycle), np.nan)
    return np.concatenate([values, padding], -1).reshape(*rows, -1, cycle)


def median_by_position(values: Floats, cycle: int) -> Floats:
    """For each value, that of all at its position in the cycle; zero if they are all NaN."""
    pattern = medians(by_position(values, cycle).swapaxes(-1, -2))
    return pattern.take(np.arange(values.shape[-1]) % cycle, -1)
