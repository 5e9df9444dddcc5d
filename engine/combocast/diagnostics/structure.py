"""Season, trend, anomalies, and how a series depends on its own past."""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from combocast.core import tuning
from combocast.core.arrays import Floats, median
from combocast.core.series import Series
from combocast.diagnostics.findings import Eda, LevelShift, Outlier, Stationarity, Trend
from combocast.effects.smoothing import windows
from combocast.models.patterns.anomalies import Decomposition, decompose, find_step
from combocast.models.patterns.seasonality import (
    moving_trend,
    seasonal_strength,
    squares,
    unseasonal,
)
from combocast.models.protocols import Problem

# At 5%, about a constant level: from MacKinnon (1994), and Kwiatkowski and others (1992).
_ADF_CRITICAL, _KPSS_CRITICAL = -2.861592763, 0.463


def describe(eda: Eda, problem: Problem, series: Series) -> Eda:
    parts = decompose(problem.y, 1)
    unusual = _unusual_period(parts, problem.season)
    if (season := unusual or problem.season) > 1:
        parts = decompose(problem.y, season)
    periods = [round(one) for one in problem.periods] + ([unusual] if unusual else [])
    plain, partial = correlograms(problem.y, problem.season)
    return replace(
        eda,
        trend=_trend(parts, problem),
        stationarity=stationarity(problem.y),
        seasonal_strengths={period: seasonal_strength(parts.cleaned, period) for period in periods},
        unusual_period=unusual,
        outliers=_outliers(parts, problem, series),
        level_shift=_level_shift(parts, problem, series),
        acf=plain,
        pacf=partial,
    )


def _unusual_period(parts: Decomposition, season: int) -> int | None:
    """The shortest peak of the autocorrelation that clearly beats the calendar's season."""
    y = parts.y if parts.outliers.mean() > 0.06 else parts.cleaned  # so many spikes are a pattern
    longest = min(len(y) // 3, tuning.LONGEST_UNUSUAL_PERIOD)
    if longest < 3:
        return None
    strengths = {
        period: seasonal_strength(y, period)
        for period in _peaks(y, longest)
        if season == 1 or (season % period and period % season)
    }
    best = max(strengths.values(), default=0.0)
    if best < 0.4 or best < seasonal_strength(y, season) + 0.15:
        return None
    period = min(period for period, strength in strengths.items() if strength > best - 0.1)
    return period if _beyond_chance(np.diff(y), period) or _beyond_chance(y, period) else None


def _peaks(y: Floats, longest: int) -> list[int]:
    correlations = _acf(y - moving_trend(y, longest), longest + 1)
    lags = np.arange(2, longest + 1)
    peaks = lags[(correlations[lags] > np.maximum(correlations[lags - 1], correlations[lags + 1]))]
    return [int(lag) for lag in peaks if correlations[lag] > 0.2][:6]


def _beyond_chance(y: Floats, period: int) -> bool:
    """An F test of the means by position, strict because many periods were tried."""
    within = squares(unseasonal(y, period))
    ratio = np.divide((squares(y) - within) / (period - 1), within / (len(y) - period))
    return bool(fdtrc(period - 1, len(y) - period, ratio) < 1e-4)


def _trend(parts: Decomposition, problem: Problem) -> Trend:
    adjusted = parts.cleaned - parts.season
    smooth = moving_trend(adjusted, min(max(problem.season, 5), len(adjusted) // 2))
    spread, time = squares(adjusted), np.arange(len(adjusted)) - (len(adjusted) - 1) / 2
    strength = max(1 - squares(adjusted - smooth) / spread, 0.0) if spread else 0.0
    slope = time @ adjusted / (time @ time)
    growth = slope * problem.calendar.frequency.per_year / np.abs(parts.y).mean()
    swings = np.abs(parts.cleaned - smooth)
    high = smooth > median(smooth)
    grows = parts.y.min() > 0 and high.any() and swings[high].mean() > 1.4 * swings[~high].mean()
    return Trend(strength, float(growth), bool(grows))


def _outliers(parts: Decomposition, problem: Problem, series: Series) -> tuple[Outlier, ...]:
    observed = ~np.isnan(series.values[problem.start - series.start :][: len(problem.y)])
    sizes = parts.y - parts.cleaned
    return tuple(
        Outlier(*_when(position, problem, series), float(sizes[position]))
        for position in np.flatnonzero(parts.outliers & observed).tolist()
    )


def _level_shift(parts: Decomposition, problem: Problem, series: Series) -> LevelShift | None:
    step = None if series.is_sparse else find_step(parts)
    return LevelShift(*_when(step.position, problem, series), step.size) if step else None


def _when(position: int, problem: Problem, series: Series) -> tuple[str, int]:
    period = problem.start + position
    return str(series.calendar.dates([period])[0]), series.end - period


def correlograms(y: Floats, season: int) -> tuple[dict[int, float], dict[int, float]]:
    """The significant autocorrelations and partial autocorrelations, by lag."""
    lags = min(max(season + 1, 14), 60, len(y) // 2)
    plain, order = _acf(y, lags), np.arange(lags + 1)
    # Each row of the factor's inverse predicts a value from one more of those before it.
    factor = np.linalg.cholesky(plain[np.abs(order - order[:, None])])
    partial = -np.linalg.solve(factor, order == 0) * factor.diagonal()
    bound = 1.96 / np.sqrt(len(y))
    return _significant(plain, bound), _significant(partial, bound)


def _acf(y: Floats, lags: int) -> Floats:
    centred = y - y.sum() / len(y)
    products = np.correlate(np.concatenate([centred, np.zeros(lags)]), centred)
    return np.asarray(products / products[0])


def _significant(correlations: Floats, bound: float) -> dict[int, float]:
    return {lag: one for lag, one in enumerate(correlations.tolist()) if lag and abs(one) > bound}


def stationarity(y: Floats) -> Stationarity | None:
    """Stationary if, at 5%, ADF rejects a unit root and KPSS does not reject a steady level."""
    lags = min(int((len(y) - 1) ** (1 / 3)), len(y) // 2 - 3)
    adf, level = _adf(y, lags), _kpss(y, lags)
    if not np.isfinite([adf, level]).all():
        return None
    return Stationarity(adf, level, adf < _ADF_CRITICAL and level < _KPSS_CRITICAL)


def _adf(y: Floats, lags: int) -> float:
    """The t statistic of the level, in a regression of each change on it and on earlier changes."""
    table = np.column_stack([y[lags:-1], windows(y[1:] - y[:-1], lags + 1)])
    table -= table.sum(axis=0) / len(table)
    inputs, change = table[:, :-1], table[:, -1]
    spreads, directions = np.linalg.eigh(inputs.T @ inputs)
    varied = spreads > 1e-13 * spreads[-1]
    inverse = directions[:, varied] / spreads[varied] @ directions[:, varied].T
    sizes = inverse @ (change @ inputs)
    misses = squares(change - inputs @ sizes) + 1e-20 * squares(y)  # so that no fit is exact
    noise = misses / (len(table) - np.count_nonzero(varied) - 1)
    return float(sizes[0] / np.sqrt(noise * inverse[0, 0]))


def _kpss(y: Floats, lags: int) -> float:
    sums = (y - y.sum() / len(y)).cumsum()
    long_run = 2 * _acf(y, lags) @ (1 - np.arange(lags + 1) / (lags + 1)) - 1
    return float(sums @ sums / (len(y) * squares(y) * long_run))
