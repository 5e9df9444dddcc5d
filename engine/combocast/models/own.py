"""A user's own model as an entry of the registry."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from combocast.core.errors import ModelError, UserError
from combocast.core.frequency import FREQUENCIES
from combocast.models.packing import pack
from combocast.models.protocols import LocalModel, Prediction, Problem, parameters
from combocast.models.registry import DRIVEN, LEARNED

_COST_MS = 50  # unknown; low enough that no fold is skipped for it


def own_model(name: str, model: Any, about: str = "") -> LocalModel:
    """`model` is a scikit-learn regressor, an sktime forecaster or `f(y, horizon, season)`."""
    if is_sktime_forecaster(model):
        model = SktimeModel(model.clone())
    if not _is_regressor(model) and not _is_forecast_function(model):
        raise UserError(
            f"The model {name} must be a scikit-learn regressor, such as Ridge(), an sktime "
            "forecaster, or a function of (y, horizon, season) that returns the forecast."
        )
    (packed, digest), about = pack(name, model), about or "The user's own model"
    entry = partial(LocalModel, name, about=about, cost_ms=_COST_MS, on_request=True)
    entry = partial(entry, definition=digest)
    if _is_regressor(model):
        from combocast.models.local.autoregression import Learner  # scipy is slow to import

        learner = Learner(partial(_seeded, packed), ({},))
        return entry(family="ml", options=LEARNED - {"tune"}, function=learner, fewest_points=12)
    function = _Function(name, packed)
    return entry(family="own", options=DRIVEN, function=function, most_points=sys.maxsize)


def _is_regressor(model: Any) -> bool:
    from sklearn.base import BaseEstimator, is_regressor

    return isinstance(model, BaseEstimator) and is_regressor(model)


def _is_forecast_function(model: Any) -> bool:
    with suppress(TypeError, ValueError):
        inspect.signature(model).bind("y", "horizon", "season")
        return not inspect.isclass(model)
    return False


@dataclass(frozen=True)
class _Function:
    name: str
    packed: bytes  # unpacked for each fit, so that none remembers another's history

    def __call__(self, problem: Problem) -> Prediction:
        function: Callable[..., Any] = cloudpickle.loads(self.packed)
        dates = pd.DatetimeIndex(problem.dates[: len(problem.y)].astype("datetime64[s]"))
        y = pd.Series(problem.y * problem.unit, dates)
        values = np.asarray(function(y, problem.steps, problem.season), dtype=float).ravel()
        if len(values) != problem.steps:
            raise ModelError(
                f"{self.name} returned {len(values)} values for a horizon of {problem.steps}"
            )
        fitted_class = getattr(function, "__name__", type(function).__name__)
        return Prediction(values / problem.unit, summary=parameters(fitted_class))


def _seeded(packed: bytes, rows: int, seed: int) -> Any:
    from sklearn.base import clone

    regressor = clone(cloudpickle.loads(packed))
    unset = [name for name, value in regressor.get_params().items() if value is None]
    return regressor.set_params(**{name: seed for name in unset if name.endswith("random_state")})


def is_sktime_forecaster(model: Any) -> bool:
    kinds = (kind for kind in type(model).__mro__ if kind.__module__.startswith("sktime."))
    return any(kind.__name__ == "BaseForecaster" for kind in kinds)


@dataclass(frozen=True)
class SktimeModel:
    forecaster: Any

    @property
    def __name__(self) -> str:
        return type(self.forecaster).__name__

    def __call__(self, y: pd.Series, horizon: int, season: int) -> Any:
        """sktime does best with periods. The forecaster's own `sp` stands."""
        days = y.index.diff().days.max() if len(y) > 1 else 1
        frequency = next(known for known in FREQUENCIES.values() if days <= known.days_apart[1])
        by_period = y.to_period(frequency.pandas_period)
        return self.forecaster.fit(by_period, fh=range(1, horizon + 1)).predict()
