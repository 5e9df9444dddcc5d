"""The table that a machine-learning model is trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.errors import ModelError
from combocast.models.features.feature import Feature
from combocast.models.protocols import Problem


class LagTable:
    """Columns: the target's past (lags, then rolling means), then the other features."""

    def __init__(self, problem: Problem, features: Sequence[Feature]) -> None:
        from mlforecast import MLForecast
        from mlforecast.lag_transforms import RollingMean

        self._y, self._steps = problem.y, problem.steps
        self._others = np.array([one.values for one in features]).reshape(-1, len(problem.dates)).T
        lags, windows = _lags(problem), _windows(problem)
        self.first = max(*lags, *windows)  # the first period with a complete past
        if len(problem.y) - self.first < tuning.FEWEST_LAGGED_ROWS:
            raise ModelError(
                f"a lag or window of {self.first} leaves too little of the {len(problem.y)} "
                "periods of history: use shorter ones"
            )
        past = [f"lag{lag}" for lag in lags] + [f"rolling_mean{size}" for size in windows]
        self.past_width, self.names = len(past), past + [feature.name for feature in features]
        transforms = {1: [RollingMean(size) for size in windows]}
        self._flow = MLForecast({}, freq=1, lags=lags, lag_transforms=transforms)
        # One more row gives the past of the first step.
        self._past, _ = self._flow.preprocess(
            _frame(np.append(problem.y, 0)), return_X_y=True, as_numpy=True, dropna=False
        )

    def examples(self, step: int) -> tuple[Floats, Floats]:
        """Inputs and targets, oldest first, for forecasting `step` periods ahead."""
        targets = np.arange(self.first + step - 1, len(self._y))
        return np.hstack([self._past[targets - step + 1], self._others[targets]]), self._y[targets]

    def ahead(self, step: int) -> Floats:
        """The one row of inputs for `step` periods after the history."""
        return np.append(self._past[-1], self._others[len(self._y) + step - 1])[None]

    def feed_back(self, model: Any) -> Floats:
        """Forecast with a one-step model, each forecast becoming the next step's past."""
        future = iter(self._others[len(self._y) :])
        self._flow.preprocess(_frame(self._y), dropna=False)
        self._flow.models_ = {"forecast": model}
        forecasts = self._flow.predict(
            self._steps, before_predict_callback=lambda past: np.append(past, next(future))[None]
        )
        return np.asarray(forecasts["forecast"], dtype=float)


def _frame(y: Floats) -> pd.DataFrame:
    return pd.DataFrame({"unique_id": 0, "ds": np.arange(len(y)), "y": y})


def _lags(problem: Problem) -> list[int]:
    seasonal = [round(period) for period in problem.periods]
    usual = {1, 2, 3, *seasonal, 2 * problem.season}
    return list(problem.recipe.lags) or sorted(lag for lag in usual if lag <= 0.4 * len(problem.y))


def _windows(problem: Problem) -> list[int]:
    usual = {4, 28} if problem.season == 7 else {4, min(max(problem.season, 4), 13)}
    fitting = sorted(size for size in usual if size <= 0.4 * len(problem.y))
    return list(problem.recipe.rolling_windows) or fitting
