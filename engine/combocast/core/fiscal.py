"""Which fiscal year, quarter and period a date is in, and which days each of them has."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from combocast.core.arrays import Dates, Ints

WeekDatedBy = Literal["first_day", "last_day"]
# From Monday. A week that is dated from Friday to Sunday is nearly always named for its end.
CLOSING_DAYS = (4, 5, 6)


class Place(NamedTuple):
    """Quarters and periods are counted from 1, within their year."""

    year: Ints
    quarter: Ints
    period: Ints


@dataclass(frozen=True)
class OwnPeriods:
    """Whole years of a user's table. Beyond its ends it repeats, which no result may rest on."""

    first_year: int
    per_year: int
    edges: tuple[date, ...]  # each period's first day, and the day after the last
    quarter_starts: tuple[int, ...] = (0, 3, 6, 9)  # how many periods come before each


@dataclass(frozen=True)
class FiscalCalendar:
    """Its periods are the calendar's months, unless it has `weeks` or `own` periods."""

    first_month: int = 1
    is_named_for_start: bool = False  # or else a year is named for the one in which it ends
    weeks: tuple[int, ...] = ()  # of each period. A year's 53rd week goes to its last
    last_weekday: int = 5  # from Monday
    days_late: int = 3  # that a year may run past its last month: 3 for the nearest such weekday
    own: OwnPeriods | None = None
    week_dated_by: WeekDatedBy | None = None

    @property
    def closing_days(self) -> tuple[int, ...]:
        """The weekdays on which a week's date is its last day. On the others it is its first."""
        if self.week_dated_by:
            return tuple(range(7)) if self.week_dated_by == "last_day" else ()
        if not self.has_weeks:
            return CLOSING_DAYS
        first = self.days_of(1970)[0].weekday()
        return tuple(sorted({*CLOSING_DAYS, (first - 1) % 7} - {first}))

    @property
    def has_months(self) -> bool:
        return not (self.weeks or self.own)

    @property
    def has_weeks(self) -> bool:
        """Whether every period is made of whole weeks."""
        return bool(self.weeks or (self.own and len({x.weekday() for x in self.own.edges}) == 1))

    @property
    def is_calendar_year(self) -> bool:
        return self.has_months and self.first_month == 1

    @property
    def per_year(self) -> int:
        return self.own.per_year if self.own else len(self.weeks) or 12

    def place(self, dates: ArrayLike | date) -> Place:
        year, period = np.divmod(self._periods(dates), self.per_year)
        quarter = np.searchsorted(self._quarter_starts, period, side="right")
        return Place(year + 1970, quarter, period + 1)

    def days_of(self, year: int, quarter: int = 0, period: int = 0) -> tuple[date, date]:
        """The first and the last of a year, or of one of its quarters or periods."""
        months, per_year = (1, self.per_year) if period else (3, 4) if quarter else (12, 1)
        count = (year - 1970) * per_year + (period or quarter or 1) - 1
        first, after = self.first_days([count, count + 1], months)
        return first.item(), (after - 1).item()

    def count(self, dates: ArrayLike | date, months: int) -> Ints:
        """Since fiscal 1970: periods, quarters or years, as `months` is 1, 3 or 12."""
        if months == 1:
            return self._periods(dates)
        year, quarter, _ = self.place(dates)
        return 4 * (year - 1970) + quarter - 1 if months == 3 else year - 1970

    def first_days(self, counts: ArrayLike, months: int) -> Dates:
        """The reverse of `count`."""
        periods = np.asarray(counts, np.int64)
        if months == 3:
            periods = periods // 4 * self.per_year + np.take(self._quarter_starts, periods % 4)
        return self._starts(periods * self.per_year if months == 12 else periods)

    def week_ends(self, days: Dates) -> Dates:
        """The last day of each one's fiscal week."""
        return np.asarray(days + (self._starts(np.array(0)) - 1 - days).astype(np.int64) % 7)

    @property
    def _quarter_starts(self) -> tuple[int, ...]:
        return self.own.quarter_starts if self.own else OwnPeriods.quarter_starts

    def _periods(self, dates: ArrayLike | date) -> Ints:
        days = np.asarray(dates, "datetime64[D]")
        if not days.size:
            return np.zeros(days.shape, np.int64)
        origin, far = self._starts(np.array([0, 400 * self.per_year]))
        near = (np.array([days.min(), days.max()]) - origin) / (far - origin) * 400 * self.per_year
        periods = np.arange(int(near[0]) - 2 * self.per_year, int(near[1]) + 2 * self.per_year)
        return np.asarray(periods[np.searchsorted(self._starts(periods), days, side="right") - 1])

    def _starts(self, periods: Ints) -> Dates:
        if self.own:
            edges = np.array(self.own.edges, "datetime64[D]")
            since = periods - (self.own.first_year - 1970) * self.per_year
            rounds, at = np.divmod(since, len(edges) - 1)
            return np.asarray(edges[at] + rounds * (edges[-1] - edges[0]))
        year, period = np.divmod(periods, self.per_year)
        is_a_year_back = self.first_month > 1 and not self.is_named_for_start
        month = 12 * (year - is_a_year_back) + self.first_month - 1
        if not self.weeks:
            return np.asarray(month + period).astype("datetime64[M]").astype("datetime64[D]")
        latest = np.asarray(month).astype("datetime64[M]").astype("datetime64[D]") + self.days_late
        first = latest - (latest.astype(np.int64) + 2 - self.last_weekday) % 7
        return np.asarray(first + 7 * np.cumsum([0, *self.weeks])[period])
