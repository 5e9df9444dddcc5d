"""Where backtests start. Origins count back from the end of history, so the panel shares them."""

from bisect import bisect
from math import ceil

import numpy as np

from combocast.core import tuning
from combocast.core.outcome import Folds
from combocast.core.series import Series
from combocast.core.task import Task


def origin_grid(end: int, task: Task) -> list[int]:
    """Newest first: the origins of a shortened holdout, of a full one, and of the search folds."""
    half = ceil(task.horizon / 2)
    spacing = task.back_test_spacing or half
    older = {end - task.horizon - fold * spacing for fold in range(_search_folds(task) + 1)}
    return sorted({end - half, *older}, reverse=True)


def plan_folds(series: Series, task: Task) -> Folds:
    """Spare a holdout if two useful folds remain; otherwise shorten it, then drop it."""
    if task.holdout is not None and (asked := _sparing(task.holdout, series, task)).search:
        return asked
    grid = origin_grid(series.end, task)
    wanted = _search_folds(task)
    for holdout in (series.end - task.horizon, grid[0]):
        search = useful_origins(series.until(holdout), grid, task)[-wanted:]
        if len(search) >= min(2, wanted) and useful_origins(series, [holdout], task):
            return Folds(search, holdout)
    return Folds(useful_origins(series, grid, task)[-wanted:])


def _sparing(periods: int, series: Series, task: Task) -> Folds:
    """A holdout longer than the horizon is forecast a horizon at a time."""
    start = series.end - periods
    grid = origin_grid(start + task.horizon, task)
    search = useful_origins(series.until(start), grid, task)[-_search_folds(task) :]
    later = range(start + task.horizon, series.end, task.horizon)
    return Folds(search, start if periods else None, tuple(later))


def _search_folds(task: Task) -> int:
    is_ample = task.horizon >= tuning.LONG_HORIZON and task.effort == "balanced"
    usual = tuning.SEARCH_FOLDS["fast" if is_ample else task.effort]
    is_thin = task.horizon <= tuning.SHORT_HORIZON and task.effort != "fast"
    return task.back_test_scenarios or (2 * usual if is_thin else usual)


def useful_origins(series: Series, origins: list[int], task: Task) -> tuple[int, ...]:
    """Oldest first, those with enough to learn from and something to score."""
    seen = (series.start + np.flatnonzero(~np.isnan(series.values))).tolist()
    return tuple(
        origin
        for origin in sorted(origins)
        if series.frequency.least_fold_history
        <= bisect(seen, origin)
        < bisect(seen, origin + task.horizon)
    )
