"""Error measures. Only observed values are scored: NaN in `actual` is left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.outcome import Backtest
from combocast.core.series import Series
from combocast.core.task import Metric


def share(error: float, volume: float) -> float | None:
    """None where nothing happened, since no percentage describes that."""
    return error / volume if volume else None


@dataclass(frozen=True)
class Score:
    """Sums, so that scores can be pooled."""

    points: int = 0
    volume: float = 0.0
    absolute: float = 0.0
    squared: float = 0.0
    signed: float = 0.0

    @classmethod
    def of(cls, actual: Floats, forecast: Floats) -> Self:
        seen = ~np.isnan(actual)
        errors = forecast[seen] - actual[seen]
        return cls(
            len(errors),
            float(np.abs(actual[seen]).sum()),
            float(np.abs(errors).sum()),
            float(errors @ errors),
            float(errors.sum()),
        )

    @property
    def wmape(self) -> float | None:
        return share(self.absolute, self.volume)

    @property
    def bias(self) -> float | None:
        """Above zero where the forecast ran high."""
        return share(self.signed, self.volume)

    def loss(self, sparse: bool) -> float:
        """What candidates are ranked by. Absolute error would reward zero on a sparse series."""
        points = max(self.points, 1)
        return float(np.sqrt(self.squared / points)) if sparse else self.absolute / points


def measure(metric: Metric, actual: Floats, forecast: Floats) -> float | None:
    """MAPE leaves out the zeros, of which no error is a percentage."""
    if metric == "mape":
        counted = np.nan_to_num(actual) != 0
        shares = np.abs(forecast[counted] / actual[counted] - 1)
        return share(float(shares.sum()), len(shares))
    score = Score.of(actual, forecast)
    if metric == "wmape" or not score.points:
        return score.wmape
    return score.loss(sparse=metric == "rmse")


def actuals_at(series: Series, origins: Sequence[int], horizon: int) -> Floats:
    """A row per origin and a column per step."""
    return np.array([series.after(origin, horizon) for origin in origins]).reshape(-1, horizon)


def forecasts_at(backtest: Backtest, origins: Sequence[int], horizon: int) -> Floats:
    return np.array([backtest[origin] for origin in origins]).reshape(-1, horizon)


def stake_of(series: Series) -> float:
    """Size times error, with no fit: the better naive forecast's mean miss over the last year."""
    values, frequency = series.values, series.frequency
    misses = (
        np.abs(values[lag:] - values[:-lag])[-max(frequency.year_lag, 4) :]
        for lag in {1, frequency.season}
    )
    means = [np.nanmean(miss) for miss in misses if not np.isnan(miss).all()]
    # Single precision, so that the order in which a total was summed does not show.
    return float(np.float32(min(means, default=np.abs(series.observed).sum())))
