"""A fact about the world that somebody stated. It acts on history and future alike."""

from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from combocast.core.arrays import Flags, Floats, Ints

Kind = Literal[
    "one_off", "level_change", "moved", "closed", "constrained", "recurring", "launch", "renamed"
]
KINDS: tuple[Kind, ...] = get_args(Kind)

ALWAYS = -(2**40)  # a period before any history


@dataclass(frozen=True)
class Event:
    """In periods. For a level change or a launch, `last` is the top of its ramp."""

    kind: Kind
    name: str
    first: int
    last: int | None  # None for a closure that never ends
    percent: float | None = None
    amount: float | None = None
    to: int | None = None  # where a move lands
    known_from: int = ALWAYS  # the first origin that may see it
    share: float = field(default=1.0, compare=False)  # of the amount, which is this series'
    is_spread: bool = False  # whether one amount was stated for all of its periods together

    @property
    def is_sized(self) -> bool:
        return self.percent is not None or self.amount is not None

    @property
    def reach(self) -> tuple[int, float]:
        """The first and last periods in which it changes something from the period before."""
        last = np.inf if self.last is None else self.last
        if self.to is None:
            return self.first, last
        return min(self.first, self.to), max(last, self.to)

    def is_like(self, other: "Event") -> bool:
        """Of the same kind, and in some of the same periods."""
        pairs = (self, other), (other, self)
        is_apart = any(one.last is not None and one.last < next_.first for one, next_ in pairs)
        return self.kind == other.kind and not is_apart

    def covers(self, periods: Ints) -> Flags:
        return (periods >= self.first) & (periods <= (np.inf if self.last is None else self.last))

    def disturbs(self, periods: Ints) -> Flags:
        """The periods whose values it makes no guide to any other."""
        is_passing = self.kind in ("one_off", "moved", "closed")
        return np.asarray(is_passing & (self.covers(periods) | (periods == self.to)))

    def shape(self, periods: Ints) -> Floats:
        """How much of its full size it has in each period."""
        if self.kind in ("level_change", "launch") and self.last is not None:
            return np.clip((periods - self.first + 1) / (self.last - self.first + 1), 0.0, 1.0)
        return self.covers(periods).astype(float)
