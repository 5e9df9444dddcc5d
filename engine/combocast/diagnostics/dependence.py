"""How each row depends on its own past. statsmodels has these tests, but for one series a call."""

from collections.abc import Iterator

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.rows import centred, dots, records, windows
from combocast.diagnostics.findings import Stationarity
from combocast.models.patterns.seasonality import squares

# At 5%, about a constant level: from MacKinnon (1994), and Kwiatkowski and others (1992).
_ADF_CRITICAL, _KPSS_CRITICAL = -2.861592763, 0.463


def autocorrelations(y: Floats, lags: int) -> Floats:
    deviations = centred(y)
    shifted = windows(np.hstack([deviations, np.zeros((len(y), lags))]), y.shape[1])
    products = dots(shifted, deviations[:, None])
    return products / products[:, :1]


def correlograms(y: Floats, season: int) -> tuple[list[dict[int, float]], list[dict[int, float]]]:
    """The significant autocorrelations and partial autocorrelations, by lag."""
    lags = min(max(season + 1, 14), 60, y.shape[1] // 2)
    plain, order = autocorrelations(y, lags), np.arange(lags + 1)
    # Each row of the factor's inverse predicts a value from one more of those before it.
    factors = np.linalg.cholesky(plain.take(np.abs(order - order[:, None]), axis=1))
    firsts = np.linalg.solve(factors, np.eye(lags + 1, 1)[None])[..., 0]
    partial, bound = -firsts * factors[:, order, order], 1.96 / y.shape[1] ** 0.5
    return _significant(plain, bound), _significant(partial, bound)


def _significant(correlations: Floats, bound: float) -> list[dict[int, float]]:
    return [
        {lag: correlation for lag, correlation in enumerate(row, 1) if abs(correlation) > bound}
        for row in correlations[:, 1:].tolist()
    ]


def stationarity(y: Floats) -> Iterator[Stationarity | None]:
    """Stationary if, at 5%, ADF rejects a unit root and KPSS does not reject a steady level."""
    lags = min(int((y.shape[1] - 1) ** (1 / 3)), y.shape[1] // 2 - 3)
    adf, kpss = _adf(y, lags), _kpss(y, lags)
    is_stationary = (adf < _ADF_CRITICAL) & (kpss < _KPSS_CRITICAL)
    for is_known, *found in records(np.isfinite(adf + kpss), adf, kpss, is_stationary):
        yield Stationarity(*found) if is_known else None


def _adf(y: Floats, lags: int) -> Floats:
    """The t statistic of the level, in a regression of each change on it and on earlier changes."""
    levels = y[:, None, lags:-1]
    table = centred(np.hstack([levels, windows(np.diff(y), levels.shape[-1])]))
    inputs, change = table[:, :-1], table[:, -1:]
    spreads, directions = np.linalg.eigh(inputs @ inputs.swapaxes(1, 2))
    varied = spreads > 1e-13 * spreads[:, -1:]
    inverse = directions / np.where(varied, spreads, np.inf)[:, None] @ directions.swapaxes(1, 2)
    sizes = dots(change, inputs)[:, None] @ inverse
    misses = squares(change - sizes @ inputs)[:, 0] + 1e-20 * squares(y)  # so that no fit is exact
    noise = misses / (table.shape[-1] - varied.sum(axis=1) - 1)
    return np.asarray(sizes[:, 0, 0] / np.sqrt(noise * inverse[:, 0, 0]))


def _kpss(y: Floats, lags: int) -> Floats:
    sums = centred(y).cumsum(axis=1)
    long_run = 2 * autocorrelations(y, lags) @ (1 - np.arange(lags + 1) / (lags + 1)) - 1
    return np.asarray(dots(sums, sums) / (y.shape[1] * squares(y) * long_run))
