"""Batch forecasting with an agent per series. Only the names here are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from combocast.api.forecasting import forecast
    from combocast.api.info import set_agent_info, set_project_info
    from combocast.api.jobs import (
        accept_proposed_events,
        iterate_forecast,
        label_forecast,
        publish_forecast,
        reconcile_forecast,
        replay_forecast,
        run_scenarios,
        update_forecast,
    )
    from combocast.api.models import register_model
    from combocast.api.results import (
        ask_agent,
        compare_forecast,
        explain_forecast,
        get_agent_forecast,
        get_best_agent_run,
        get_eda_data,
        get_proposed_events,
        get_scenario_forecasts,
        get_summarized_models,
        write_workbook,
    )
    from combocast.core.errors import CombocastError, HeldError, UserError
    from combocast.integrations.sktime.forecaster import AgenticForecaster as AgenticForecaster
    from combocast.llm.settings import Llm

__all__ = [
    "CombocastError",
    "HeldError",
    "Llm",
    "UserError",
    "accept_proposed_events",
    "ask_agent",
    "compare_forecast",
    "explain_forecast",
    "forecast",
    "get_agent_forecast",
    "get_best_agent_run",
    "get_eda_data",
    "get_proposed_events",
    "get_scenario_forecasts",
    "get_summarized_models",
    "iterate_forecast",
    "label_forecast",
    "publish_forecast",
    "reconcile_forecast",
    "register_model",
    "replay_forecast",
    "run_scenarios",
    "set_agent_info",
    "set_project_info",
    "update_forecast",
    "write_workbook",
]

# Loaded on first use, the lightest first, so that `--help` and the workers import little.
_HOMES = (
    "core.errors",
    "llm.settings",
    "api.models",
    "api.info",
    "api.jobs",
    "api.forecasting",
    "api.results",
)


def __getattr__(name: str) -> Any:
    if name == "AgenticForecaster":  # not in __all__: it needs an extra
        return import_module("combocast.integrations.sktime.forecaster").AgenticForecaster
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"combocast.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'combocast' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
