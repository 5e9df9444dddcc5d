"""Fit a candidate to a history, or to many at once."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from combocast.core.arrays import Ints
from combocast.core.candidate import GUIDANCE, Candidate, Fact, Fit, Form, Recipe
from combocast.core.errors import ModelError
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.models.batch import Batch, Batched
from combocast.models.protocols import LocalModel
from combocast.models.recipes.history import batches
from combocast.models.recipes.pipeline import apply_recipe
from combocast.models.registry import known_models

_MIRRORED = Fact("recipe", "sign", -1.0, "It was fitted to the history with its signs reversed.")


def canonical(candidate: Candidate, series: Series, task: Task) -> Candidate:
    """The candidate in its one spelling, so that equal fits get equal names."""
    model, recipe = _model_of(candidate, task), candidate.recipe
    _check_inputs(recipe, [series], task)
    periods = tuple(dict.fromkeys(period for period in recipe.seasonal_periods if period > 1))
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
    if not (model.takes_features or model.is_literal):  # their effects are taken out unasked
        tidy = tidy.model_copy(update={"regressors": (), "holidays": False})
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
    (fitted,) = fit_all(candidate, [history], task, summarise, steps=steps, form=form)
    if isinstance(fitted, ModelError):
        raise fitted
    return fitted


def fit_all(
    candidate: Candidate,
    histories: Sequence[Series],
    task: Task,
    summarise: bool = False,
    *,
    steps: int | None = None,
    form: Form | None = None,
) -> list[Fit | ModelError]:
    """For each history, its fit or why it has none. They share a frequency, and nothing else."""
    try:
        model = _model_of(candidate, task)
    except ModelError as error:
        return [error] * len(histories)
    signs = [1 if model.is_literal else history.sign for history in histories]
    upright = [history.times(sign) for history, sign in zip(histories, signs, strict=True)]
    fitter = _Fitter(candidate, model, steps or task.horizon, np.array(signs), summarise)
    fits: dict[int, Fit | ModelError] = {}
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for batch in batches(upright, task, fitter.steps, candidate.recipe, form, model.is_literal):
            fits.update(zip(batch.positions, fitter(batch), strict=True))
    unobserved = ModelError("the history has no observed value")
    return [fits.get(position, unobserved) for position in range(len(histories))]


@dataclass(frozen=True, eq=False)
class _Fitter:
    candidate: Candidate
    model: LocalModel
    steps: int
    signs: Ints  # by position: -1 for a history that was mirrored
    summarise: bool

    def __call__(self, batch: Batch) -> list[Fit | ModelError]:
        """Together if the model can, and otherwise one by one, so that each error has its owner."""
        if len(batch) == 1 or isinstance(self.model.forecaster, Batched):
            try:
                return list(self._together(batch))
            except ModelError as error:
                if len(batch) == 1:
                    return [error]
        return [self(batch.take([row]))[0] for row in range(len(batch))]

    def _together(self, batch: Batch) -> Iterator[Fit]:
        _check_inputs(batch.recipe, batch.histories, batch.task)
        try:
            predictions = apply_recipe(self.model, batch)
        except (ModelError, ImportError):
            raise
        except Exception as error:  # statsforecast raises bare Exceptions
            # Its words may quote values.
            cause = error if batch.task.send_values else type(error).__name__
            raise ModelError(f"{self.model.name} could not be fitted: {cause}") from error
        signs = self.signs[batch.positions]
        forecasts = predictions.values[:, -self.steps :] * (signs * batch.units)[:, None]
        if not np.isfinite(forecasts).all():
            raise ModelError(f"{self.model.name} gave a forecast that is not finite")
        for row, forecast in enumerate(forecasts):
            summary = predictions.summary(row) if self.summarise else ()
            if self.summarise and signs[row] < 0:
                summary = (_MIRRORED, *summary)
            yield Fit(self.candidate, forecast, predictions.form(row), summary)


def _model_of(candidate: Candidate, task: Task) -> LocalModel:
    models = known_models(task)
    if candidate.model not in models:
        nearest = get_close_matches(candidate.model, models, 1)
        hint = f"Did you mean {nearest[0]}? " if nearest else ""
        raise ModelError(f"Unknown model {candidate.model!r}. {hint}Models: {', '.join(models)}")
    return models[candidate.model]


def _check_inputs(recipe: Recipe, histories: Sequence[Series], task: Task) -> None:
    for series in histories if recipe.regressors else ():
        if unknown := sorted(set(recipe.regressors) - set(series.regressors)):
            offered = sorted(series.regressors) or "none"
            raise ModelError(f"Unknown regressors {unknown}. This series has: {offered}")
    if recipe.holidays and not task.holiday_country:
        raise ModelError("holidays needs the holiday_country setting, which is not set: drop it")


def _check_options(model: LocalModel, recipe: Recipe) -> None:
    if ignored := sorted(set(recipe.model_dump(exclude_defaults=True)) - model.options - GUIDANCE):
        raise ModelError(
            f"{model.name} does not take {', '.join(ignored)}. "
            f"Its options: {', '.join(sorted(model.options))}"
        )
