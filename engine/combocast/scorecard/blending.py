"""Whether another forecast knows something that ours does not, and whether a blend would win."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from combocast.scorecard.sums import WEIGHTS
from combocast.scorecard.uncertainty import Estimate, Sample

_MISSES = [f"miss_{at}" for at in range(len(WEIGHTS))]
_DATES_TO_CHOOSE_ON = 2


@dataclass(frozen=True)
class Blend:
    """As it fared on the later origins, each with the weight that was best on what it knew."""

    weight: float  # of theirs, on all that is known now
    origins: int
    error: float
    ours: float
    theirs: float


def knows_more(cells: pd.DataFrame, block: int) -> bool:
    """The encompassing test for absolute errors: does a little of theirs surely improve ours?"""
    return _gain(cells, cells[_MISSES[1]], block).side() > 0


def winning_blend(cells: pd.DataFrame, block: int) -> Blend | None:
    """`cells` are one source's rows of `Sums.of_blends`."""
    misses, chosen = cells[_MISSES].to_numpy(float), pd.Series(np.nan, cells.index)
    for origin in cells["origin"].unique():
        is_known, is_own = cells["due"] <= origin, cells["origin"] == origin
        if cells["block"][is_known].nunique() >= _DATES_TO_CHOOSE_ON:
            chosen[is_own] = misses[is_own, misses[is_known].sum(0).argmin()]
    later, chosen = cells[chosen.notna()], chosen.dropna()
    ours, theirs, volume = later[[_MISSES[0], _MISSES[-1], "volume"]].sum()
    weight = float(WEIGHTS[misses.sum(0).argmin()])
    if not (0 < weight < 1 and chosen.sum() < theirs and _gain(later, chosen, block).side() > 0):
        return None
    errors = (float(miss / volume) for miss in (chosen.sum(), ours, theirs))
    return Blend(weight, later["origin"].nunique(), *errors)


def _gain(cells: pd.DataFrame, misses: pd.Series, block: int) -> Estimate:
    sums = cells.assign(gain=cells[_MISSES[0]] - misses).groupby("block")
    points, gain, volume = sums[["points", "gain", "volume"]].sum().to_numpy(float).T
    dates, reach = np.unique(cells["block"]).astype(float), cells["reach"].max() / block
    return Sample(dates, points, reach, cells["origin"].nunique()).ratio(gain, volume)
