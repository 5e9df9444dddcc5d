"""The interval columns. Only this file spells their names: other code loops over them."""

from dataclasses import dataclass

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.distribution import Distribution
from combocast.tables.table import NUMBER


@dataclass(frozen=True)
class Interval:
    percent: int  # of actuals that it should hold

    @property
    def coverage(self) -> float:
        return self.percent / 100

    @property
    def levels(self) -> tuple[float, float]:
        """Of the quantiles that bound it."""
        return (100 - self.percent) / 200, (100 + self.percent) / 200

    @property
    def low(self) -> str:
        return f"lo_{self.percent}"

    @property
    def high(self) -> str:
        return f"hi_{self.percent}"

    @property
    def within(self) -> str:
        return f"within_{self.percent}"


INTERVALS = (Interval(80), Interval(95))  # narrowest first

# The columns with their types, from the lowest bound to the highest.
BOUNDS = dict.fromkeys(
    [*(interval.low for interval in reversed(INTERVALS)), *(one.high for one in INTERVALS)], NUMBER
)
_LEVELS = sorted(level for interval in INTERVALS for level in interval.levels)


def bound_columns(distribution: Distribution, point: Floats) -> dict[str, Floats]:
    """In the order of `BOUNDS`. A slow mover's mean may lie above its quantiles, which are zero."""
    lows, highs = np.split(distribution.quantiles(_LEVELS), 2)
    return dict(zip(BOUNDS, [*np.minimum(lows, point), *np.maximum(highs, point)], strict=True))
