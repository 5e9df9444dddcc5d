"""Batch forecasting with an agent per series. Only the names in `_HOMES` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from combocast.api.info import set_agent_info, set_project_info
    from combocast.api.jobs import (
        accept_proposed_events,
        iterate_forecast,
        label_forecast,
        publish_forecast,
        reconcile_forecast,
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
    "run_scenarios",
    "set_agent_info",
    "set_project_info",
    "update_forecast",
    "write_workbook",
]

# Loaded on first use, so that `combocast --help` and the workers import only what they need.
_HOMES = {
    "AgenticForecaster": "integrations.sktime.forecaster",  # not in __all__: it needs an extra
    "CombocastError": "core.errors",
    "HeldError": "core.errors",
    "Llm": "llm.settings",
    "UserError": "core.errors",
    "accept_proposed_events": "api.jobs",
    "ask_agent": "api.results",
    "compare_forecast": "api.results",
    "explain_forecast": "api.results",
    "get_agent_forecast": "api.results",
    "get_best_agent_run": "api.results",
    "get_eda_data": "api.results",
    "get_proposed_events": "api.results",
    "get_scenario_forecasts": "api.results",
    "get_summarized_models": "api.results",
    "iterate_forecast": "api.jobs",
    "label_forecast": "api.jobs",
    "publish_forecast": "api.jobs",
    "reconcile_forecast": "api.jobs",
    "register_model": "api.models",
    "run_scenarios": "api.jobs",
    "set_agent_info": "api.info",
    "set_project_info": "api.info",
    "update_forecast": "api.jobs",
    "write_workbook": "api.results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'combocast' has no attribute {name!r}")
    return getattr(import_module(f"combocast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
