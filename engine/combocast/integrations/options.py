"""The part of the settings that bears on a single series."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from combocast.core.errors import UserError
from combocast.core.task import Metric, Task
from combocast.inputs.one_series import NO_KEYS
from combocast.models.registry import allowed_models, known_models, require_named
from combocast.settings import Settings, validate_settings

SEARCH_SETTINGS = (
    "effort",
    "models_to_run",
    "models_not_to_run",
    "extra_models",
    "max_iter",
    "weighted_mape_goal",
    "back_test_scenarios",
    "back_test_spacing",
    "negative_forecast",
    "holiday_country",
    "fiscal_year_start",
    "seed",
)
# A project needs these, and a series does not. Nothing is read or written at this path.
_UNUSED = {
    "project_name": "unused",
    "path": "memory://",
    "combo_variables": NO_KEYS,
    "target_variable": "(target)",
    "date_type": "month",
    "forecast_horizon": 1,
}


def settings_for(given: Mapping[str, Any], allowed: Collection[str], **fixed: Any) -> Settings:
    if refused := [name for name in given if name not in allowed]:
        raise UserError(f"settings cannot hold {refused[0]}. Choose from: {', '.join(allowed)}.")
    # The usual goal spares a batch its easy series. Whoever asks about one wants it searched.
    return validate_settings({**_UNUSED, "weighted_mape_goal": 0, **given, **fixed})


def task_for(settings: Settings, metric: Metric | None, holdout: int | None) -> Task:
    task = replace(settings.task, metric=metric, holdout=holdout)
    if pooled := [name for name in task.models_to_run or () if name not in known_models(task)]:
        raise UserError(f"{pooled[0]} runs only in a batch job. Take it out of models_to_run.")
    if not allowed_models(task):
        raise UserError("No model is left to run. See models_to_run and models_not_to_run.")
    require_named(task)
    return task
