"""A stacked ensemble: weights learned from its members' forecasts of the history's own end."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Recipe
from combocast.models.protocols import Prediction, Problem, parameters
from combocast.models.recipes.pipeline import apply_steps
from combocast.models.registry import LOCAL_MODELS

_MEMBERS = ("ets", "airline", "theta", "regression", "snaive", "drift")


def ensemble(problem: Problem) -> Prediction:
    plain = replace(problem, recipe=Recipe(), form=None)  # the recipe has been applied
    length = len(problem.y)
    spacing = max(min(problem.steps // 2, length // (3 * tuning.ENSEMBLE_ORIGINS)), 1)
    errors = [
        _errors(plain, length - back * spacing) for back in range(1, tuning.ENSEMBLE_ORIGINS + 1)
    ]
    weights = _weights(np.vstack(errors))
    facts = [Fact("coefficient", *pair) for pair in zip(_MEMBERS, weights.tolist(), strict=True)]
    summary = (*parameters("StackedEnsemble"), *facts)
    return Prediction(_forecasts(plain) @ weights, summary=summary)


def _forecasts(problem: Problem) -> Floats:
    """A column per member."""
    return np.column_stack([apply_steps(LOCAL_MODELS[name], problem).values for name in _MEMBERS])


def _errors(problem: Problem, origin: int) -> Floats:
    actual = problem.y[origin:][: problem.steps]
    return _forecasts(replace(problem, y=problem.y[:origin], steps=len(actual))) - actual[:, None]


def _weights(errors: Floats) -> Floats:
    """Least squares, with weights that are not negative and sum to one."""
    count = errors.shape[1]
    sizes = np.sqrt(np.square(errors).mean(axis=0))
    pull = np.sqrt(tuning.ENSEMBLE_PRIOR_POINTS) * sizes.min() * np.eye(count)
    # Errors are linear in the weights, so the constraint on their sum only sets the scale.
    table = np.vstack([np.vstack([errors, pull]) / (sizes.max() or 1), np.ones(count)])
    weights = nnls(table, np.append(np.zeros(len(table) - 1), 1))[0]
    shares: Floats = weights / weights.sum()
    return shares
