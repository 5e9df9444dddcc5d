"""Terms that follow from the date: holidays, the month's rhythm and the count of each weekday.

Each is a number for every day. A period gets the sum over its days, so a feast that moves takes
its effect along from one week or month to the next.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from combocast.core.arrays import Flags, Ints
from combocast.core.calendar import Calendar, fiscal_months, periods_of
from combocast.core.frequency import Frequency
from combocast.effects.days import Almanac, almanac_for, day_bounds
from combocast.effects.holidays import holiday_rows, hour_rows, year_end_rows
from combocast.effects.terms import Design, Family, Row, Term

MONTH, TRADING_DAYS = "time of month", "trading days"

_TURN = Family("turn of the month", 0.1)
_WAVE = Family("wave in the month", 0.03)
_DATE = Family("date in the month", 0.3, is_long_shot=True)
_WEEKDAYS = Family("weekdays", 0.03)
_BEAT = Family("beat", 0.3, is_long_shot=True, rivals=14)
_WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@lru_cache(maxsize=8)
def calendar_design(
    calendar: Calendar, start: int, length: int, country: str | None, fiscal_year_start: int
) -> Design:
    frequency, periods = calendar.frequency, start + np.arange(length)
    if frequency.per_year <= 1:
        return Design.of((), length)
    almanac = almanac_for(country, *day_bounds(calendar, periods[[0, -1]]))
    if frequency.days >= 1:
        first, design = _by_period(almanac, calendar, frequency, fiscal_year_start)
        return Design(design.terms, design.values[:, start - first : start - first + length])
    first, design = _by_period(almanac, Calendar("day"), frequency, fiscal_year_start)
    days, hours = np.divmod(periods - first * frequency.per_day, frequency.per_day)
    by_hour = Design.of(hour_rows((almanac.public & ~almanac.weekend)[days], hours), length)
    return Design(design.terms, design.values.take(days, 1)) + by_hour


@lru_cache(maxsize=16)
def _by_period(
    almanac: Almanac, calendar: Calendar, frequency: Frequency, fiscal_year_start: int
) -> tuple[int, Design]:
    """The first of the calendar's periods in the almanac, and the terms for all of them."""
    rows = list(holiday_rows(almanac, frequency)) if almanac.named else []
    rows += year_end_rows(almanac, frequency)
    if frequency.name in ("day", "month") and not frequency.fiscal:
        rows += _beats(almanac)
    # Quarters differ too little in their days to show it, and fiscal periods have their lengths.
    if frequency.months == 1 and not frequency.fiscal:
        rows += _trading_days(almanac)
    elif not frequency.months:
        rows += _month_rhythm(almanac, frequency, fiscal_year_start)
    design = Design.of(rows, len(almanac.days))
    totals = np.pad(design.values.cumsum(axis=1), ((0, 0), (1, 0)))
    first, last = periods_of(almanac.days[[0, -1]], calendar.frequency).tolist()
    before, after = (
        totals.take((days - almanac.days[0]).astype(int), 1, mode="clip")
        for days in day_bounds(calendar, np.arange(first, last + 1))
    )
    return first, Design(design.terms, np.round(after - before, 9))


def _month_rhythm(almanac: Almanac, frequency: Frequency, fiscal_year_start: int) -> Iterator[Row]:
    month = fiscal_months(almanac.days, fiscal_year_start)
    every_day = np.ones(len(month), dtype=bool)
    for kind, counted in (("day", every_day), ("working day", almanac.working)):
        yield from _turns(kind, month, counted, is_daily=frequency.days == 1)
    date, from_end = _places(month, every_day)
    for harmonic in range(1, frequency.month_harmonics + 1):
        angle = 2 * np.pi * harmonic * date / (date + from_end - 1)
        for wave in (np.cos, np.sin):
            yield _of_month(f"{wave.__name__} {harmonic}", _WAVE), wave(angle) / frequency.days
    for day in range(1, 29):
        yield _of_month(f"day {day}", _DATE), (date == day) & (day > 5)
        yield from _rolled(f"day {day}", date == day, almanac) if frequency.days >= 1 else ()


def _of_month(detail: str, family: Family) -> Term:
    return Term("calendar", MONTH, detail, family)


def _turns(kind: str, month: Ints, counted: Flags, is_daily: bool) -> Iterator[Row]:
    """The days at either end of a month, and of a fiscal quarter or year."""
    for end, places in zip(("first", "last"), _places(month, counted), strict=True):
        for nth in range(1, 6):
            family = _TURN if nth <= (3 if is_daily else 1) else _DATE
            yield _of_month(f"{end} {kind} {nth}", family), places == nth
        for span, months in (("quarter", 3), ("year", 12)):
            is_turn = ((month - (end == "first")) % months == 0) & counted
            for days in (1, 2, 3, 5) if is_daily else (1,):
                detail = f"{end} {days} {kind}s of the {span}"
                yield _of_month(detail, _DATE), is_turn & (places <= days)


def _places(month: Ints, counted: Flags) -> tuple[Ints, Ints]:
    """Each counted day's place in its month, from the start and from the end. Others have 0."""
    months = np.cumsum(np.diff(month, prepend=month[0]) != 0)
    totals = np.bincount(months, counted).astype(np.int64)
    place = np.cumsum(counted) - (np.cumsum(totals) - totals)[months]
    return place * counted, (totals[months] - place + 1) * counted


def _rolled(detail: str, marks: Flags, almanac: Almanac) -> Iterator[Row]:
    """What falls due on a day off is done on the working day before, or on the one after."""
    working, due = np.flatnonzero(almanac.working), np.flatnonzero(marks)
    places = {"before": working.searchsorted(due + 1) - 1, "after": working.searchsorted(due)}
    for side, at in places.items():
        done = np.isin(np.arange(len(marks)), working.take(at, mode="clip"))
        yield _of_month(f"{detail} or the working day {side}", _DATE), done


def _beats(almanac: Almanac) -> Iterator[Row]:
    """Such as pay days, of which a month may hold one more than usual."""
    for cycle in (14, 28):
        for place in range(cycle):
            term = Term("calendar", f"every {cycle} days", f"day {place}", _BEAT)
            yield term, almanac.days.astype(int) % cycle == place


def _trading_days(almanac: Almanac) -> Iterator[Row]:
    yield Term("calendar", TRADING_DAYS, "working days", _WEEKDAYS), almanac.working
    yield Term("calendar", TRADING_DAYS, "days", _WEEKDAYS), np.ones(len(almanac.days))
    for weekday, name in enumerate(_WEEKDAY_NAMES):
        yield Term("calendar", TRADING_DAYS, f"{name}s", _WEEKDAYS), almanac.weekdays == weekday
