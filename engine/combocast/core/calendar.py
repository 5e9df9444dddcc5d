"""Periods as whole numbers, and the dates that a series writes for them.

A period is a count of days, weeks, months, quarters or years since 1970. All series share
that count, even if one is dated on Wednesdays and another on Fridays.
"""

from dataclasses import dataclass
from datetime import date
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from combocast.core.arrays import Dates, Ints

DateType = Literal["day", "week", "month", "quarter", "year"]

SEASON: dict[DateType, int] = {"day": 7, "week": 52, "month": 12, "quarter": 4, "year": 1}
PERIODS_PER_YEAR: dict[DateType, float] = {
    "day": 365.25,
    "week": 365.25 / 7,
    "month": 12,
    "quarter": 4,
    "year": 1,
}
_MONTHS_PER_PERIOD: dict[DateType, int] = {"month": 1, "quarter": 3, "year": 12}
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday
_MONTH_END = 31


def periods_of(dates: ArrayLike | date, date_type: DateType) -> Ints:
    days = np.asarray(dates, dtype="datetime64[D]")
    if date_type == "day":
        return days.astype(np.int64)
    if date_type == "week":
        return (days.astype(np.int64) + _EPOCH_WEEKDAY) // 7
    return days.astype("datetime64[M]").astype(np.int64) // _MONTHS_PER_PERIOD[date_type]


@dataclass(frozen=True)
class Calendar:
    """Where in each period a series puts its date."""

    date_type: DateType
    offset: int = 0  # the weekday from Monday, or the month within a quarter or year
    day: int = 1  # of the month, cut to the month's length: 31 means month ends

    @classmethod
    def fitting(cls, dates: ArrayLike, date_type: DateType) -> Self:
        days = np.sort(np.asarray(dates, dtype="datetime64[D]"))
        if date_type == "day":
            return cls(date_type)
        if date_type == "week":
            return cls(date_type, int(days[-1].astype(np.int64) + _EPOCH_WEEKDAY) % 7)
        months = days.astype("datetime64[M]")
        offset = int(months[-1].astype(np.int64)) % _MONTHS_PER_PERIOD[date_type]
        if ((days + 1).astype("datetime64[M]") != months).all():
            return cls(date_type, offset, _MONTH_END)
        return cls(date_type, offset, int((days - months).astype(np.int64).max()) + 1)

    @property
    def season(self) -> int:
        return SEASON[self.date_type]

    def dates(self, periods: ArrayLike) -> Dates:
        counts = np.asarray(periods, dtype=np.int64)
        if self.date_type == "day":
            return counts.astype("datetime64[D]")
        if self.date_type == "week":
            return (counts * 7 - _EPOCH_WEEKDAY + self.offset).astype("datetime64[D]")
        months = (counts * _MONTHS_PER_PERIOD[self.date_type] + self.offset).astype("datetime64[M]")
        wanted = months.astype("datetime64[D]") + (self.day - 1)
        dates: Dates = np.minimum(wanted, (months + 1).astype("datetime64[D]") - 1)
        return dates


def fiscal_months(dates: ArrayLike, fiscal_year_start: int) -> Ints:
    """The month of the fiscal year, from 1."""
    months = np.asarray(dates, dtype="datetime64[M]").astype(np.int64)
    return (months - (fiscal_year_start - 1)) % 12 + 1


def fiscal_years(dates: ArrayLike, fiscal_year_start: int) -> Ints:
    """The fiscal year, named for the calendar year in which it ends."""
    months = np.asarray(dates, dtype="datetime64[M]").astype(np.int64)
    return (months + (13 - fiscal_year_start) % 12) // 12 + 1970
