"""Boosted trees on what another model left unexplained."""

from dataclasses import replace

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Forecast
from combocast.models.families.learned import lightgbm
from combocast.models.features.calendar import date_parts, trend
from combocast.models.features.regressors import external_features
from combocast.models.problem import Problem, parameters


def boosted(problem: Problem, base: Forecast, residuals: Floats) -> Forecast:
    features = [*external_features(problem), *date_parts(problem)] or [trend(problem)]
    inputs, length = np.column_stack([one.values for one in features]), len(residuals)
    trees = lightgbm.build(length, problem.task.seed, num_leaves=4, reg_lambda=5.0)
    trees.fit(inputs[:length], residuals)
    shares = trees.feature_importances_ / (trees.feature_importances_.sum() or 1)
    importances = [
        Fact("importance", feature.name, float(share))
        for feature, share in zip(features, shares, strict=True)
        if share
    ]
    fitted_class, *facts = base.summary
    named = parameters(f"{fitted_class.text} + {type(trees).__name__}")
    values = base.values + trees.predict(inputs[length:])
    return replace(base, values=values, summary=(*named, *facts, *importances))
