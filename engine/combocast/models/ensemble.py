"""A stacked ensemble: weights learned from its members' forecasts of the history's own end."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Recipe
from combocast.core.rows import dots
from combocast.models.batch import Batch, Batched, Predictions
from combocast.models.protocols import parameters
from combocast.models.recipes.pipeline import apply_recipe
from combocast.models.registry import LOCAL_MODELS

_MEMBERS = ("ets", "airline", "theta", "regression", "snaive", "drift")


@Batched
def ensemble(batch: Batch) -> Predictions:
    plain = replace(batch, recipe=Recipe(), form=None)  # the recipe has been applied
    spacing = max(min(batch.steps // 2, batch.length // (3 * tuning.ENSEMBLE_ORIGINS)), 1)
    origins = [batch.length - back * spacing for back in range(1, tuning.ENSEMBLE_ORIGINS + 1)]
    errors = np.hstack([_errors(plain, origin) for origin in origins])
    weights = np.array([_weights(table) for table in errors])

    def summary(row: int) -> tuple[Fact, ...]:
        shares = zip(_MEMBERS, weights[row].tolist(), strict=True)
        return *parameters("StackedEnsemble"), *(Fact("coefficient", *pair) for pair in shares)

    return Predictions(dots(_forecasts(plain), weights[:, None]), summary)


def _forecasts(batch: Batch) -> Floats:
    """By row, step and member."""
    return np.dstack([apply_recipe(LOCAL_MODELS[name], batch).values for name in _MEMBERS])


def _errors(batch: Batch, origin: int) -> Floats:
    actual = batch.y[:, origin : origin + batch.steps, None]
    return _forecasts(replace(batch, y=batch.y[:, :origin], steps=actual.shape[1])) - actual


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
