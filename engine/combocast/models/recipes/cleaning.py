"""Steps that rewrite the history and leave the forecast alone."""

from dataclasses import replace

import numpy as np

from combocast.core.candidate import Forecast
from combocast.models.patterns.anomalies import decompose, find_step
from combocast.models.problem import Forecaster, Problem, parameters
from combocast.models.recipes.effects import effect_of
from combocast.models.recipes.step import revised

_FREAK = 100  # times every other value


def clean_freak(problem: Problem, forecaster: Forecaster) -> Forecast:
    """One such value would outweigh all the rest, so no recipe has to ask for this."""
    *others, largest = np.sort(np.abs(problem.y))[-2:]
    is_freak = largest > _FREAK * max(others, default=largest)
    return _cleaned(problem, forecaster) if is_freak else forecaster(problem)


def clean_outliers(problem: Problem, forecaster: Forecaster) -> Forecast:
    return _cleaned(problem, forecaster) if problem.recipe.clean_outliers else forecaster(problem)


def _cleaned(problem: Problem, forecaster: Forecaster) -> Forecast:
    """A spike that a promotion or a holiday explains is no outlier."""
    effect = effect_of(problem)[0][: len(problem.y)]
    parts = decompose(problem.y - effect, problem.season)
    forecast = forecaster(replace(problem, y=parts.cleaned + effect))
    return revised(forecast, forecast.values, parameters(outliers_replaced=parts.outliers.sum()))


def shift_level(problem: Problem, forecaster: Forecaster) -> Forecast:
    step = find_step(decompose(problem.y, problem.season)) if problem.recipe.level_shift else None
    if step is None:
        return forecaster(problem)
    before = np.arange(len(problem.y)) < step.position
    forecast = forecaster(replace(problem, y=problem.y + step.size * before))
    return revised(forecast, forecast.values, parameters(level_shift=step.size * problem.unit))
