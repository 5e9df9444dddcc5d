"""The level and season around each period, which are the baseline's and no effect's.

Everything here works along the last axis.
"""

import numpy as np

from combocast.core.arrays import Floats, Ints
from combocast.core.frequency import Spans

_VALUES_AT_ONCE = 16_000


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

    def swings(self, terms: Floats) -> Floats:
        """`unexplained` of terms that share their weights, in lots that stay in the cache."""
        lots = np.array_split(terms, min(terms.size // _VALUES_AT_ONCE, terms.shape[-2]) or 1, -2)
        return np.concatenate([*map(self.unexplained, lots)], -2)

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
