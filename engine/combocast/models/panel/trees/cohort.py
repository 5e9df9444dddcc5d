"""The series that one fit learns from, and the windows of history that are cut from them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, Ints
from combocast.core.series import Combo, Series

_MOST_CELLS = 2_500_000  # in all the windows together, which bounds the time


@dataclass(frozen=True, eq=False)
class Cohort:
    positions: Ints  # of each member among the combos given
    series: list[Series]  # each ends at its last observed value
    keys: Floats  # by member and key: the number of the member's group, or NaN

    def __len__(self) -> int:
        return len(self.series)

    @classmethod
    def known_at(cls, combos: Sequence[Combo], origin: int) -> Self:
        histories = [combo.series.until(origin) for combo in combos]
        positions = [
            at
            for at, one in enumerate(histories)
            if len(one.observed) >= tuning.FEWEST_PANEL_POINTS
        ]
        series = [_trimmed(histories[at]) for at in positions]
        ranks = _ranks([_content(one) for one in series])
        columns = zip(*(combos[at].keys for at in positions), strict=True)
        groups = [_groups(column, ranks) for column in columns]
        order = np.lexsort([*groups, np.array(ranks)])
        keys = np.reshape(groups, (len(groups), len(series))).T
        return cls(np.array(positions, dtype=int)[order], [series[at] for at in order], keys[order])


def _trimmed(series: Series) -> Series:
    return series.until(series.end - series.silence)


def _content(series: Series) -> tuple[int, bytes, list[bytes]]:
    length = len(series.values)
    drivers = [one.values[:length] for _, one in sorted(series.regressors.items())]
    return series.start, _bytes(series.values), [_bytes(one) for one in drivers]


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


def _groups(column: Sequence[Hashable], ranks: list[int]) -> Floats:
    """Number a key's values by the series that they hold, never by their text."""
    members = defaultdict(list)
    for value, rank in zip(column, ranks, strict=True):
        members[value].append(rank)
    numbers = _ranks([(-len(held), sorted(held)) for held in members.values()])
    useful = {
        value: number
        for (value, held), number in zip(members.items(), numbers, strict=True)
        if len(held) >= tuning.SMALLEST_KEY_GROUP and number < tuning.MOST_KEY_GROUPS
    }
    return np.array([useful.get(value, np.nan) for value in column], dtype=float)


@dataclass(frozen=True, eq=False)
class Samples:
    """Each asks for the value some steps after the end of a window."""

    members: Ints  # by window, its series in the cohort
    ends: Ints  # by window, a position in the stack
    windows: Ints  # by sample, in order
    steps: Ints  # by sample

    @property
    def targets(self) -> Ints:
        return self.ends[self.windows] + self.steps

    def in_blocks(self, size: int) -> Iterator["Samples"]:
        """In order, each with up to `size` windows."""
        for first in range(0, len(self.ends), size):
            held = slice(first, first + size)
            asked = slice(*self.windows.searchsorted([held.start, held.stop]))
            yield Samples(
                self.members[held], self.ends[held], self.windows[asked] - first, self.steps[asked]
            )


class StackedSeries:
    """A cohort's series end to end, each with room for a window before and the future after."""

    def __init__(self, series: list[Series], width: int, origin: int, horizon: int) -> None:
        self.series, self.width, self.horizon = series, width, horizon
        self.last_period = origin + horizon
        self._firsts = np.array([one.start for one in series])
        self._lengths = np.array([len(one.values) for one in series])
        self._spans = self.last_period - self._firsts + 1
        self._starts = np.cumsum(self._spans + width) - self._spans
        self.observed = self.stack(one.values for one in series)

    def stack(self, columns: Iterable[Floats]) -> Floats:
        """One column per series, each from that series' first period."""
        track = np.full(self._starts[-1] + self._spans[-1], np.nan)
        for start, span, column in zip(self._starts, self._spans, columns, strict=True):
            track[start : start + min(span, len(column))] = column[:span]
        return track

    def cut(self, track: Floats, samples: Samples) -> Floats:
        """Values by time and window, oldest first; NaN before a series starts."""
        positions: Ints = np.arange(1 - self.width, 1)[:, None] + samples.ends
        return track[positions]

    def periods(self, samples: Samples) -> Ints:
        """The period that each sample asks about."""
        members = samples.members[samples.windows]
        periods: Ints = samples.targets + (self._firsts - self._starts)[members]
        return periods

    def future(self) -> Samples:
        """The horizon of every series, future from its last observed value."""
        members = np.arange(len(self.series))
        steps = (self._spans - self._lengths)[:, None] + np.arange(1 - self.horizon, 1)
        ends = self._starts + self._lengths - 1
        return Samples(members, ends, members.repeat(self.horizon), steps.ravel())

    def past(self, count: int, rng: np.random.Generator) -> Samples:
        """About `count` of the samples whose answers were observed."""
        members, ends = self._sample_windows(count // tuning.STEPS_PER_WINDOW, rng)
        answers = self.observed[ends[:, None] + np.arange(1, self.horizon + 1)]
        answered = ~np.isnan(answers)
        windows, steps = np.nonzero(answered & (rng.random(answers.shape) * answered.sum() < count))
        return Samples(members, ends, windows, steps + 1)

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
