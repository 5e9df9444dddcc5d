"""A recipe's steps. Each changes the batch going in, and undoes that on the way out."""

from dataclasses import replace

import numpy as np
from scipy.special import boxcox, inv_boxcox

from combocast.core import tuning
from combocast.core.arrays import Floats, median
from combocast.core.rows import last_cycles
from combocast.models.batch import Batch, BatchForecaster, Predictions
from combocast.models.patterns.anomalies import decompose, find_steps
from combocast.models.patterns.exact import continued, may_be_exact
from combocast.models.patterns.shrunk_season import shrunk_season
from combocast.models.protocols import Seasons, parameters

_POWERS = np.linspace(0, 1, 11)


def continue_exactly(batch: Batch, forecaster: BatchForecaster) -> Predictions:
    """With no noise at all, likelihoods are undefined."""
    by_row = {
        row: exact
        for row in may_be_exact(batch.y, batch.season)
        if (exact := continued(batch.y[row], batch.season, batch.steps, batch.units[row]))
    }
    if not by_row:
        return forecaster(batch)
    if noisy := [row for row in range(len(batch)) if row not in by_row]:
        by_row.update(zip(noisy, forecaster(batch.take(noisy)).each(), strict=True))
    return Predictions.of([by_row[row] for row in range(len(batch))])


def box_cox(batch: Batch, forecaster: BatchForecaster) -> Predictions:
    """A history that reaches zero or below is lifted first."""
    if batch.recipe.box_cox == "none":
        return forecaster(batch)
    least = batch.y.min(axis=1, keepdims=True)
    lifts = np.where(least > 0, 0, 0.5 - least)
    lifted, is_log = batch.y + lifts, batch.recipe.box_cox == "log"
    powers = np.zeros(lifts.shape) if is_log else _guerrero(lifted, batch.repeated_season)
    forecast = forecaster(replace(batch, y=boxcox(lifted, powers), units=np.ones(len(batch))))
    values = inv_boxcox(np.maximum(forecast.values, -1 / powers), powers) - lifts
    return forecast.revised(values, lambda row: parameters(box_cox_lambda=powers[row, 0]))


def _guerrero(y: Floats, season: int) -> Floats:
    """The power that makes the spread most alike from cycle to cycle, as a column.

    Stored choices were made with these tenths, and coreforecast's search gives other powers.
    """
    cycles = last_cycles(y, max(season, 4))
    if cycles.shape[1] < 2:
        return np.ones((len(y), 1))
    spreads = cycles.std(axis=-1)
    ratios = spreads / cycles.mean(axis=-1) ** (1 - _POWERS[:, None, None])
    powers = _POWERS[np.argmin(ratios.std(axis=-1) / ratios.mean(axis=-1), axis=0)]
    return np.where(spreads.any(axis=1), powers, 1)[:, None]


def difference(batch: Batch, forecaster: BatchForecaster) -> Predictions:
    if not batch.recipe.difference or batch.length < 3:
        return forecaster(batch)
    # As a feature of the changes, a price would move the slope. Its effect is out already.
    recipe = batch.recipe.model_copy(update={"regressors": (), "holidays": False})
    forecast = forecaster(replace(batch.last(batch.length - 1), y=np.diff(batch.y), recipe=recipe))
    return replace(forecast, values=batch.y[:, -1:] + forecast.values.cumsum(axis=1))


def clean_outliers(batch: Batch, forecaster: BatchForecaster) -> Predictions:
    if not batch.recipe.clean_outliers:
        return forecaster(batch)
    parts = decompose(batch.y, batch.season)
    forecast, counts = forecaster(replace(batch, y=parts.cleaned)), parts.outliers.sum(1)
    return forecast.revised(forecast.values, lambda row: parameters(outliers_replaced=counts[row]))


def shift_level(batch: Batch, forecaster: BatchForecaster) -> Predictions:
    if not batch.recipe.level_shift:
        return forecaster(batch)
    places, sizes = find_steps(decompose(batch.y, batch.season))
    shifts = sizes[:, None] * (np.arange(batch.length) < places[:, None])
    forecast = forecaster(replace(batch, y=batch.y + shifts))
    return forecast.revised(
        forecast.values,
        lambda row: parameters(level_shift=sizes[row] * batch.units[row]) if sizes[row] else (),
    )


def adjust_seasons(taken: Seasons, batch: Batch, forecaster: BatchForecaster) -> Predictions:
    """For the periods that a model does not take itself."""
    kept = _kept(taken, batch)
    if not (others := [period for period in batch.periods if period not in kept]):
        return forecaster(batch)
    period = min(others)
    y = batch.y
    for shorter in (one for one in kept if one < period):  # or its swings would leak into this one
        y = shrunk_season(y, shorter, batch.steps).remove(y)
    season = shrunk_season(y, period, batch.steps)
    rest = tuple(one for one in batch.periods if one != period)
    adjusted = replace(batch, y=season.remove(batch.y), periods=rest)
    forecast = adjust_seasons(taken, adjusted, forecaster)
    return forecast.revised(
        season.restore(forecast.values),
        lambda row: parameters(adjusted_period=period) if season.effects[row].any() else (),
    )


def _kept(taken: Seasons, batch: Batch) -> list[float]:
    repeated = [period for period in batch.periods if batch.length > 2 * period]
    short = [period for period in repeated if period <= tuning.LONGEST_SHORT_PERIOD][:1]
    if taken == "one sharp":
        (y,) = batch.y  # rows would differ in this, so such a model cannot be `Batched`
        return [period for period in short if _has_sharp_peak(y, round(period))]
    return {"none": [], "one short": short, "repeated": repeated, "any": [*batch.periods]}[taken]


def _has_sharp_peak(y: Floats, period: int) -> bool:
    """Such as a tax's due month, which adjustment would trim by a few percent."""
    usual = np.abs(last_cycles(y, period)).mean(axis=0)
    return bool(usual.max() > tuning.SHARP_PEAK * median(usual))
