"""Every per-series model. To add one, write a function from `Problem` to `Forecast` and list it."""

from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Literal

from combocast.core.candidate import Forecast
from combocast.models.needs import Needs
from combocast.models.problem import Forecaster, Problem

Seasons = Literal["none", "one short", "repeated", "any"]

_CLEANING = frozenset({"missing", "clean_outliers", "level_shift"})
_SEASONAL = _CLEANING | {"seasonal_periods"}
STATISTICAL = _SEASONAL | {"box_cox", "difference", "regressors", "holidays"}
LEARNED = STATISTICAL | {"lags", "rolling_windows", "multistep", "feature_selection", "tune"}
_SPARSE = frozenset({"missing"})
_PROPHET = Needs("prophet", ("prophet",))


@dataclass(frozen=True)
class Model:
    name: str
    family: str
    about: str
    cost_ms: float  # of a first fit to a monthly series of about 100 points
    options: frozenset[str]  # the Recipe fields that it honours
    function: str | Forecaster  # as `module:name` in `families`, it is imported on first use
    fewest_points: int = 1
    most_points: int = 1500  # older history is cut, after any long season has been measured
    seasons: Seasons = "any"  # those that it models itself; the others are adjusted for
    on_request: bool = False  # offered only where the settings name it
    needs: Needs = field(default_factory=Needs)
    definition: str = ""  # of a user's model: a digest, since its name does not say what it does

    @property
    def takes_features(self) -> bool:
        """Otherwise a recipe step removes the effects of regressors and holidays for it."""
        return self.family in ("ml", "regression")

    @property
    def is_literal(self) -> bool:
        """It gets the whole history, even one that follows an exact pattern."""
        return self.family in ("baseline", "own")

    def forecast(self, problem: Problem) -> Forecast:
        function: Forecaster = (
            resolve_name(f"combocast.models.families.{self.function}")
            if isinstance(self.function, str)
            else self.function
        )
        return function(problem.last(self.most_points))


# fmt: off
_MODELS = (
    Model("naive", "baseline", "The last value", 0.1, _CLEANING, "baseline:naive"),
    Model("snaive", "baseline", "The value one season back", 0.1, _SEASONAL,
          "baseline:seasonal_naive"),
    Model("drift", "baseline", "The last value plus the mean change", 0.1, _CLEANING | {"box_cox"},
          "baseline:drift"),
    Model("mean", "baseline", "The mean of the last season", 0.1, _SEASONAL, "baseline:mean"),
    Model("seasonal_median", "baseline", "The median of recent cycles; suits noisy daily data", 0.2,
          _SEASONAL, "median:seasonal_median"),
    Model("ets", "statistical", "Exponential smoothing; picks its trend, on the adjusted series", 7,
          STATISTICAL, "ets:ets", 8, 400, "none"),
    Model("holt_winters", "statistical", "ETS with an evolving season of its own; slower", 65,
          STATISTICAL, "ets:ets", 8, 400, "one short"),
    Model("arima", "statistical", "Airline ARIMA; with drift where there is no season", 1.5,
          STATISTICAL, "airline:airline", 6, 400, "one short"),
    Model("auto_arima", "statistical", "ARIMA with searched orders; slow, for cycles and momentum",
          400, STATISTICAL, "auto_arima:auto_arima", 8, 400, "one short"),
    Model("theta", "statistical", "Dynamic optimised Theta; a robust, cautious trend", 4,
          STATISTICAL, "smoothing:theta", 4, 400, "none"),
    Model("ces", "statistical", "Complex exponential smoothing", 4,
          STATISTICAL, "smoothing:ces", 6, 400, "one short"),
    Model("mstl", "statistical", "STL for changing or several seasons, then smoothing", 7,
          STATISTICAL, "smoothing:mstl", 8, 1500, "repeated"),
    Model("tbats", "statistical", "Trigonometric seasons, one or several; slow", 400,
          STATISTICAL, "smoothing:tbats", 10, 800, "repeated"),
    Model("croston", "intermittent", "Smooths demand sizes and the gaps between them", 0.2,
          _SPARSE, "intermittent:croston"),
    Model("sba", "intermittent", "Croston, less its upward bias", 0.2, _SPARSE, "intermittent:sba"),
    Model("tsb", "intermittent", "Smooths the chance of demand; suits fading items", 0.2,
          _SPARSE, "intermittent:tsb"),
    Model("adida", "intermittent", "Smooths demand summed over its mean gap", 0.2,
          _SPARSE, "intermittent:adida"),
    Model("imapa", "intermittent", "Averages smoothing over several bucket sizes", 0.3,
          _SPARSE, "intermittent:imapa"),
    Model("regression", "regression", "Ridge around a smoothed level; first choice for regressors",
          2, STATISTICAL, "regression:regression", 4),
    Model("lightgbm", "ml", "Boosted trees on lags, dates and regressors; needs a long history", 60,
          LEARNED, "learned:lightgbm", 12),
    Model("elastic_net", "ml", "A sparse linear model on lags, dates and regressors", 50,
          LEARNED, "learned:elastic_net", 12),
)
_ON_REQUEST = (
    Model("stlm-arima", "statistical", "STL for one or several seasons, then ARIMA", 100,
          STATISTICAL, "smoothing:stl_arima", 8, 1500, "repeated"),
    Model("arima-boost", "ml", "Searched ARIMA, then boosted trees on its errors", 420,
          STATISTICAL, "auto_arima:arima_boost", 12, 400, "one short"),
    Model("prophet", "regression", "A trend with change points, seasons and regressors", 150,
          STATISTICAL, "prophet:prophet", 8, 1500, "repeated", needs=_PROPHET),
    Model("prophet-boost", "ml", "Prophet, then boosted trees on its errors", 170,
          STATISTICAL, "prophet:prophet_boost", 12, 1500, "repeated", needs=_PROPHET),
    Model("xgboost", "ml", "XGBoost on lags, dates and regressors", 80,
          LEARNED, "learned_on_request:xgboost", 12, needs=Needs("xgboost", ("xgboost",))),
    Model("cubist", "ml", "Boosted trees with linear leaves", 80,
          LEARNED, "learned_on_request:cubist", 12),
    Model("svm-poly", "ml", "Support vector regression, polynomial kernel", 80,
          LEARNED, "learned_on_request:svm_poly", 12),
    Model("svm-rbf", "ml", "Support vector regression, radial kernel", 80,
          LEARNED, "learned_on_request:svm_rbf", 12),
    Model("mars", "ml", "A sparse model on piecewise linear splines", 150,
          LEARNED, "learned_on_request:mars", 12),
    Model("nnetar", "ml", "The mean of five small neural networks on lags", 250,
          LEARNED, "learned_on_request:nnetar", 12),
    Model("ensemble", "statistical", "Six cheap models, stacked on their own backtests", 90,
          STATISTICAL, "stacking:ensemble", 12),
)
# fmt: on
CATALOGUE: dict[str, Model] = {
    **{model.name: model for model in _MODELS},
    **{model.name: replace(model, on_request=True) for model in _ON_REQUEST},
}

# finnts's names for models that have another here.
ALIASES = {
    "arimax": "auto_arima",
    "glmnet": "elastic_net",
    "meanf": "mean",
    "nnetar-xregs": "nnetar",
    "prophet-xregs": "prophet",
    "stlm-ets": "mstl",
}
