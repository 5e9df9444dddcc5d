"""Batch forecasting with an agent per series. Only the names in `_HOMES` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from combocast.api.ask import ask_agent
    from combocast.api.getters import (
        get_agent_forecast,
        get_best_agent_run,
        get_eda_data,
        get_summarized_models,
    )
    from combocast.api.info import set_agent_info, set_project_info
    from combocast.api.iterate import iterate_forecast
    from combocast.api.models import register_model
    from combocast.api.reconcile import reconcile_forecast
    from combocast.api.update import update_forecast
    from combocast.core.errors import CombocastError, UserError
    from combocast.integrations.sktime.forecaster import AgenticForecaster as AgenticForecaster
    from combocast.llm.template import Llm

__all__ = [
    "CombocastError",
    "Llm",
    "UserError",
    "ask_agent",
    "get_agent_forecast",
    "get_best_agent_run",
    "get_eda_data",
    "get_summarized_models",
    "iterate_forecast",
    "reconcile_forecast",
    "register_model",
    "set_agent_info",
    "set_project_info",
    "update_forecast",
]

# Loaded on first use, so that `combocast --help` and the workers import only what they need.
_HOMES = {
    "AgenticForecaster": "integrations.sktime.forecaster",  # not in __all__: it needs an extra
    "CombocastError": "core.errors",
    "Llm": "llm.template",
    "UserError": "core.errors",
    "ask_agent": "api.ask",
    "get_agent_forecast": "api.getters",
    "get_best_agent_run": "api.getters",
    "get_eda_data": "api.getters",
    "get_summarized_models": "api.getters",
    "iterate_forecast": "api.iterate",
    "reconcile_forecast": "api.reconcile",
    "register_model": "api.models",
    "set_agent_info": "api.info",
    "set_project_info": "api.info",
    "update_forecast": "api.update",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'combocast' has no attribute {name!r}")
    return getattr(import_module(f"combocast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
