"""A recipe's steps. Each changes the problem going in, and undoes that on the way out."""

from dataclasses import replace

import numpy as np
from scipy.special import boxcox, inv_boxcox

from combocast.core import tuning
from combocast.core.arrays import Floats, median
from combocast.models.patterns.anomalies import decompose, find_step
from combocast.models.patterns.exact import continued
from combocast.models.patterns.shrunk_season import shrunk_season
from combocast.models.protocols import Forecaster, Prediction, Problem, Seasons, parameters
from combocast.models.recipes.effects import effect_of

_POWERS = np.linspace(0, 1, 11)


def continue_exactly(problem: Problem, forecaster: Forecaster) -> Prediction:
    """With no noise at all, likelihoods are undefined."""
    exact = continued(problem.y, problem.season, problem.steps, problem.unit)
    return exact or forecaster(problem)


def box_cox(problem: Problem, forecaster: Forecaster) -> Prediction:
    """A history that reaches zero or below is lifted first."""
    if problem.recipe.box_cox == "none":
        return forecaster(problem)
    lift = 0.0 if problem.y.min() > 0 else 0.5 - problem.y.min()
    lifted = problem.y + lift
    power = 0.0 if problem.recipe.box_cox == "log" else _guerrero(lifted, problem.repeated_season)
    forecast = forecaster(replace(problem, y=boxcox(lifted, power), unit=1.0))
    reachable = np.maximum(forecast.values, -1 / power) if power else forecast.values
    return forecast.revised(inv_boxcox(reachable, power) - lift, parameters(box_cox_lambda=power))


def _guerrero(y: Floats, season: int) -> float:
    """The power that makes the spread most alike from cycle to cycle.

    Stored choices were made with these tenths, and coreforecast's search gives other powers.
    """
    size = max(season, 4)
    cycles = y[len(y) % size :].reshape(-1, size)
    if len(cycles) < 2 or not cycles.std(axis=1).any():
        return 1.0
    ratios = cycles.std(axis=1) / cycles.mean(axis=1) ** (1 - _POWERS[:, None])
    return float(_POWERS[np.argmin(ratios.std(axis=1) / ratios.mean(axis=1))])


def difference(problem: Problem, forecaster: Forecaster) -> Prediction:
    if not problem.recipe.difference or len(problem.y) < 3:
        return forecaster(problem)
    forecast = forecaster(replace(problem.last(len(problem.y) - 1), y=np.diff(problem.y)))
    return forecast.revised(problem.y[-1] + np.cumsum(forecast.values))


def clean_freak(problem: Problem, forecaster: Forecaster) -> Prediction:
    """One such value would outweigh all the rest, so no recipe has to ask for this."""
    *others, largest = np.sort(np.abs(problem.y))[-2:]
    is_freak = largest > tuning.FREAK * max(others, default=largest)
    return _cleaned(problem, forecaster) if is_freak else forecaster(problem)


def clean_outliers(problem: Problem, forecaster: Forecaster) -> Prediction:
    return _cleaned(problem, forecaster) if problem.recipe.clean_outliers else forecaster(problem)


def _cleaned(problem: Problem, forecaster: Forecaster) -> Prediction:
    """A spike that a promotion or a holiday explains is no outlier."""
    effect = effect_of(problem)[0][: len(problem.y)]
    parts = decompose(problem.y - effect, problem.season)
    forecast = forecaster(replace(problem, y=parts.cleaned + effect))
    return forecast.revised(forecast.values, parameters(outliers_replaced=parts.outliers.sum()))


def shift_level(problem: Problem, forecaster: Forecaster) -> Prediction:
    step = find_step(decompose(problem.y, problem.season)) if problem.recipe.level_shift else None
    if step is None:
        return forecaster(problem)
    before = np.arange(len(problem.y)) < step.position
    forecast = forecaster(replace(problem, y=problem.y + step.size * before))
    return forecast.revised(forecast.values, parameters(level_shift=step.size * problem.unit))


def adjust_seasons(taken: Seasons, problem: Problem, forecaster: Forecaster) -> Prediction:
    """For the periods that a model does not take itself."""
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
    return forecast.revised(season.restore(forecast.values), facts)


def _kept(taken: Seasons, problem: Problem) -> list[float]:
    repeated = [period for period in problem.periods if len(problem.y) > 2 * period]
    short = [period for period in repeated if period <= tuning.LONGEST_SHORT_PERIOD][:1]
    if taken == "one sharp":
        return [period for period in short if _has_sharp_peak(problem.y, round(period))]
    return {"none": [], "one short": short, "repeated": repeated, "any": [*problem.periods]}[taken]


def _has_sharp_peak(y: Floats, period: int) -> bool:
    """Such as a tax's due month, which adjustment would trim by a few percent."""
    usual = np.abs(y[len(y) % period :]).reshape(-1, period).mean(axis=0)
    return bool(usual.max() > tuning.SHARP_PEAK * median(usual))
