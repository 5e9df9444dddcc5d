"""Runs of zeros that are no chance and no season."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, Ints
from combocast.core.frequency import Frequency
from combocast.core.series import Series
from combocast.effects.effect import Effect
from combocast.effects.shocks import SHOCK


def outages(history: Series, steps: int) -> list[Effect]:
    """Runs of zeros that have ended, and are far too long for so busy a series."""
    values, patience = history.values, history.frequency.spans.patience
    factor = np.ones(len(values) + steps)
    for run in empty_runs(values, history.frequency, max(patience, 3), tuning.OUTAGE_EVIDENCE):
        if np.count_nonzero(~np.isnan(values[run[-1] + 1 :])) >= patience:
            factor[run] = 0
    return [] if factor.all() else [Effect(SHOCK, "shock", factor=factor)]


def before_lull(history: Series) -> Series:
    """Without a last run of zeros that is no chance, for which any cause would get the blame."""
    if np.count_nonzero(history.observed[-2:]):
        return history
    values, last = history.values.copy(), len(history.values) - 1 - history.silence
    for run in empty_runs(history.values, history.frequency, 2, tuning.STOCK_OUT_EVIDENCE):
        if run[-1] == last:
            values[run] = np.nan
    return replace(history, values=values)


def empty_runs(values: Floats, frequency: Frequency, shortest: int, odds: float) -> Iterator[Ints]:
    """The positions of each run of zeros that is no chance, by these log odds, and no season."""
    if len(values) - np.count_nonzero(values) < shortest:
        return
    seen = np.flatnonzero(~np.isnan(values))
    zeros, reach = values[seen] == 0, 4 * frequency.spans.level
    so_far = [0, *zeros.cumsum().tolist()]
    for start, stop in runs_of(zeros, shortest):
        low, high, length = max(start - reach, 0), min(stop + reach, len(zeros)), stop - start
        share_around = (so_far[high] - so_far[low] - length + 1) / (high - low - length + 2)
        evidence = -length * math.log(share_around)
        if evidence > odds and not _is_off_season(values, frequency.year_lag, seen[start:stop]):
            yield seen[start:stop]


def _is_off_season(values: Floats, year: int, run: Ints) -> bool:
    at = run + year * np.array([[-1], [1]])
    others = values[at[(at >= 0) & (at < len(values))]]
    return len(run) < year and len(others) > 0 and bool(np.mean(others == 0) > 0.7)


def runs_of(marks: Flags, shortest: int = 1) -> list[list[int]]:
    """The start and stop of each run of marks that is long enough."""
    padded = np.concatenate([[False], marks, [False]])
    runs = (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2)
    return list(runs[runs[:, 1] - runs[:, 0] >= shortest].tolist())
