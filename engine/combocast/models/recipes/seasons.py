"""Seasonal adjustment for the periods that a model does not take itself."""

from dataclasses import replace

from combocast.core.candidate import Forecast
from combocast.models.catalogue import Seasons
from combocast.models.patterns.season import shrunk_season
from combocast.models.problem import Forecaster, Problem, parameters
from combocast.models.recipes.step import revised

_LONGEST_SHORT_PERIOD = 24  # state-space models hold a state per position, so they stop here


def adjust_seasons(taken: Seasons, problem: Problem, forecaster: Forecaster) -> Forecast:
    kept = _kept(taken, problem)
    if not (others := [period for period in problem.periods if period not in kept]):
        return forecaster(problem)
    period = min(others)
    y = problem.y
    for shorter in (one for one in kept if one < period):  # or its swings would leak into this one
        y = shrunk_season(y, shorter, problem.steps).remove(y)
    season = shrunk_season(y, period, problem.steps)
    rest = tuple(one for one in problem.periods if one != period)
    adjusted = replace(problem, y=season.remove(problem.y), periods=rest)
    forecast = adjust_seasons(taken, adjusted, forecaster)
    facts = parameters(adjusted_period=period) if season.effects.any() else ()
    return revised(forecast, season.restore(forecast.values), facts)


def _kept(taken: Seasons, problem: Problem) -> list[float]:
    repeated = [period for period in problem.periods if len(problem.y) > 2 * period]
    return {
        "none": [],
        "one short": [period for period in repeated if period <= _LONGEST_SHORT_PERIOD][:1],
        "repeated": repeated,
        "any": list(problem.periods),
    }[taken]
