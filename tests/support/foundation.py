"""Ask a foundation model directly, as a worker does."""

import numpy as np

from combocast.core.calendar import Calendar
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.evaluation.groundwork import CohortFitter
from combocast.models.registry import PANEL_MODELS

END = 100


def series_of(values, date_type="month", **regressors):
    values = np.array(values, dtype=float)
    return Series(Calendar(date_type), END + 1 - len(values), values, regressors)


def forecasts_of(model, *series, horizon=3, origins=(END,), folder=None):
    """For each series, its forecasts by origin."""
    task, combos = Task(horizon, foundation_weights=folder), [Combo("", (), one) for one in series]
    forecaster = PANEL_MODELS[model].forecaster(task)
    candidate = PANEL_MODELS[model].usual_candidate(
        max(series, key=lambda one: len(one.regressors))
    )
    starts = [(combo, origin) for origin in origins for combo in combos]
    fits = CohortFitter(task).fit(forecaster, candidate, starts)
    return [
        {origin: fit.forecast for (whose, origin), fit in fits.items() if whose is combo}
        for combo in combos
    ]
