"""Many series as one array, whose first axis is the series. NaN fills what a series lacks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from combocast.core.arrays import Floats, Ints
from combocast.core.frequency import Frequency
from combocast.core.series import Series

_NO_ORIGIN = -(2**40)  # before any history


@dataclass(frozen=True, eq=False)
class Histories:
    """Of series that have one frequency, and end together."""

    values: Floats  # by series and period, up to `end`
    lengths: Ints
    end: int
    frequency: Frequency

    @classmethod
    def of(cls, series: Sequence[Series]) -> Self:
        lengths = np.array([len(history.values) for history in series])
        width = lengths.max() + 1  # the first column stands for every period outside the history
        values = np.full((len(series), width), np.nan)
        is_held = np.arange(width) >= width - lengths[:, None]
        values[is_held] = np.concatenate([history.values for history in series])
        return cls(values, lengths, series[0].end, series[0].frequency)

    def at(self, periods: Ints) -> Floats:
        """`periods` has a row for each series, or one for them all."""
        columns = periods - self.end + self.values.shape[1] - 1
        columns = np.where((columns > 0) & (periods <= self.end), columns, 0)
        rows = np.arange(len(self.values)).reshape(-1, *[1] * (periods.ndim - 1))
        return np.asarray(self.values[rows, columns])

    def after(self, origins: Ints, steps: int) -> Floats:
        """By series, origin and step."""
        return self.at(origins[..., None] + np.arange(1, steps + 1))


def origins_of(each: Sequence[Sequence[int]]) -> Ints:
    """By series and fold. A fold that a series lacks has no actuals and no forecasts."""
    folds = max(map(len, each))
    return np.array([[*own, *[_NO_ORIGIN] * (folds - len(own))] for own in each], dtype=np.int64)


def by_origin(
    stored: Iterable[Mapping[int, Floats]], origins: Ints, steps: int, absent: float = np.nan
) -> Floats:
    """By series, origin and step."""
    grid = np.full((*origins.shape, steps), absent, float)
    for row, (made, own) in enumerate(zip(stored, origins.tolist(), strict=True)):
        for fold, origin in enumerate(own):
            if (values := made.get(origin)) is not None:
                grid[row, fold, : len(values)] = values
    return grid


def by_step(stored: Iterable[Floats | None], steps: int, absent: float = np.nan) -> Floats:
    """By series and step."""
    none = np.full(steps, absent, float)
    return np.array([none if values is None else values for values in stored]).reshape(-1, steps)


def divided(part: Floats | Ints, whole: Floats | Ints, otherwise: float = np.nan) -> Floats:
    """`otherwise` stands wherever `whole` is not above zero."""
    shape = np.broadcast_shapes(part.shape, whole.shape)
    return np.asarray(np.divide(part, whole, out=np.full(shape, otherwise, float), where=whole > 0))


def count(values: Floats, axis: int | tuple[int, ...] = -1) -> Ints:
    """Of those that are not NaN."""
    return np.asarray(np.count_nonzero(~np.isnan(values), axis=axis))
