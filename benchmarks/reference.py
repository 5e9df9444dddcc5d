"""The reference: statsforecast's median of AutoARIMA, AutoETS, AutoCES and optimised Theta."""

import numpy as np
from statsforecast import models

from benchmarks.contest import Contest
from benchmarks.fitting import cached, model_forecasts


def reference_and_ets(contest: Contest) -> tuple[np.ndarray, np.ndarray]:
    """The median, and AutoETS alone. The median stands in where that fails."""
    members = cached("reference-members", forecast_members, contest)
    median, ets = np.nanmedian(members, axis=1), members[:, 1]
    return median, np.where(np.isfinite(ets), ets, median)


def forecast_members(history: np.ndarray, season: int, horizon: int) -> np.ndarray:
    members = (models.AutoARIMA, models.AutoETS, models.AutoCES, models.DynamicOptimizedTheta)
    return model_forecasts([one(season_length=season) for one in members], history, horizon)
