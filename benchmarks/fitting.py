"""Run a peer over every series of a contest, and cache its forecasts outside the repository."""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from benchmarks.contest import Contest

Method = Callable[[np.ndarray, int, int], np.ndarray]  # of a history, its season and the horizon
Timed = Callable[[Contest], tuple[np.ndarray, float]]  # gives forecasts, and its CPU seconds


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "combocast-benchmarks")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(label: str, method: Method, contest: Contest) -> np.ndarray:
    """Only a whole contest is stored. A sample reads its share, or is forecast afresh."""
    file = cache_folder() / f"{label}-{contest.name}.npy"
    if file.exists():
        return np.load(file)[contest.keys.index]
    forecasts = each_series(method, contest)
    if not contest.is_sample:
        np.save(file, forecasts)
    return forecasts


def remembered(label: str, timed: Timed) -> Timed:
    """A peer that takes a whole contest at once, and is run on each only once."""

    def recall(contest: Contest) -> tuple[np.ndarray, float]:
        file = cache_folder() / f"{label}-{contest.name}.npz"
        if not file.exists():
            np.savez(file, *timed(contest))
        forecasts, seconds = np.load(file).values()
        return forecasts, float(seconds)

    return recall


def each_series(method: Method, contest: Contest) -> np.ndarray:
    batches = [contest.train[start : start + 8] for start in range(0, len(contest), 8)]
    forecast = partial(_forecast_batch, method, contest.season, contest.horizon)
    if len(batches) == 1:
        return forecast(batches[0])
    with ProcessPoolExecutor() as pool:
        return np.concatenate(list(pool.map(forecast, batches)))


def _forecast_batch(
    method: Method, season: int, horizon: int, histories: list[np.ndarray]
) -> np.ndarray:
    with threadpool_limits(1):
        return np.array([method(filled(one), season, horizon) for one in histories])


def filled(history: np.ndarray) -> np.ndarray:
    return pd.Series(history).interpolate().to_numpy()


def model_forecasts(pool: Sequence[Any], history: np.ndarray, horizon: int) -> np.ndarray:
    """A row per model, NaN where it fails."""
    forecasts = np.full((len(pool), horizon), np.nan)
    with warnings.catch_warnings(action="ignore"):
        for row, model in enumerate(pool):
            try:
                forecasts[row] = model.forecast(history, horizon)["mean"]
            except Exception:  # statsforecast raises bare Exceptions
                continue
    return forecasts
