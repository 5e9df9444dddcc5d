"""The series that one fit learns from, and the windows of history that are cut from them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, Ints
from combocast.core.frequency import Frequency
from combocast.core.rows import windows
from combocast.core.series import Combo, Series

_MOST_CELLS = 2_500_000  # in all the windows together, which bounds the time


@dataclass(frozen=True, eq=False)
class Lineup:
    combos: list[Combo]  # in an order that follows from their values
    groups: list[dict[str | None, int]]  # for each label, a number for each value that many share

    @classmethod
    def of(cls, combos: Sequence[Combo]) -> Self:
        ranks = _ranks([_content(combo.series) for combo in combos])
        columns = zip(*(combo.labels for combo in combos), strict=True)
        unsorted = cls(list(combos), [_groups(column, ranks) for column in columns])
        order = np.lexsort([*unsorted.groups_of(combos), np.array(ranks)])
        return cls([combos[at] for at in order], unsorted.groups)

    @property
    def series(self) -> list[Series]:
        return [combo.series for combo in self.combos]

    def groups_of(self, combos: Sequence[Combo]) -> list[Floats]:
        """By key and combo, with NaN for a rare value."""
        return [
            np.array([numbers.get(combo.labels[key], np.nan) for combo in combos])
            for key, numbers in enumerate(self.groups)
        ]


def _content(series: Series) -> tuple[int, bytes, list[bytes]]:
    length = len(series.values)
    drivers = [regressor.values[:length] for _, regressor in sorted(series.regressors.items())]
    return series.start, _bytes(series.values), [_bytes(driver) for driver in drivers]


def _bytes(values: Floats) -> bytes:
    """Big-endian, so that a change of unit keeps the order. NaN has many spellings."""
    return np.nan_to_num(values, nan=np.inf).astype(">f8").tobytes()


def _ranks(contents: Sequence[Any]) -> list[int]:
    """Equal contents share a rank."""
    ranks = [0] * len(contents)
    order = sorted(range(len(contents)), key=contents.__getitem__)
    for before, at in pairwise(order):
        ranks[at] = ranks[before] + (contents[at] != contents[before])
    return ranks


def _groups(column: Sequence[str | None], ranks: list[int]) -> dict[str | None, int]:
    """Number a key's values by the series that they hold, never by their text."""
    members = defaultdict(list)
    for value, rank in zip(column, ranks, strict=True):
        members[value].append(rank)
    numbers = _ranks([(-len(held), sorted(held)) for held in members.values()])
    return {
        value: number
        for (value, held), number in zip(members.items(), numbers, strict=True)
        if len(held) >= tuning.SMALLEST_KEY_GROUP and number < tuning.MOST_KEY_GROUPS
    }


@dataclass(frozen=True, eq=False)
class Samples:
    """Each asks for the values at some steps after the end of a window."""

    members: Ints  # by window, its place among the series
    ends: Ints  # by window, a position in the stack
    steps: Ints  # by step and window

    @property
    def targets(self) -> Ints:
        return self.ends + self.steps

    def in_blocks(self, size: int) -> Iterator["Samples"]:
        for first in range(0, len(self.ends), size):
            held = slice(first, first + size)
            yield Samples(self.members[held], self.ends[held], self.steps[:, held])


class StackedSeries:
    """One origin's series end to end, each with room for a window before and the future after."""

    def __init__(self, series: list[Series], frequency: Frequency, horizon: int) -> None:
        self.series, self.frequency, self.horizon = series, frequency, horizon
        self.width = frequency.network.context
        self.last_period = series[0].end + horizon
        self._firsts = np.array([history.start for history in series])
        self._lengths = np.array([len(history.values) - history.silence for history in series])
        self._spans = self.last_period - self._firsts + 1
        self._starts = np.cumsum(self._spans + self.width) - self._spans
        self.observed = self.stack(history.values for history in series)

    def stack(self, columns: Iterable[Floats]) -> Floats:
        """One column per series, each from that series' first period."""
        track = np.full(self._starts[-1] + self._spans[-1], np.nan)
        for start, span, column in zip(self._starts, self._spans, columns, strict=True):
            track[start : start + min(span, len(column))] = column[:span]
        return track

    def cut(self, track: Floats, samples: Samples) -> Floats:
        """Values by time and window, oldest first; NaN before a series starts."""
        return windows(track, self.width)[samples.ends + 1 - self.width].T.copy()

    def periods(self, samples: Samples) -> Ints:
        """The period that each sample asks about."""
        periods: Ints = samples.targets + (self._firsts - self._starts)[samples.members]
        return periods

    def future(self) -> Samples:
        """The horizon of every series, from its last observed value."""
        steps = self._spans - self._lengths + np.arange(1 - self.horizon, 1)[:, None]
        return Samples(np.arange(len(self.series)), self._starts + self._lengths - 1, steps)

    def past(self, count: int, rng: np.random.Generator) -> Samples:
        """Up to so many windows, each with a few steps. Some of those were not observed."""
        members, ends = self._sample_windows(count, rng)
        steps = rng.random((self.horizon, len(ends))).argsort(axis=0)[: tuning.STEPS_PER_WINDOW]
        return Samples(members, ends, steps + 1)

    def _sample_windows(self, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Favours those like the ones to forecast from: recent, and with some history."""
        ends = np.flatnonzero(~np.isnan(self.observed))
        members = np.searchsorted(self._starts, ends, side="right") - 1
        length = ends - self._starts[members] + 1
        later = self._lengths[members] - length
        maturity = np.minimum(length / (2 * self.horizon), 1) ** 2
        odds = maturity / (later + 2 * self.horizon) ** tuning.RECENCY
        usable = np.flatnonzero((length >= tuning.FEWEST_PANEL_POINTS) & (later > 0))
        draw = np.argsort(rng.exponential(size=len(usable)) / odds[usable])
        chosen = np.sort(usable[draw[: min(count, _MOST_CELLS // self.width)]])
        return members[chosen], ends[chosen]
