"""Run every analysis on one series."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Recipe
from combocast.core.describing import describing
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.diagnostics.findings import Demand, Eda, Intermittency, Missing, Profile

# Syntetos, Boylan and Croston's classes, by (long gaps, varied sizes).
_DEMAND: dict[tuple[bool, bool], Demand] = {
    (False, False): "smooth",
    (False, True): "erratic",
    (True, False): "intermittent",
    (True, True): "lumpy",
}


def explore(series: Series, task: Task, counts_only: bool = False) -> Eda:
    """What was found before any error. A short or flat series has no structure to find."""
    eda, failures = Eda(), list[Fact]()
    with describing("exploration", failures), np.errstate(all="ignore"):
        eda = Eda(profile(series), missing(series), intermittency(series.observed))
        if len(series.observed) and not counts_only:
            # These need scipy, which takes a second to import.
            from combocast.diagnostics import structure
            from combocast.diagnostics.regressors import judge_regressors
            from combocast.models.recipes.history import prepare_problem, since_launch

            problem = since_launch(prepare_problem(series, task, 0, Recipe()))
            eda = replace(eda, regressors=judge_regressors(problem))
            if _has_structure(problem.y):
                eda = structure.describe(eda, problem, series)
    return replace(eda, failures=tuple(failures))


def explore_all(histories: Sequence[Series], task: Task, counts_only: bool = False) -> list[Eda]:
    return [explore(history, task, counts_only) for history in histories]


def unusual_periods(histories: Sequence[Series], task: Task) -> list[int | None]:
    return [eda.unusual_period for eda in explore_all(histories, task)]


def _has_structure(y: Floats) -> bool:
    return len(y) >= tuning.SHORTEST_WITH_STRUCTURE and bool(np.ptp(y) > 1e-12 * np.abs(y).max())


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
