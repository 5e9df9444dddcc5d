"""Counts and sizes, which any series has."""

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.series import Series
from combocast.diagnostics.findings import Demand, Intermittency, Missing, Profile

# Syntetos, Boylan and Croston's classes, by (long gaps, varied sizes).
_DEMAND: dict[tuple[bool, bool], Demand] = {
    (False, False): "smooth",
    (False, True): "erratic",
    (True, False): "intermittent",
    (True, True): "lumpy",
}


def profile(series: Series) -> Profile:
    observed = series.observed
    if not len(observed):
        return Profile(len(series.values))
    first, last = series.calendar.dates([series.start, series.end - series.silence])
    return Profile(
        periods=len(series.values),
        observed=len(observed),
        first_date=str(first),
        last_date=str(last),
        mean=float(observed.mean()),
        std=float(observed.std()),
        negatives=int(np.sum(observed < 0)),
    )


def missing(series: Series) -> Missing:
    gaps = np.diff(np.flatnonzero(~np.isnan(series.values))) - 1
    count = int(gaps.sum())
    share = count / max(count + len(series.observed), 1)
    return Missing(count, share, int(gaps.max(initial=0)), series.silence)


def intermittency(observed: Floats) -> Intermittency:
    sizes = np.abs(observed[observed != 0])
    if not len(sizes):
        return Intermittency(zero_share=float(len(observed) > 0))
    interval, variation = len(observed) / len(sizes), float((sizes / sizes.mean()).var())
    kind = _DEMAND[interval > 1.32, variation > 0.49]
    return Intermittency(1 - 1 / interval, interval, variation, kind)
