"""The step that gives any univariate model regressors and holidays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.candidate import Fact
from combocast.models.batch import Batch, BatchForecaster, Predictions
from combocast.models.features.calendar import fourier_terms, trend
from combocast.models.features.feature import Feature
from combocast.models.features.regressors import external_features
from combocast.models.patterns.ridge import Ridge, fit_ridge
from combocast.models.protocols import Problem


def remove_effects(batch: Batch, forecaster: BatchForecaster) -> Predictions:
    """The model sees the history as if every regressor had stayed at its mean."""
    if not batch.recipe.regressors and not batch.recipe.holidays:
        return forecaster(batch)
    effects, facts = zip(*map(effect_of, batch.problems()), strict=True)
    past, ahead = np.hsplit(np.array(effects), [batch.length])
    without = batch.recipe.model_copy(update={"regressors": (), "holidays": False})
    forecast = forecaster(replace(batch, y=batch.y - past, recipe=without))
    return forecast.revised(forecast.values + ahead, lambda row: facts[row])


def effect_of(problem: Problem) -> tuple[Floats, list[Fact]]:
    """What the recipe's regressors and holidays add to the history, then to the steps."""
    length, features = len(problem.y), external_features(problem)
    if not features:
        return np.zeros(length + problem.steps), []
    ridge = fit_ridge(problem.y, [*features, trend(problem), *fourier_terms(problem)])
    effect = ridge.effect(length + problem.steps, features)
    return effect - effect[:length].mean(), coefficients(ridge, features, problem.unit)


def coefficients(ridge: Ridge, among: Sequence[Feature], unit: float) -> list[Fact]:
    return [
        Fact("coefficient", feature.name, float(coefficient * unit))
        for feature, coefficient in zip(ridge.features, ridge.coefficients, strict=True)
        if feature in among
    ]
