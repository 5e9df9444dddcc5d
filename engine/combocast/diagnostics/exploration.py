"""Run every analysis on one series."""

from dataclasses import replace

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.candidate import Recipe
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.diagnostics.findings import Eda
from combocast.diagnostics.profile import intermittency, missing, profile

_SHORTEST = 8


def explore(series: Series, task: Task) -> Eda:
    """A series too short or too flat to have structure gets its profile alone."""
    # These need scipy, which takes a second to import.
    from combocast.diagnostics import structure
    from combocast.diagnostics.regressors import judge_regressors
    from combocast.models.recipes.history import pose, since_launch

    eda = Eda(profile(series), missing(series), intermittency(series.observed))
    if not len(series.observed):
        return eda
    with np.errstate(all="ignore"):
        problem = since_launch(pose(series, task, 0, Recipe()))
        eda = replace(eda, regressors=judge_regressors(problem))
        return structure.describe(eda, problem, series) if _has_structure(problem.y) else eda


def _has_structure(y: Floats) -> bool:
    return len(y) >= _SHORTEST and bool(np.ptp(y) > 1e-12 * np.abs(y).max())
