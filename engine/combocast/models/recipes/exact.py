"""Histories with no noise at all, on which likelihoods are undefined."""

import numpy as np

from combocast.core.candidate import Forecast
from combocast.models.problem import Forecaster, Problem, parameters


def continue_exactly(problem: Problem, forecaster: Forecaster) -> Forecast:
    """A constant, a line, or a line plus a pattern that repeats exactly, simply goes on."""
    y = problem.y
    for lag in dict.fromkeys((1, problem.repeated_season)):
        changes = y[lag:] - y[:-lag]
        needed = 3 if changes.any() else 0
        if len(changes) >= needed and np.allclose(changes, changes[:1], 0, 1e-11 * np.abs(y).max()):
            change = float(changes.mean()) if len(changes) else 0.0
            cycles_ahead = np.arange(problem.steps) // lag + 1
            values = np.resize(y[-lag:], problem.steps) + change * cycles_ahead
            facts = parameters("ExactPattern", period=lag, change=change * problem.unit)
            return Forecast(values, summary=facts)
    return forecaster(problem)
