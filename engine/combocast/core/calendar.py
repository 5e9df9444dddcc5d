"""Periods as whole numbers, and the dates that a series writes for them.

A period is a count of hours, days, weeks, months, quarters or years since 1970. All series share
that count, even if one is dated on Wednesdays and another on Fridays.
"""

from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, date, datetime, timedelta
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from combocast.core.arrays import Dates, Ints
from combocast.core.fiscal import CLOSING_DAYS, FiscalCalendar
from combocast.core.frequency import FREQUENCIES, DatePart, DateType, Frequency, frequency_of

_MONTH_END = 31


def periods_of(dates: ArrayLike | date, frequency: Frequency | DateType) -> Ints:
    """Give a project's `frequency`, since a name alone means the plain calendar's periods."""
    frequency = _record(frequency)
    if frequency.fiscal:
        return frequency.fiscal.count(dates, frequency.months)
    return _units(dates, frequency) // frequency.length


def offsets_of(dates: Dates, frequency: Frequency) -> Ints:
    """The `Calendar.offset` that each would have."""
    return _units(dates, frequency) % (1 if frequency.fiscal else frequency.length)


def _record(frequency: Frequency | DateType) -> Frequency:
    return FREQUENCIES[frequency] if isinstance(frequency, str) else frequency


def _units(dates: ArrayLike | date, frequency: Frequency) -> Ints:
    """Minutes, days or months since the start of period 0."""
    days = np.asarray(dates, dtype=frequency.date_dtype)
    return days.astype(f"datetime64[{frequency.unit}]").astype(np.int64) + frequency.phase


@dataclass(frozen=True)
class Calendar:
    """Where in each period a series puts its date."""

    date_type: DateType
    offset: int = 0  # the minute, the weekday from Monday, or the month within a quarter or year
    day: int = 1  # of the month, cut to the month's length: 31 means month ends
    fiscal: FiscalCalendar | None = None  # its periods are dated by their first or last days
    closing_days: tuple[int, ...] = CLOSING_DAYS  # as in `Frequency`

    @classmethod
    def of_starts(cls, frequency: Frequency) -> Self:
        return cls(frequency.name, fiscal=frequency.fiscal)

    @classmethod
    def fitting(cls, dates: ArrayLike, frequency: Frequency | DateType) -> Self:
        frequency = _record(frequency)
        days, date_type = np.sort(np.asarray(dates, dtype=frequency.date_dtype)), frequency.name
        if frequency.fiscal:
            is_end = np.ptp(periods_of(days[-1] + np.arange(2), frequency))
            return cls(date_type, day=_MONTH_END if is_end else 1, fiscal=frequency.fiscal)
        if not frequency.months and frequency.length == 1:
            return cls(date_type)
        offset = int(offsets_of(days[-1], frequency))
        if not frequency.months:
            return cls(date_type, offset, closing_days=frequency.closing_days)
        months = days.astype("datetime64[M]")
        if ((days + 1).astype("datetime64[M]") != months).all():
            return cls(date_type, offset, _MONTH_END)
        return cls(date_type, offset, int((days - months).astype(np.int64).max()) + 1)

    @property
    def frequency(self) -> Frequency:
        return frequency_of(self.date_type, self.fiscal)

    @property
    def season(self) -> int:
        return self.frequency.season

    @property
    def days_before(self) -> int:
        """Of a week's days, those before its date: all the others, or none."""
        return 6 * (self.date_type == "week" and self.offset in self.closing_days)

    @property
    def days_early(self) -> int:
        """By which a week starts before the Monday from which its period is counted."""
        return (self.days_before - self.offset) * (self.date_type == "week")

    def dates(self, periods: ArrayLike) -> Dates:
        frequency = self.frequency
        if self.fiscal:
            late = int(self.day == _MONTH_END)
            return self.fiscal.first_days(np.add(periods, late), frequency.months) - late
        units = np.asarray(periods, dtype=np.int64) * frequency.length - frequency.phase
        dates: Dates = (units + self.offset).astype(f"datetime64[{frequency.unit}]")
        if frequency.months:
            wanted = dates.astype("datetime64[D]") + (self.day - 1)
            dates = np.minimum(wanted, (dates + 1).astype("datetime64[D]") - 1)
        return dates.astype(frequency.date_dtype, copy=False)

    def holding(self, moment: date) -> tuple[int, int]:
        """As `first_and_last`, but a day is in the week that this calendar's dates give it."""
        early = timedelta(self.days_early * (MINYEAR < moment.year < MAXYEAR))
        return first_and_last(moment + early, self.frequency)

    def dated_within(self, first: date, last: date) -> tuple[int, int]:
        """The first and the last period whose dates are among these days."""
        start, stop = (
            first_and_last(first, self.frequency)[0],
            first_and_last(last, self.frequency)[1],
        )
        days = self.dates([start, stop]).astype("datetime64[D]").tolist()
        start += days[0] < first
        return start, max(stop - (days[1] > last), start)


def first_and_last(moment: date, frequency: Frequency | DateType) -> tuple[int, int]:
    """The periods that a user means by it: a day without a time has all of its hours."""
    first = int(periods_of(moment, frequency))
    periods = 1 if isinstance(moment, datetime) else _record(frequency).per_day
    return first, first + periods - 1


def date_parts(calendar: Calendar, periods: Ints, fiscal_year_start: int) -> dict[DatePart, Ints]:
    """Each counted from 0."""
    dates = calendar.dates(periods)
    days, month = dates.astype("datetime64[D]"), fiscal_months(dates, fiscal_year_start) - 1
    quarter = month // 3
    if calendar.fiscal:
        _, quarter, month = (part - 1 for part in calendar.fiscal.place(dates))
    parts: dict[DatePart, Ints] = {
        "fiscal_quarter": quarter,
        "fiscal_month": month,
        "day_of_month": (days - days.astype("datetime64[M]")).astype(int),
        "weekday": (days.astype(int) + 3) % 7,
        "hour": periods % 24,
    }
    return {name: parts[name] for name in calendar.frequency.date_parts}


def fiscal_months(dates: ArrayLike, fiscal_year_start: int) -> Ints:
    """The calendar month's place in the fiscal year, from 1."""
    months = np.asarray(dates, dtype="datetime64[M]").astype(np.int64)
    return (months - (fiscal_year_start - 1)) % 12 + 1
