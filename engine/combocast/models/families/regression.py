"""Ridge regression on regressors, holidays and Fourier terms, around a smoothed level."""

from combocast.core.candidate import Forecast
from combocast.models.features.calendar import fourier_terms, trend
from combocast.models.features.regressors import external_features
from combocast.models.patterns.ridge import fit_ridge, surprises
from combocast.models.problem import Problem, parameters
from combocast.models.recipes.effects import coefficients


def regression(problem: Problem) -> Forecast:
    length = len(problem.y)
    named = [*external_features(problem), trend(problem, damping=0.95)]
    ridge = fit_ridge(problem.y, [*named, *fourier_terms(problem)])
    effect = ridge.effect(length + problem.steps)
    rest = problem.y - effect[:length]
    start = rest[: round(1 / ridge.smoothing)].mean()
    level = rest[-1] - (1 - ridge.smoothing) * surprises(rest - start, ridge.smoothing)[-1]
    facts = parameters("RidgeWithLocalLevel", alpha=ridge.smoothing)
    return Forecast(
        level + effect[length:], summary=(*facts, *coefficients(ridge, named, problem.unit))
    )
