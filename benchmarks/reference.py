"""The reference: statsforecast's median of AutoARIMA, AutoETS, AutoCES and optimised Theta."""

import time

import numpy as np
from loky import cpu_count
from statsforecast import models

from benchmarks.contest import Contest
from benchmarks.fitting import cached, each_series, model_forecasts


def reference_and_ets(contest: Contest) -> tuple[np.ndarray, np.ndarray]:
    """The median, and AutoETS alone. The median stands in where that fails."""
    members = cached("reference-members", forecast_members, contest)
    median, ets = np.nanmedian(members, axis=1), members[:, 1]
    return median, np.where(np.isfinite(ets), ets, median)


def reference_seconds(contest: Contest) -> float:
    """Wall time with every core busy, not counting the start of the workers."""
    return float(each_series(_timed_reference, contest).sum()) / cpu_count()


def forecast_members(history: np.ndarray, season: int, horizon: int) -> np.ndarray:
    members = (models.AutoARIMA, models.AutoETS, models.AutoCES, models.DynamicOptimizedTheta)
    return model_forecasts([one(season_length=season) for one in members], history, horizon)


def _timed_reference(history: np.ndarray, season: int, horizon: int) -> np.ndarray:
    started = time.perf_counter()
    forecast_members(history, season, horizon)
    return np.array(time.perf_counter() - started)
