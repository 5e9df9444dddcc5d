"""Every model, and which of them a task may use.

To add one, write a function in `local/` or `panel/` and give it a line here.
"""

import re
from collections.abc import Collection
from dataclasses import replace

from combocast.core.errors import UserError
from combocast.core.task import Task
from combocast.models.needs import Needs
from combocast.models.panel.foundation.model import FoundationModel
from combocast.models.protocols import (
    BuiltInModel,
    LocalModel,
    PanelModel,
)

_CLEANING = frozenset({"missing", "clean_outliers", "level_shift"})
_SEASONAL = _CLEANING | {"seasonal_periods"}
STATISTICAL = _SEASONAL | {"box_cox", "difference"}
DRIVEN = STATISTICAL | {"regressors", "holidays"}
LEARNED = DRIVEN | {"lags", "rolling_windows", "multistep", "feature_selection", "tune"}
_SPARSE = frozenset({"missing"})
_PROPHET = Needs("prophet", ("prophet",))

# fmt: off
_AUTO_ARIMA = LocalModel("auto_arima", "statistical",
                         "ARIMA with searched orders; slow, for cycles and momentum",
                         400, STATISTICAL, "local.arima:auto_arima", 8, 400, "one short")
_MODELS = (
    LocalModel("naive", "baseline", "The last value", 0.1, _CLEANING, "local.baselines:naive"),
    LocalModel("snaive", "baseline", "The value one season back",
               0.1, _SEASONAL, "local.baselines:seasonal_naive"),
    LocalModel("drift", "baseline", "The last value plus the mean change",
               0.1, _CLEANING | {"box_cox"}, "local.baselines:drift"),
    LocalModel("mean", "baseline", "The mean of the last season",
               0.1, _SEASONAL, "local.baselines:mean"),
    LocalModel("seasonal_median", "baseline", "The median of recent cycles; suits noisy daily data",
               0.2, _SEASONAL, "local.baselines:seasonal_median"),
    LocalModel("ets", "statistical",
               "Exponential smoothing; picks its trend, on the adjusted series",
               7, STATISTICAL, "local.smoothing:ets", 8, 400, "none"),
    LocalModel("holt_winters", "statistical", "ETS with an evolving season of its own; slower",
               65, STATISTICAL, "local.smoothing:ets", 8, 400, "one short"),
    LocalModel("airline", "statistical", "ARIMA(0,1,1)(0,1,1); with drift where there is no season",
               1.5, STATISTICAL, "local.arima:airline", 6, 400, "one short"),
    _AUTO_ARIMA,
    LocalModel("theta", "statistical", "Dynamic optimised Theta; a robust, cautious trend",
               1.5, STATISTICAL, "local.theta:theta", 4, 400, "none"),
    LocalModel("ces", "statistical", "Complex exponential smoothing",
               2, STATISTICAL, "local.smoothing:ces", 6, 400, "one sharp"),
    LocalModel("seasonal_profile", "statistical",
               "The median shape of recent cycles, at their level; suits hourly data",
               1, STATISTICAL, "local.profile:seasonal_profile", 1, 3360),
    LocalModel("mstl", "statistical", "STL for changing or several seasons, then smoothing",
               7, STATISTICAL, "local.smoothing:mstl", 8, 1500, "repeated"),
    LocalModel("tbats", "statistical", "Trigonometric seasons, one or several; slow",
               400, STATISTICAL, "local.smoothing:tbats", 10, 800, "repeated"),
    LocalModel("croston", "intermittent", "Smooths demand sizes and the gaps between them",
               0.2, _SPARSE, "local.baselines:croston"),
    LocalModel("sba", "intermittent", "Croston, less its upward bias",
               0.2, _SPARSE, "local.baselines:sba"),
    LocalModel("tsb", "intermittent", "Smooths the chance of demand; suits fading items",
               0.2, _SPARSE, "local.baselines:tsb"),
    LocalModel("adida", "intermittent", "Smooths demand summed over its mean gap",
               0.2, _SPARSE, "local.baselines:adida"),
    LocalModel("imapa", "intermittent", "Averages smoothing over several bucket sizes",
               0.3, _SPARSE, "local.baselines:imapa"),
    LocalModel("regression", "regression",
               "Ridge around a smoothed level; first choice for regressors",
               2, DRIVEN, "local.regression:regression", 4),
    LocalModel("lightgbm", "ml",
               "Boosted trees on lags, dates and regressors; needs a long history",
               60, LEARNED, "local.learners:lightgbm", 12),
    LocalModel("elastic_net", "ml", "A sparse linear model on lags, dates and regressors",
               50, LEARNED, "local.learners:elastic_net", 12),
)
_ON_REQUEST = (
    replace(_AUTO_ARIMA, name="arima"),  # no alias, since it also stands for `_ARIMAS`
    LocalModel("stlm-arima", "statistical", "STL for one or several seasons, then ARIMA",
               100, STATISTICAL, "local.smoothing:stl_arima", 8, 1500, "repeated"),
    LocalModel("arima-boost", "ml", "Searched ARIMA, then boosted trees on its errors",
               420, DRIVEN, "local.arima:arima_boost", 12, 400, "one short"),
    LocalModel("prophet", "regression", "A trend with change points, seasons and regressors",
               150, DRIVEN, "local.prophet:prophet", 8, 1500, "repeated", needs=_PROPHET),
    LocalModel("prophet-boost", "ml", "Prophet, then boosted trees on its errors",
               170, DRIVEN, "local.prophet:prophet_boost", 12, 1500, "repeated",
               needs=_PROPHET),
    LocalModel("xgboost", "ml", "XGBoost on lags, dates and regressors",
               80, LEARNED, "local.learners:xgboost", 12, needs=Needs("xgboost", ("xgboost",))),
    LocalModel("cubist", "ml", "Boosted trees with linear leaves",
               80, LEARNED, "local.learners:cubist", 12),
    LocalModel("svm-poly", "ml", "Support vector regression, polynomial kernel",
               80, LEARNED, "local.learners:svm_poly", 12),
    LocalModel("svm-rbf", "ml", "Support vector regression, radial kernel",
               80, LEARNED, "local.learners:svm_rbf", 12),
    LocalModel("mars", "ml", "A sparse model on piecewise linear splines",
               150, LEARNED, "local.learners:mars", 12),
    LocalModel("nnetar", "ml", "The mean of five small neural networks on lags",
               250, LEARNED, "local.learners:nnetar", 12),
    LocalModel("ensemble", "statistical", "Six cheap models, stacked on their own backtests",
               90, STATISTICAL, "ensemble:ensemble", 12),
)
# fmt: on
LOCAL_MODELS: dict[str, LocalModel] = {
    **{model.name: model for model in _MODELS},
    **{model.name: replace(model, on_request=True) for model in _ON_REQUEST},
}
USUAL_MODELS = tuple(name for name, model in LOCAL_MODELS.items() if not model.on_request)

NETWORK = "combonet"
GLOBAL_MODEL = "global_lightgbm"  # the one whose recipe is searched for
_TREES = (_SEASONAL - {"level_shift"}) | {"regressors", "holidays", "lags", "rolling_windows"}
_REGRESSORS = frozenset({"regressors"})
_PANEL = (
    BuiltInModel(NETWORK, "panel.combonet.model:forecast_panel"),
    BuiltInModel(GLOBAL_MODEL, "panel.trees.model:forecast_panel", options=_TREES, is_trained=True),
    FoundationModel("chronos2", "chronos", "amazon/chronos-2", options=_REGRESSORS),
    FoundationModel("chronos-bolt-base", "chronos", "amazon/chronos-bolt-base"),
    FoundationModel("chronos-bolt-tiny", "chronos", "amazon/chronos-bolt-tiny"),
    FoundationModel("timesfm", "timesfm", "google/timesfm-2.5-200m-pytorch"),
    FoundationModel("timegpt", "timegpt", options=_REGRESSORS),
)
PANEL_MODELS: dict[str, PanelModel] = {model.name: model for model in _PANEL}
FOUNDATION_MODELS = tuple(model.name for model in _PANEL if isinstance(model, FoundationModel))

# finnts's names for models that have another here.
ALIASES = {
    "arimax": "auto_arima",
    "glmnet": "elastic_net",
    "meanf": "mean",
    "nnetar-xregs": "nnetar",
    "prophet-xregs": "prophet",
    "stlm-ets": "mstl",
}
_ARIMAS = ("auto_arima", "airline")  # their orders are among those that `arima` searches

_REGISTERED: dict[str, LocalModel] = {}  # on the driver alone: workers get `Task.own_models`


def model_names() -> list[str]:
    """Those that the settings may name."""
    return [*LOCAL_MODELS, *PANEL_MODELS, *ALIASES, *_REGISTERED]


def register(model: LocalModel) -> None:
    if not re.fullmatch(r"[A-Za-z][\w-]{0,63}", model.name, re.ASCII):
        raise UserError(
            f"{model.name!r} cannot name a model: use a letter, then up to 63 letters, digits, "
            "underscores or hyphens."
        )
    if model.name in {*model_names(), "default_blend"} - _REGISTERED.keys():
        raise UserError(f"{model.name} is a built-in name: give your model another.")
    _REGISTERED[model.name] = model


def registered(names: tuple[str, ...]) -> tuple[LocalModel, ...]:
    return tuple(_REGISTERED[name] for name in names if name in _REGISTERED)


def known_models(task: Task) -> dict[str, LocalModel]:
    """Every per-series model that could be fitted, by name."""
    own = {model.name: model for model in task.own_models if isinstance(model, LocalModel)}
    return LOCAL_MODELS | own


def allowed_models(task: Task) -> list[str]:
    """The per-series models on offer. The settings decide, never what happens to be installed."""
    wanted = (*(task.models_to_run or USUAL_MODELS), *task.extra_models)
    usable = known_models(task).keys() - _covered(task.models_not_to_run)
    return [name for name in dict.fromkeys(wanted) if name in usable and task.run_local_models]


def may_keep(model: str, task: Task) -> bool:
    """Whether the settings allow a stored choice of this per-series model."""
    return model in _covered(allowed_models(task)) - _covered(task.models_not_to_run)


def _covered(names: Collection[str]) -> set[str]:
    return {*names, *(_ARIMAS if "arima" in names else ())}


def panel_models(task: Task) -> list[PanelModel]:
    """Those that run. `run_global_models`, if it is set, overrules the lists."""
    usual = (NETWORK, GLOBAL_MODEL) if task.run_local_models else (GLOBAL_MODEL,)
    named = {*(task.models_to_run or usual), *task.foundation_models} - {*task.models_not_to_run}
    if task.run_global_models:
        named.add(GLOBAL_MODEL)
    models = [model for model in PANEL_MODELS.values() if model.name in named]
    return [model for model in models if not (model.is_trained and task.run_global_models is False)]


def require_named(task: Task) -> None:
    """Stop, with the remedy, if a model on offer lacks its extra or credentials."""
    for name in allowed_models(task):
        known_models(task)[name].needs.require(name)
    for model in panel_models(task):
        model.forecaster(task)
