"""The periods that make up each fiscal month, quarter and year, and those of a year before.

A span is cut in *slots*. They are days where weeks straddle months, and otherwise whole periods.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa

from combocast.core.arrays import Dates, Floats, Ints
from combocast.core.calendar import Calendar, offsets_of, periods_of
from combocast.core.fiscal import FiscalCalendar
from combocast.core.frequency import Frequency

# For queries: `Span.code` from the columns that name a span, and the reverse.
SPAN_CODE = "10000 * fiscal_year + 100 * coalesce(fiscal_quarter, 0)"
MONTH_CODE = f"{SPAN_CODE} + coalesce(fiscal_month, 0)"
SPAN_NAMES = """
    CASE WHEN _span % 100 > 0 THEN 'month' WHEN _span % 10000 > 0 THEN 'quarter' ELSE 'year' END
        AS period,
    CAST(floor(_span / 10000) AS BIGINT) AS fiscal_year,
    nullif(CAST(floor(_span / 100) AS BIGINT) % 100, 0) AS fiscal_quarter
"""


@dataclass(frozen=True)
class Slots:
    """Counted as the periods are, so that `slot // per_period` is a slot's period."""

    calendar: Calendar
    fiscal: FiscalCalendar

    @cached_property
    def per_period(self) -> int:
        return 7 if self.calendar.date_type == "week" and not self.fiscal.has_weeks else 1

    def of(self, first: int, last: int) -> range:
        """Of these periods."""
        return range(first * self.per_period, (last + 1) * self.per_period)

    def dates(self, slots: Ints) -> Dates:
        periods, days = np.divmod(slots, self.per_period)
        before = self.calendar.days_before if self.per_period > 1 else 0
        return np.asarray(self.calendar.dates(periods) + (days - before))


@lru_cache(maxsize=4096)
def edges_of(first: int, last: int, slots: Slots) -> list[int]:
    """The slots at which a figure for these periods starts, enters another month, and stops.

    Several weeks stand for the months in which they are dated, and are not divided.
    """
    own = slots.of(first, last)
    if slots.per_period == 1:
        return [own.start, own.stop]
    near = np.arange(own.start - 7, own.stop + 7)
    starts = near[1:][np.diff(slots.fiscal.count(slots.dates(near), 1)) > 0].tolist()
    if first == last:
        return [own.start, *(slot for slot in starts if own.start < slot < own.stop), own.stop]
    return [
        next((slot for slot in starts if 0 <= edge + slots.calendar.days_before - slot < 7), edge)
        for edge in (own.start, own.stop)
    ]


def wholly_within(stretch: range, slots: Slots) -> range:
    """The periods that take a stretch's amount, so that none of it falls in another month."""
    start, *_, stop = edges_of(stretch.start, stretch.stop - 1, slots)
    return range(-(-start // slots.per_period), stop // slots.per_period) or stretch


@dataclass(frozen=True, eq=False)
class Span:
    """A fiscal month, quarter or year, as far as the horizon reaches."""

    fiscal_year: int
    fiscal_quarter: int | None
    fiscal_month: int | None
    slots: Ints
    slots_last_year: Ints
    per_period: int
    is_complete: bool

    @property
    def period(self) -> Literal["month", "quarter", "year"]:
        return "month" if self.fiscal_month else "quarter" if self.fiscal_quarter else "year"

    @property
    def code(self) -> int:
        """One number that names it: 20260205 for May, and 20260000 for its year."""
        return (
            10000 * self.fiscal_year + 100 * (self.fiscal_quarter or 0) + (self.fiscal_month or 0)
        )

    @cached_property
    def periods(self) -> Ints:
        """Those of which it has any part."""
        return np.unique(self.slots // self.per_period)

    @cached_property
    def last_year(self) -> Ints:
        return np.unique(self.slots_last_year // self.per_period)

    def shares(self, periods: Ints, is_now: bool = True) -> Floats:
        """How much of each it has, now or a year before."""
        slots = self.slots if is_now else self.slots_last_year
        before, after = np.searchsorted(slots // self.per_period, [periods, periods + 1])
        return np.asarray((after - before) / self.per_period)

    def has_last_year(self, first: int, end: int) -> bool:
        """Whether a history of these periods holds all of it. A part would pass for the whole."""
        return bool(((first <= self.last_year) & (self.last_year <= end)).all())


def has_month_totals(frequency: Frequency) -> bool:
    return not frequency.months


def fiscal_spans(
    calendar: Calendar, end: int, horizon: int, fiscal: FiscalCalendar, with_months: bool = False
) -> Iterator[Span]:
    """Each fiscal year that the horizon touches, after its quarters and any months."""
    cut, margin, last = Slots(calendar, fiscal), int(calendar.frequency.per_year) + 2, end + horizon
    near, ahead = cut.of(end - 2 * margin, last + margin), cut.of(end + 1, last)
    slots = np.arange(near.start, near.stop)
    years, quarters, months = fiscal.place(cut.dates(slots))
    parts: list[tuple[int | None, int | None, np.ndarray | bool]] = []
    for month in range(1, 1 + fiscal.per_year * with_months):
        parts.append((int(quarters[np.argmax(months == month)]), month, months == month))
    if "fiscal_quarter" in calendar.frequency.date_parts:
        parts += [(quarter, None, quarters == quarter) for quarter in (1, 2, 3, 4)]
    for year in np.unique(years[(slots >= ahead.start) & (slots < ahead.stop)]).tolist():
        for quarter, number, within in [*parts, (None, None, True)]:
            whole, before = (slots[within & (years == one)] for one in (year, year - 1))
            if len(reached := whole[whole < ahead.stop]):
                is_complete = len(reached) == len(whole)
                before = before if is_complete else before[: len(reached)]
                yield Span(year, quarter, number, reached, before, cut.per_period, is_complete)


def dated_spans(
    days: Dates,
    frequency: Frequency,
    end: int,
    horizon: int,
    fiscal: FiscalCalendar,
    with_months: bool = False,
) -> pa.Table:
    """A row for each of these days and each `_span` that has a `_share` of it, `_now` or last year.

    Series may date their weeks apart, and each week has the days that go with its own date.
    """
    offsets, first, tables = offsets_of(days, frequency), int(periods_of(days[0], frequency)), []
    for offset in np.unique(offsets):
        dates = days[offsets == offset]
        calendar, periods = Calendar.fitting(dates, frequency), periods_of(dates, frequency)
        for span in fiscal_spans(calendar, end, horizon, fiscal, with_months):
            facts = {
                "_span": span.code,
                "last_date": calendar.dates(span.periods[-1]),
                "is_complete": span.is_complete,
                "_elapsed": (span.periods <= end).sum(),
            }
            for is_now in (True, False) if span.has_last_year(first, end) else (True,):
                has = (shares := span.shares(periods, is_now)) > 0
                alike = {x: np.full(has.sum(), y) for x, y in (facts | {"_now": is_now}).items()}
                tables.append(pa.table({"date": dates[has], "_share": shares[has], **alike}))
    return pa.concat_tables(tables).combine_chunks()
