"""The quantiles that combocast's are compared with."""

import warnings

import numpy as np
from scipy.special import ndtri
from statsforecast import models

from benchmarks.contest import Contest
from benchmarks.fitting import cache_folder, each_series, filled, model_forecasts

LEVELS = (0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975)
_COVERAGES = (20, 40, 60, 80, 95)


def reference_sample(contest: Contest) -> Contest:
    """AutoARIMA takes seconds on a monthly series, so the reference gets a seeded sample."""
    is_long = contest.name.startswith("tourism")
    sizes = {"year": 250, "quarter": 120, "month": 20 if is_long else 150}
    return contest.sample(sizes[contest.date_type])


def reference_quantiles(contest: Contest) -> np.ndarray:
    """By series, level and step: the median of the four members' quantiles, and never negative."""
    file = cache_folder() / f"reference-quantiles-{contest.name}-{len(contest)}.npy"
    if not file.exists():
        np.save(file, each_series(_member_quantiles, contest))
    return np.maximum(np.nanmedian(np.load(file), axis=1), 0)


def _member_quantiles(history: np.ndarray, season: int, horizon: int) -> np.ndarray:
    members = (models.AutoARIMA, models.AutoETS, models.AutoCES, models.DynamicOptimizedTheta)
    names = [
        *(f"lo-{one}" for one in _COVERAGES[::-1]),
        "mean",
        *(f"hi-{one}" for one in _COVERAGES),
    ]
    quantiles = np.full((len(members), len(LEVELS), horizon), np.nan)
    with warnings.catch_warnings(action="ignore"):
        for row, member in enumerate(members):
            try:
                made = member(season_length=season).forecast(history, horizon, level=[*_COVERAGES])
            except Exception:  # statsforecast raises bare Exceptions
                continue
            quantiles[row] = [made[name] for name in names]
    return quantiles


def croston_stock(contest: Contest, lead_time: int, service_level: float) -> np.ndarray:
    """Croston's rate, plus a normal safety stock from the deviation of the history about it."""
    stocks = []
    for history in map(filled, contest.train):
        rate = model_forecasts([models.CrostonClassic()], history, 1)[0, 0]
        deviation = np.sqrt(np.mean((history - rate) ** 2))
        stocks.append(lead_time * rate + ndtri(service_level) * deviation * np.sqrt(lead_time))
    return np.array(stocks)


def empirical_stock(contest: Contest, lead_time: int, service_level: float) -> np.ndarray:
    """That quantile of the history's own sums over a lead time."""
    sums = (np.convolve(filled(one), np.ones(lead_time), "valid") for one in contest.train)
    return np.array([np.quantile(one, service_level) for one in sums])
