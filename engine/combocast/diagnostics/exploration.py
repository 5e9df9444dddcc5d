"""Run every analysis on many series, the equally long ones together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import starmap

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Recipe
from combocast.core.describing import describing
from combocast.core.rows import dots, records, stacks
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.diagnostics import structure
from combocast.diagnostics.findings import Demand, Eda, Intermittency, Missing, Profile, date_of
from combocast.diagnostics.periods import find_unusual_periods
from combocast.diagnostics.regressors import judge_regressors
from combocast.models.batch import Batch
from combocast.models.recipes.history import batches

# Syntetos, Boylan and Croston's classes, by (long gaps, varied sizes).
_DEMAND: dict[tuple[bool, bool], Demand] = {
    (False, False): "smooth",
    (False, True): "erratic",
    (True, False): "intermittent",
    (True, True): "lumpy",
}


def explore(series: Series, task: Task, counts_only: bool = False) -> Eda:
    return explore_all([series], task, counts_only)[0]


def explore_all(histories: Sequence[Series], task: Task, counts_only: bool = False) -> list[Eda]:
    """For each, what was found before any error of its own. They share a frequency."""
    edas, failures = [Eda()] * len(histories), list[Fact]()
    with describing("exploration", failures), np.errstate(all="ignore"):
        edas = _counts(histories)
        for batch in () if counts_only else batches(histories, task, 0, Recipe()):
            if any(history.regressors for history in batch.histories):
                for position, problem in zip(batch.positions, batch.problems(), strict=True):
                    edas[position] = replace(edas[position], regressors=judge_regressors(problem))
            if structured := _with_structure(batch):
                for position, findings in structure.describe(structured):
                    edas[position] = replace(edas[position], **findings)
    if failures and (half := len(histories) // 2):
        halves = histories[:half], histories[half:]
        return [eda for part in halves for eda in explore_all(part, task, counts_only)]
    return [replace(eda, failures=tuple(failures)) for eda in edas] if failures else edas


def unusual_periods(histories: Sequence[Series], task: Task) -> list[int | None]:
    """The `unusual_period` that exploring each would find, without the rest."""
    found: dict[int, int | None] = {}
    with np.errstate(all="ignore"):
        for batch in filter(None, map(_with_structure, batches(histories, task, 0, Recipe()))):
            found.update(zip(batch.positions, find_unusual_periods(batch), strict=True))
    return [found.get(position) for position in range(len(histories))]


def _with_structure(batch: Batch) -> Batch | None:
    """A short or flat series has none to find."""
    varies = np.ptp(batch.y, axis=1) > 1e-12 * np.abs(batch.y).max(axis=1)
    is_long = batch.length >= tuning.SHORTEST_WITH_STRUCTURE
    return batch.split(varies.tolist()).get(True) if is_long else None


def _counts(histories: Sequence[Series]) -> list[Eda]:
    edas: dict[int, Eda] = {}
    for positions, values in stacks([history.values for history in histories]):
        gaps = list(missing(values))
        profiles = profile(values, [histories[position] for position in positions], gaps)
        edas.update(zip(positions, map(Eda, profiles, gaps, intermittency(values)), strict=True))
    return [edas[position] for position in range(len(histories))]


def profile(values: Floats, histories: list[Series], gaps: list[Missing]) -> Iterator[Profile]:
    counts, means, variances = _moments(values)
    figures = records(counts, means, np.sqrt(variances), (values < 0).sum(axis=1))
    for series, gap, (count, *rest) in zip(histories, gaps, figures, strict=True):
        first = date_of(series.calendar, series.start)
        last = date_of(series.calendar, series.end - gap.trailing)
        periods = len(series.values)
        yield Profile(periods, count, first, last, *rest) if count else Profile(periods)


def missing(values: Floats) -> Iterator[Missing]:
    seen, time = ~np.isnan(values), np.arange(1, values.shape[1] + 1)
    latest = np.maximum.accumulate(seen * time, axis=1)
    last = latest.max(axis=1, initial=0)
    gaps = (time - latest) * (latest > 0) * (time < last[:, None])  # each period's place in its gap
    counts = np.count_nonzero(gaps, axis=1)
    shares = counts / np.maximum(counts + seen.sum(axis=1), 1)
    figures = records(counts, shares, gaps.max(axis=1, initial=0), values.shape[1] - last)
    return starmap(Missing, figures)


def intermittency(values: Floats) -> Iterator[Intermittency]:
    sizes = np.where(values == 0, np.nan, np.abs(values))
    orders, _, variations = _moments(sizes / _moments(sizes)[1][:, None])
    for observed, count, variation in records((~np.isnan(values)).sum(axis=1), orders, variations):
        if count:
            interval = observed / count
            kind = _DEMAND[interval > 1.32, variation > 0.49]
            yield Intermittency(1 - 1 / interval, interval, variation, kind)
        else:
            yield Intermittency(zero_share=float(observed > 0))


def _moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's count, mean and variance, without its NaNs."""
    seen = ~np.isnan(values)
    counts = seen.sum(axis=1)
    means = np.where(seen, values, 0).sum(axis=1) / counts
    deviations = np.where(seen, values - means[:, None], 0)
    return counts, means, dots(deviations, deviations) / counts
