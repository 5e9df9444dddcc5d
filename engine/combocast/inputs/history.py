"""Where history starts and ends, and whether its last period can be trusted."""

from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from combocast.core.calendar import Calendar, first_and_last, periods_of
from combocast.core.errors import UserError
from combocast.core.frequency import DateType, frequency_of
from combocast.inputs.dates import DAY_SUMS, LAST_YEAR, period_starts
from combocast.inputs.rows import Rows
from combocast.inputs.wording import quoted, warn
from combocast.settings import Settings

_STEADY_PERIODS = 12  # with no zero total, after which zeros are a surprise


def sums_by_day(rows: Rows) -> pd.DataFrame:
    days = rows.ask(f"SELECT _day AS day, {DAY_SUMS} FROM {{rows}} GROUP BY _day")
    return days.assign(period=periods_of(days.day.tolist(), rows.settings.frequency))


def within_history(rows: Rows, days: pd.DataFrame) -> tuple[Rows, date]:
    """Blank the target outside history. The rows stay, for their regressors and their combos."""
    settings = rows.settings
    days = days.sort_values("day", ignore_index=True)
    days["inside"] = is_inside(days.day, settings)
    observed = days[days.inside & (days.points > 0)]
    if observed.empty:
        raise UserError(_no_history(days, settings))
    if not settings.hist_end_date:
        _warn_of_incomplete_end(observed, rows)
    end = _end(observed.day, settings)
    periods = {"_day": days.day, "_in_period": days.period, "_inside": days.inside}
    columns = [*rows.identity, "_day", *rows.regressors]
    query = (
        f"SELECT {', '.join(columns)}, _in_period AS _period, "
        "CASE WHEN _inside THEN _target END AS _target FROM {rows} JOIN {periods} USING (_day)"
    )
    return rows.then(query, periods=periods), end


def is_inside(days: ArrayLike, settings: Settings) -> np.ndarray:
    """Longer periods go by the month, so that 2025-06-01 keeps a June that is dated the 30th."""
    unit: DateType = "month" if settings.frequency.months else "day"
    by = frequency_of("hour" if settings.frequency.has_clock else unit, settings.fiscal)
    first, _ = first_and_last(settings.hist_start_date or date.min, by)
    _, last = first_and_last(settings.hist_end_date or date.max, by)
    dated = periods_of(days, by)
    return (dated >= first) & (dated <= last)


def _end(observed: pd.Series, settings: Settings) -> date:
    """The last date within history, written as the input writes its dates."""
    last: date = np.array(observed.iloc[-1], settings.frequency.date_dtype).item()
    if settings.hist_end_date is None:
        return last
    if settings.hist_end_date.year > LAST_YEAR:
        raise UserError(f"`hist_end_date` is after {LAST_YEAR}. The last value is on {last}.")
    _, period = first_and_last(settings.hist_end_date, settings.frequency)
    near = Calendar.fitting(observed, settings.frequency).dates([period - 1, period])
    return max([last, *near[is_inside(near, settings)].tolist()])


def _no_history(days: pd.DataFrame, settings: Settings) -> str:
    name, observed = quoted(settings.target_variable), days.day[days.points > 0]
    if observed.empty:
        return f"{name} is blank in every row. Set `target_variable` to the column of amounts."
    return (
        f"{name} has values from {observed.min()} to {observed.max()}, and none within "
        "`hist_start_date` and `hist_end_date`. Change these settings."
    )


def _warn_of_incomplete_end(observed: pd.DataFrame, rows: Rows) -> None:
    settings = rows.settings
    totals = observed.groupby("period")[["points", "size"]].sum()
    filled = np.trim_zeros(totals["size"], "b")
    if 0 < len(filled) < len(totals) and filled.tail(_STEADY_PERIODS).all():
        whole = _limit(observed.day[observed.period <= filled.index[-1]], rows)
        warn(
            f"Every value after {whole} is zero, so the history looks incomplete. If these "
            f"periods are still to come, set `hist_end_date: {whole}`."
        )
    elif len(totals) > 3 and (sign := _sign_of_incomplete_end(totals, observed.day, settings)):
        whole = _limit(observed.day[observed.period < totals.index[-1]], rows)
        warn(
            f"The last {settings.date_type}, {observed.day.iloc[-1]}, looks incomplete: {sign}. "
            f"To leave it out, set `hist_end_date: {whole}`."
        )


def _limit(days: pd.Series, rows: Rows) -> date:
    """The `hist_end_date` that keeps all of the last of these periods."""
    last: date = days.iloc[-1]
    settings = rows.settings
    if not rows.is_rolled_up or settings.frequency.has_clock:
        return last
    later = np.datetime64(last, "D") + np.arange(2 * 366)
    end: date = later[period_starts(later, settings) == later[0]][-1].item()
    return end


def _sign_of_incomplete_end(
    totals: pd.DataFrame, days: pd.Series, settings: Settings
) -> str | None:
    last = totals.index[-1]
    usual = totals.iloc[-4:-1]
    season_ago = totals[totals.index == last - settings.frequency.season]
    lowest = pd.concat([usual, season_ago]).min()
    if totals.points[last] < 0.7 * lowest.points:
        return (
            f"{totals.points[last]:,} series have a value, against {usual.points.iloc[-1]:,} before"
        )
    if totals["size"][last] < 0.6 * lowest["size"]:
        return f"its total is {totals['size'][last] / usual['size'].mean():.0%} of the usual"
    if settings.frequency.has_clock:  # the time where the data is from is not known
        return None
    today, _ = Calendar.fitting(days, settings.frequency).holding(date.today())
    return "it has not ended yet" if last >= today else None
