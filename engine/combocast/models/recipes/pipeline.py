"""The order in which a recipe's steps run."""

from collections.abc import Callable, Sequence
from functools import partial

from combocast.core.errors import ModelError
from combocast.models.batch import Batch, Batched, BatchForecaster, Predictions
from combocast.models.protocols import LocalModel
from combocast.models.recipes.steps import (
    adjust_seasons,
    box_cox,
    clean_outliers,
    continue_exactly,
    difference,
    shift_level,
)

# A step wraps a forecaster: it changes the batch going in and the predictions coming out.
Step = Callable[[Batch, BatchForecaster], Predictions]


def apply_recipe(model: LocalModel, batch: Batch) -> Predictions:
    return _run(_steps_for(model), partial(_forecast, model), batch)


def _steps_for(model: LocalModel) -> list[Step]:
    extrapolates = not model.is_literal
    wanted: dict[Step, bool] = {
        continue_exactly: extrapolates,
        box_cox: True,
        clean_outliers: True,
        shift_level: True,
        partial(adjust_seasons, model.seasons): True,
        difference: True,
    }
    steps = [step for step, applies in wanted.items() if applies]
    return [*steps, continue_exactly] if extrapolates else steps  # cleaning may leave no noise


def _forecast(model: LocalModel, batch: Batch) -> Predictions:
    if batch.length < model.fewest_points:
        raise ModelError(
            f"{model.name} needs {model.fewest_points} periods of history and has "
            f"{batch.length}: try naive or mean"
        )
    forecaster, recent = model.forecaster, batch.last(model.most_points)
    if isinstance(forecaster, Batched):
        return forecaster(recent)
    return Predictions.of([forecaster(problem) for problem in recent.problems()])


def _run(steps: Sequence[Step], forecaster: BatchForecaster, batch: Batch) -> Predictions:
    if not steps:
        return forecaster(batch)
    return steps[0](batch, lambda prepared: _run(steps[1:], forecaster, prepared))
