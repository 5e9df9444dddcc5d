"""From a series as stored to a problem: trimmed, filled and scaled."""

from dataclasses import replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, median
from combocast.core.candidate import Recipe
from combocast.core.errors import ModelError
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.models.patterns.gaps import carry_forward, interpolate
from combocast.models.protocols import Problem, seasonal_periods


def prepare_problem(history: Series, task: Task, steps: int, recipe: Recipe) -> Problem:
    """The problem's steps cover any silence at the end of the history, then the `steps` asked."""
    seen = np.flatnonzero(~np.isnan(history.values))
    if not len(seen):
        raise ModelError("the history has no observed value")
    values = history.values[: seen[-1] + 1]
    unit = _typical_size(history.observed)
    problem = Problem(
        y=values / unit,
        steps=steps + history.silence,
        calendar=history.calendar,
        start=history.start,
        periods=seasonal_periods(history.frequency, recipe.seasonal_periods),
        task=task,
        recipe=recipe,
        regressors=history.regressors,
        unit=unit,
    ).last(len(values) - int(seen[0]))
    return replace(problem, y=_fill(problem))


def since_launch(problem: Problem) -> Problem:
    """Without the zeros that came before steady demand began."""
    length = len(np.trim_zeros(problem.y, "f"))
    if length < tuning.SHORTEST_AFTER_LAUNCH:
        return problem
    share_of_zeros = (np.sum(problem.y[-length:] == 0) + 1) / (length + 2)
    by_chance = share_of_zeros ** (len(problem.y) - length)
    is_steady = share_of_zeros < tuning.SPARSE_SHARE
    return problem.last(length) if is_steady and by_chance < 1e-3 else problem


def _typical_size(observed: Floats) -> float:
    sizes = np.abs(observed[observed != 0])
    return median(sizes) if len(sizes) else 1.0


def _fill(problem: Problem) -> Floats:
    if problem.recipe.missing == "zero":
        return np.nan_to_num(problem.y)
    if problem.recipe.missing == "carry":
        return carry_forward(problem.y)
    return interpolate(problem.y, problem.repeated_season)
