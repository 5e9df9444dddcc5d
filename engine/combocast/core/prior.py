"""The size of each effect: what a panel knows beforehand, and what one series then makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from combocast.core.siblings import Season

# A factor is found from logs, or from counts where there are too many zeros for that.
Scale = Literal["log", "count", "amount"]
Search = Literal["closures", "rhythm", "shocks"]


@dataclass(frozen=True)
class Belief:
    mean: float = 0.0
    variance: float = 0.0  # between series, and of the mean itself
    siblings: float = 0.0  # how many series it rests on, less one
    unshrunk: float = 0.0  # the mean, however little it stands out


_UNKNOWN = Belief()


@dataclass(frozen=True)
class Grouping:
    """Of a term whose size goes with one of the series' labels."""

    place: int  # among the labels
    beliefs: Mapping[str, Belief]  # by label


@dataclass(frozen=True, eq=False)
class Prior:
    """As of one origin."""

    beliefs: Mapping[str, Belief] = field(default_factory=dict)
    seasons: tuple[Season, ...] = ()  # of some older series, if any is young
    groupings: Mapping[str, Grouping] = field(default_factory=dict)  # by key

    def about(self, key: str) -> Belief:
        return self.beliefs.get(key, _UNKNOWN)


@dataclass(frozen=True)
class Occasion:
    """A run of days that comes back each year."""

    anchor: str  # a date, a weekday's place in a month, or a feast that moves
    offset: int  # days from there to its first
    days: int


@dataclass(frozen=True)
class Sizes:
    """Estimated for one series at one origin. Slow to find, and quick to turn into effects."""

    scale: Scale
    by_term: Mapping[str, float]  # but for those that are zero
    absent: tuple[Search, ...] = ()  # those that found nothing, and so need not be made again
    occasions: tuple[Occasion, ...] = ()
