"""Periods that finer rows cover only in part, and whose sums would pass for a fall."""

from dataclasses import replace

import numpy as np

from combocast.core.arrays import Dates, Ints
from combocast.core.calendar import Calendar, periods_of
from combocast.core.errors import UserError
from combocast.core.frequency import frequency_of
from combocast.inputs.dates import period_starts, spacing_of
from combocast.inputs.history import is_inside
from combocast.inputs.rows import Rows
from combocast.inputs.wording import some, warn
from combocast.settings import Settings

_SIDES = np.array([-1, 1])
_NEGLIGIBLE = 0.01  # of a period: a year is whole without a day or two
_RARE = 0.1  # a weekday that has rows this seldom, beside the busiest, is a day off


def without_part_periods(rows: Rows, dates: Dates, days: Dates) -> Rows:
    """Blank the target where the input, or a limit of history, starts or ends within a period.

    Such a period at the end is then the first to be forecast. `days` are the `dates` with values.
    """
    settings = rows.settings
    if not len(days):
        return rows
    is_kept, starts = is_inside(days, settings), period_starts(days, settings)
    short = period_starts(_lacking_neighbours(days, settings), settings)
    broken = np.union1d(starts[~is_kept], short)
    if np.isin(starts, broken).all():
        raise UserError(
            f"The rows, from {days[0]} to {days[-1]}, make no whole {settings.date_type} of "
            "history. Check `date_type`, `hist_start_date` and `hist_end_date`."
        )
    if len(partial := np.intersect1d(broken, starts[is_kept])):
        warn(
            f"History has only part of the {settings.date_type} dated {some(partial)}, which is "
            "left out. To keep it, set `hist_start_date` to its first day, or `hist_end_date` to "
            "its last."
        )
    every = np.unique(period_starts(dates, settings))
    marks = {
        "_start": every,
        "_is_whole": ~np.isin(every, broken),
        # Unless later rows plan them, the regressors stop short too.
        "_is_planned": ~np.isin(every, np.intersect1d(short, every[-1:])) | (dates[-1] > days[-1]),
    }
    blanked = {column: f"CASE WHEN _is_planned THEN {column} END" for column in rows.regressors}
    blanked["_target"] = "CASE WHEN _is_whole THEN _target END"
    rows = rows.joining(marks, "_start").changing(blanked)
    return replace(rows, settings=_ending_before(broken, settings), is_rolled_up=True)


def _lacking_neighbours(days: Dates, settings: Settings) -> Dates:
    """The dates that would come before the first and after the last, at the usual distance.

    One that a limit of history takes in, within its own period, is a date when nothing happened.
    """
    if len(days) < 2:
        return days[:0]
    edges = days[[0, -1]]
    limits = np.array([settings.hist_start_date, settings.hist_end_date], days.dtype)
    is_empty = ~np.isnat(limits)
    if (spacing := spacing_of(days)) and (usual := frequency_of(spacing, settings.fiscal)).months:
        neighbours = Calendar.fitting(days, usual).dates(periods_of(edges, usual) + _SIDES)
    elif settings.frequency.has_clock:
        neighbours = edges + _SIDES * _usual_step(days)
    else:
        neighbours = _next_open_days(days, spare=int(_NEGLIGIBLE * settings.frequency.days))
        is_empty &= [limits[0] <= neighbours[0], neighbours[1] <= limits[1]]
    is_empty &= is_inside(neighbours, settings)
    is_empty[is_empty] = np.equal(
        period_starts(limits[is_empty], settings), period_starts(neighbours[is_empty], settings)
    )
    return np.asarray(neighbours[~is_empty])


def _next_open_days(days: Dates, spare: int) -> Dates:
    """A step either way, passing over the weekdays and the dates of the year that have no rows."""
    every = np.arange(days[0] - 366, days[-1] + 367)
    has_rows, weekdays = np.isin(every, days), every.astype(int) % 7
    by_weekday = np.bincount(weekdays, has_rows)
    is_open = has_rows | (by_weekday > _RARE * by_weekday.max())[weekdays]
    if (step := _usual_step(np.flatnonzero(has_rows[is_open]))) == 1:
        months = every.astype("datetime64[M]")
        dates = months.astype(int) % 12 * 31 + (every - months).astype(int)
        was_open = is_open & (every > days[0]) & (every < days[-1])
        is_open &= ~np.isin(dates, np.setdiff1d(dates[was_open], dates[has_rows]))
    edges = np.flatnonzero(has_rows[is_open])[[0, -1]]
    return np.asarray(every[is_open].take(edges + _SIDES * (step + spare), mode="clip"))


def _usual_step(places: Dates | Ints) -> int:
    return int(np.quantile(np.diff(places).astype(int), 0.9, method="higher"))


def _ending_before(broken: Dates, settings: Settings) -> Settings:
    """History does not run on into the part of a period in which `hist_end_date` lies."""
    if settings.hist_end_date is None:
        return settings
    (start,) = period_starts(np.array([settings.hist_end_date], broken.dtype), settings)
    if start not in broken:
        return settings
    return settings.model_copy(update={"hist_end_date": (start - 1).item()})
