"""Steps that change what is modelled: a power of the target, or its changes."""

from dataclasses import replace

import numpy as np
from scipy.special import boxcox, inv_boxcox

from combocast.core.arrays import Floats
from combocast.core.candidate import Forecast
from combocast.models.problem import Forecaster, Problem, parameters
from combocast.models.recipes.step import revised

_POWERS = np.linspace(0, 1, 11)


def box_cox(problem: Problem, forecaster: Forecaster) -> Forecast:
    """A history that reaches zero or below is lifted first."""
    if problem.recipe.box_cox == "none":
        return forecaster(problem)
    lift = 0.0 if problem.y.min() > 0 else 0.5 - problem.y.min()
    lifted = problem.y + lift
    power = 0.0 if problem.recipe.box_cox == "log" else _guerrero(lifted, problem.repeated_season)
    forecast = forecaster(replace(problem, y=boxcox(lifted, power), unit=1.0))
    reachable = np.maximum(forecast.values, -1 / power) if power else forecast.values
    return revised(forecast, inv_boxcox(reachable, power) - lift, parameters(box_cox_lambda=power))


def _guerrero(y: Floats, season: int) -> float:
    """The power that makes the spread most alike from cycle to cycle."""
    size = max(season, 4)
    cycles = y[len(y) % size :].reshape(-1, size)
    if len(cycles) < 2 or not cycles.std(axis=1).any():
        return 1.0
    ratios = cycles.std(axis=1) / cycles.mean(axis=1) ** (1 - _POWERS[:, None])
    return float(_POWERS[np.argmin(ratios.std(axis=1) / ratios.mean(axis=1))])


def difference(problem: Problem, forecaster: Forecaster) -> Forecast:
    if not problem.recipe.difference or len(problem.y) < 3:
        return forecaster(problem)
    forecast = forecaster(replace(problem.last(len(problem.y) - 1), y=np.diff(problem.y)))
    return revised(forecast, problem.y[-1] + np.cumsum(forecast.values))
