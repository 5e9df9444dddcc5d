"""The series that one fit learns from, in an order that follows from their content alone."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from combocast.core.arrays import Floats, Ints
from combocast.core.series import Combo, Series

MIN_HISTORY = 4  # observed values
MIN_GROUP = 3  # series that share a key value; a rarer value only names its series
MAX_GROUPS = 60  # per key, the largest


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
        positions = [at for at, one in enumerate(histories) if len(one.observed) >= MIN_HISTORY]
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
        if len(held) >= MIN_GROUP and number < MAX_GROUPS
    }
    return np.array([useful.get(value, np.nan) for value in column], dtype=float)
