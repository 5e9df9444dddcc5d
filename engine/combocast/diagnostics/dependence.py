"""How a series depends on its own past."""

import warnings

import numpy as np
from statsmodels.tsa.stattools import adfuller, kpss, levinson_durbin

from combocast.core.arrays import Floats
from combocast.diagnostics.findings import Stationarity
from combocast.models.patterns.seasonality import autocorrelations


def correlograms(y: Floats, season: int) -> tuple[dict[int, float], dict[int, float]]:
    """The significant autocorrelations and partial autocorrelations, by lag."""
    lags = min(max(season + 1, 14), 60, len(y) // 2)
    acf = autocorrelations(y, lags)
    pacf = levinson_durbin(acf, lags, isacov=True)[2]
    bound = 1.96 / np.sqrt(len(y))
    return _beyond(acf, bound), _beyond(pacf, bound)


def _beyond(correlations: Floats, bound: float) -> dict[int, float]:
    return {lag: one for lag, one in enumerate(correlations.tolist()) if lag and abs(one) > bound}


def stationarity(y: Floats) -> Stationarity | None:
    """Stationary if, at 5%, ADF rejects a unit root and KPSS does not reject a steady level."""
    lags = min(int((len(y) - 1) ** (1 / 3)), len(y) // 2 - 3)
    with warnings.catch_warnings(action="ignore"):
        adf, adf_chance = adfuller(y, maxlag=lags, autolag=None)[:2]
        level, level_chance = kpss(y, nlags=lags)[:2]
    if not np.isfinite([adf, level]).all():
        return None
    return Stationarity(float(adf), float(level), bool(adf_chance < 0.05 < level_chance))
