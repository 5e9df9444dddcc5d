"""Fit a candidate to a history."""

import warnings
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from combocast.core.candidate import Candidate, Fact, Fit, Form, Recipe
from combocast.core.errors import ModelError
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.models.protocols import LocalModel
from combocast.models.registry import known_models

_MIRRORED = Fact("recipe", "sign", -1.0, "It was fitted to the history with its signs reversed.")


def canonical(candidate: Candidate, series: Series, task: Task) -> Candidate:
    """The candidate in its one spelling, so that equal fits get equal names."""
    model, recipe = _model_of(candidate, task), candidate.recipe
    _check_inputs(recipe, series, task)
    periods = tuple(dict.fromkeys(one for one in recipe.seasonal_periods if one > 1))
    if recipe.seasonal_periods and not periods:
        periods = (1,)
    tidy = recipe.model_copy(
        update={
            "seasonal_periods": () if periods == series.frequency.seasons else periods,
            "missing": recipe.missing if np.isnan(series.values).any() else "interpolate",
            "regressors": tuple(sorted(set(recipe.regressors))),
            "lags": tuple(sorted(set(recipe.lags))),
            "rolling_windows": tuple(sorted(set(recipe.rolling_windows))),
        }
    )
    _check_options(model, tidy)
    return Candidate(model.name, tidy)


def fit(
    candidate: Candidate,
    history: Series,
    task: Task,
    steps: int,
    form: Form | None = None,
    summarise: bool = False,
) -> Fit:
    """Forecast the `steps` periods after `history.end`, or raise ModelError.

    Without a `form`, the model chooses its costly structure and returns it for later fits.
    """
    from combocast.models.recipes.pipeline import apply_recipe  # scipy takes a second to import

    model = _model_of(candidate, task)
    _check_inputs(candidate.recipe, history, task)
    sign = 1 if model.is_literal else history.sign
    history = history.times(sign)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            prediction = apply_recipe(model, candidate.recipe, history, task, steps, form)
    except (ModelError, ImportError):
        raise
    except Exception as error:  # statsforecast raises bare Exceptions
        cause = error if task.send_values else type(error).__name__  # its words may quote values
        raise ModelError(f"{model.name} could not be fitted: {cause}") from error
    if not np.isfinite(prediction.values).all():
        raise ModelError(f"{model.name} gave a forecast that is not finite")
    summary = prediction.summary if sign > 0 else (_MIRRORED, *prediction.summary)
    return Fit(candidate, sign * prediction.values, prediction.form, summary if summarise else ())


def fit_all(
    candidate: Candidate, histories: Sequence[Series], task: Task, summarise: bool = False
) -> list[Fit | ModelError]:
    """For each history, the fit over the task's horizon, or why there is none."""
    fits: list[Fit | ModelError] = []
    for history in histories:
        try:
            fits.append(fit(candidate, history, task, task.horizon, summarise=summarise))
        except ModelError as error:
            fits.append(error)
    return fits


def _model_of(candidate: Candidate, task: Task) -> LocalModel:
    models = known_models(task)
    if candidate.model not in models:
        nearest = get_close_matches(candidate.model, models, 1)
        hint = f"Did you mean {nearest[0]}? " if nearest else ""
        raise ModelError(f"Unknown model {candidate.model!r}. {hint}Models: {', '.join(models)}")
    return models[candidate.model]


def _check_inputs(recipe: Recipe, series: Series, task: Task) -> None:
    if unknown := sorted(set(recipe.regressors) - set(series.regressors)):
        offered = sorted(series.regressors) or "none"
        raise ModelError(f"Unknown regressors {unknown}. This series has: {offered}")
    if recipe.holidays and not task.holiday_country:
        raise ModelError("holidays needs the holiday_country setting, which is not set: drop it")


def _check_options(model: LocalModel, recipe: Recipe) -> None:
    if ignored := sorted(set(recipe.model_dump(exclude_defaults=True)) - model.options):
        raise ModelError(
            f"{model.name} does not take {', '.join(ignored)}. "
            f"Its options: {', '.join(sorted(model.options))}"
        )
