"""The global model alone, beside LightGBM on mlforecast's own features."""

import numpy as np
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import ExponentiallyWeightedMean, RollingMean, RollingStd
from mlforecast.target_transforms import Differences, LocalStandardScaler

from benchmarks.contest import Contest
from combocast.core.calendar import Calendar
from combocast.core.candidate import Recipe
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.models.panel.trees.model import forecast_panel

_ORIGIN = 0


def windowed(contest: Contest) -> np.ndarray:
    calendar = Calendar(contest.date_type)
    combos = [
        Combo(name, (name,), Series(calendar, _ORIGIN + 1 - len(values), values))
        for name, values in zip(contest.keys["id"], contest.train, strict=True)
    ]
    forecasts = forecast_panel(combos, Task(contest.horizon), Recipe())
    return np.array([one.values if one else np.full(contest.horizon, np.nan) for one in forecasts])


def mlforecast_pipeline(contest: Contest) -> np.ndarray:
    """Recursive, on seasonal differences that are standardised per series."""
    span = max(contest.season, 3)
    summaries = [RollingMean(span, 1), RollingStd(span, 2), ExponentiallyWeightedMean(0.1)]
    model = MLForecast(
        LGBMRegressor(objective="l1", n_estimators=160, n_jobs=1, verbose=-1),
        freq=1,
        lags=range(1, 2 * span + 1),
        lag_transforms={1: summaries},
        target_transforms=[Differences([contest.season]), LocalStandardScaler()],
    )
    table = contest.table.assign(time=contest.table.groupby("id").cumcount()).drop(columns="Date")
    model.fit(table, "id", "time", "value", dropna=False)
    forecasts = model.predict(contest.horizon).groupby("id")["LGBMRegressor"].agg(list)
    return np.array(forecasts[contest.keys["id"]].tolist())
