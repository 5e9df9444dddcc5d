"""Error measures, written apart from the product's own. Unobserved values are left out."""

from collections.abc import Iterable

import numpy as np

from benchmarks.contest import Contest


def mase(contest: Contest, forecast: np.ndarray) -> np.ndarray:
    """By series, scaled by the in-sample seasonal naive error."""
    lag = contest.season
    scales = np.array([np.nanmean(np.abs(one[lag:] - one[:-lag])) for one in contest.train])
    return np.nanmean(np.abs(forecast - contest.test), axis=1) / scales


def rmsse(contest: Contest, forecast: np.ndarray) -> float:
    """The mean over the series whose history ever changes."""
    scales = np.array([np.nanmean(np.diff(one) ** 2) for one in contest.train])
    errors = np.nanmean((forecast - contest.test) ** 2, axis=1)
    return float(np.sqrt(errors[scales > 0] / scales[scales > 0]).mean())


def smape(actual: np.ndarray, forecast: np.ndarray) -> float:
    return float(np.nanmean(200 * np.abs(forecast - actual) / (np.abs(forecast) + np.abs(actual))))


def mape(actual: np.ndarray, forecast: np.ndarray) -> float:
    return float(np.nanmean(100 * np.abs((forecast - actual) / actual)))


def wmape(actual: np.ndarray, forecast: np.ndarray, axis: int | None = None) -> np.ndarray:
    return np.nansum(np.abs(forecast - actual), axis) / np.nansum(np.abs(actual), axis)


def pinball(actual: np.ndarray, quantile: np.ndarray, level: np.ndarray | float) -> np.ndarray:
    return np.maximum(level * (actual - quantile), (level - 1) * (actual - quantile))


def tail_loss(actual: np.ndarray, low: np.ndarray, high: np.ndarray) -> float:
    """The pinball losses at 10% and 90%, over the sum of the actuals."""
    losses = pinball(actual, low, 0.1) + pinball(actual, high, 0.9)
    return float(losses[~np.isnan(actual)].sum() / np.nansum(np.abs(actual)))


def bias(actual: np.ndarray, forecast: np.ndarray) -> float:
    """Above zero where the total ran high."""
    return float(np.nansum(forecast - actual) / np.nansum(np.abs(actual)))


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))
