"""The order in which a recipe's steps run."""

from dataclasses import replace
from functools import partial

from combocast.core.candidate import Forecast, Form, Recipe
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.models.catalogue import Model
from combocast.models.problem import ModelError, Problem
from combocast.models.recipes.cleaning import clean_freak, clean_outliers, shift_level
from combocast.models.recipes.effects import remove_effects
from combocast.models.recipes.exact import continue_exactly
from combocast.models.recipes.history import pose, since_launch
from combocast.models.recipes.seasons import adjust_seasons
from combocast.models.recipes.step import Step, run
from combocast.models.recipes.transforms import box_cox, difference


def cook(
    model: Model, recipe: Recipe, history: Series, task: Task, steps: int, form: Form | None
) -> Forecast:
    problem = replace(pose(history, task, steps, recipe), form=form)
    if not model.is_literal:
        problem = since_launch(problem)
    forecast = solve(model, problem)
    return replace(forecast, values=forecast.values[-steps:] * problem.unit)


def solve(model: Model, problem: Problem) -> Forecast:
    return run(_steps_for(model, problem.recipe), partial(_forecast, model), problem)


def _steps_for(model: Model, recipe: Recipe) -> list[Step]:
    extrapolates = not model.is_literal
    wanted: dict[Step, bool] = {
        continue_exactly: extrapolates,
        box_cox: True,
        # Left to a model of changes, a price would move the slope and not the level.
        remove_effects: not model.takes_features or recipe.difference,
        clean_freak: extrapolates,
        clean_outliers: True,
        shift_level: True,
        partial(adjust_seasons, model.seasons): True,
        difference: True,
    }
    steps = [step for step, applies in wanted.items() if applies]
    return [*steps, continue_exactly] if extrapolates else steps  # cleaning may leave no noise


def _forecast(model: Model, problem: Problem) -> Forecast:
    if len(problem.y) < model.fewest_points:
        raise ModelError(
            f"{model.name} needs {model.fewest_points} periods of history and has "
            f"{len(problem.y)}: try naive or mean"
        )
    return model.forecast(problem)
