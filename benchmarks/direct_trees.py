"""The panels' other peer: one untuned LightGBM, on lags, means, the calendar and the drivers."""

import time

import numpy as np
import pandas as pd
from holidays import country_holidays
from lightgbm import LGBMRegressor

from benchmarks.contest import SEED, Contest
from combocast.core.calendar import periods_of

_ROWS = 150_000  # to learn from
_LAGS = {"hour": (24, 168), "day": (7, 364), "week": (4, 52), "month": (12,)}  # the seasons
_MEANS = {"hour": (24, 168, 672), "day": (7, 28, 91), "week": (4, 13, 52), "month": (3, 12, 24)}


def timed_quantiles(contest: Contest) -> tuple[np.ndarray, float]:
    """As Chronos-2's, with the median alone."""
    started, quantiles = time.process_time(), np.full((len(contest), 3, contest.horizon), np.nan)
    quantiles[:, 1] = _medians(contest)
    return quantiles, time.process_time() - started


def _medians(contest: Contest) -> np.ndarray:
    """Direct, with the step as a feature. Each example is scaled by its series' recent mean."""
    panel, rng = _Panel(contest), np.random.default_rng(SEED)
    series, steps = (
        rng.integers(len(contest), size=_ROWS),
        rng.integers(contest.horizon, size=_ROWS),
    )
    origins = rng.integers(panel.length - steps - 1)
    examples, scales = panel.examples(series, origins, steps + 1)
    targets = panel.values[origins + steps + 1, series] / scales
    known = np.isfinite(targets)
    model = LGBMRegressor(
        objective="l1", n_estimators=300, learning_rate=0.07, num_leaves=63, n_jobs=1, verbose=-1
    ).fit(examples[known], targets[known], sample_weight=scales[known], categorical_feature=[0])
    series, steps = np.indices(contest.test.shape).reshape(2, -1)
    examples, scales = panel.examples(series, np.full_like(series, panel.length - 1), steps + 1)
    return np.nan_to_num(model.predict(examples) * scales).clip(0).reshape(contest.test.shape)


class _Panel:
    """Arrays by period and series, which run to the end of the horizon."""

    def __init__(self, contest: Contest) -> None:
        table = contest.table.assign(period=periods_of(contest.table["Date"], contest.date_type))
        (end,) = periods_of([contest.settings["hist_end_date"]], contest.date_type)
        periods = np.arange(table["period"].min(), end + contest.horizon + 1)
        table = table.merge(contest.keys.assign(place=range(len(contest))))

        def wide(column: pd.Series) -> pd.DataFrame:
            numbers = column if column.dtype.kind in "biuf" else pd.factorize(column)[0]
            cells = table.assign(cell=1.0 * numbers).pivot(
                index="period", columns="place", values="cell"
            )
            return cells.reindex(periods)

        values, spans = wide(table["value"]), _MEANS[contest.date_type]
        self.values, self.length = values.to_numpy(), len(periods) - contest.horizon
        self._seasons = _LAGS[contest.date_type]
        self._means = [values.rolling(span, 1).mean().ffill().to_numpy() for span in spans]
        drivers = [wide(table[name]) for name in contest.settings["external_regressors"]]
        self._drivers = [
            (one.to_numpy(), one.rolling(spans[1], 1).mean().to_numpy()) for one in drivers
        ]
        self._calendar = _calendar(contest, len(periods))

    def examples(
        self, series: np.ndarray, origins: np.ndarray, steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        targets, scales = origins + steps, self._means[1][origins, series]
        scales = np.where(scales > 0, scales, np.nan)
        places = [origins - lag for lag in range(3)] + [
            targets - season * (-(-steps // season) + cycle)
            for season in self._seasons
            for cycle in range(4)
        ]
        lags = [np.where(at >= 0, self.values[at.clip(0), series], np.nan) for at in places]
        levels = [one / scales for one in (*lags, *(mean[origins, series] for mean in self._means))]
        drivers = [
            column
            for values, usual in self._drivers
            for column in (
                values[targets, series],
                values[targets, series] - usual[origins, series],
            )
        ]
        columns = [series, steps, np.log(scales), *levels, *drivers, *self._calendar[:, targets]]
        return np.column_stack(columns), scales


def _calendar(contest: Contest, periods: int) -> np.ndarray:
    step = {"hour": "h", "day": "D", "week": "7D", "month": "MS"}[contest.date_type]
    dates = pd.date_range(contest.table["Date"].min(), periods=periods, freq=step)
    parts = [dates.hour, dates.weekday, dates.day, dates.dayofyear]
    if place := contest.settings["holiday_country"]:
        country, _, subdivision = place.partition("-")
        days_off = country_holidays(country, subdiv=subdivision or None)
        parts += [[day in days_off for day in dates + pd.Timedelta(days=off)] for off in (-1, 0, 1)]
    return np.array(parts, float)
