"""The periods that make up each fiscal quarter and year, and those of a year before."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from combocast.core.arrays import Dates, Ints
from combocast.core.calendar import Calendar, periods_of
from combocast.core.fiscal import FiscalCalendar
from combocast.core.frequency import Frequency


@dataclass(frozen=True, eq=False)
class Span:
    """A fiscal quarter or year, as far as the horizon reaches."""

    period: Literal["quarter", "year"]
    fiscal_year: int
    fiscal_quarter: int | None
    periods: Ints
    last_year: Ints
    is_complete: bool

    def has_last_year(self, first: int, end: int) -> bool:
        """Whether a history of these periods holds all of it. A part would pass for the whole."""
        return bool(((first <= self.last_year) & (self.last_year <= end)).all())


def fiscal_spans(
    calendar: Calendar, end: int, horizon: int, fiscal: FiscalCalendar
) -> Iterator[Span]:
    """Each fiscal year that the horizon touches, and its quarters."""
    margin, last = int(calendar.frequency.per_year) + 2, end + horizon
    periods = np.arange(end - 2 * margin, last + margin)
    years, quarters, _ = fiscal.place(calendar.dates(periods))
    quarters_named = [1, 2, 3, 4] if "fiscal_quarter" in calendar.frequency.date_parts else []
    for year in np.unique(years[(periods > end) & (periods <= last)]).tolist():
        for quarter in [*quarters_named, None]:
            within = quarters == quarter if quarter else True
            whole, before = (periods[within & (years == one)] for one in (year, year - 1))
            if len(reached := whole[whole <= last]):
                is_complete = len(reached) == len(whole)
                before = before if is_complete else before[: len(reached)]
                period: Literal["quarter", "year"] = "quarter" if quarter else "year"
                yield Span(period, year, quarter, reached, before, is_complete)


def dated_spans(
    days: Dates, frequency: Frequency, end: int, horizon: int, fiscal: FiscalCalendar
) -> Iterator[dict[str, Any]]:
    """A row for each of these days and each span that it counts in, `_now` or as last year's.

    Series may date their weeks apart, and each week counts where its own date is.
    """
    days_in = defaultdict[Calendar, list[np.datetime64]](list)
    for day in days:
        days_in[replace(Calendar.fitting([day], frequency), day=1)].append(day)
    for dates in days_in.values():
        calendar, periods = (
            Calendar.fitting(dates, frequency),
            periods_of(dates, frequency).tolist(),
        )
        for span in fiscal_spans(calendar, end, horizon, fiscal):
            facts = {
                "period": span.period,
                "fiscal_year": span.fiscal_year,
                "fiscal_quarter": span.fiscal_quarter or 0,
                "last_date": calendar.dates(span.periods[-1]).item(),
                "is_complete": span.is_complete,
                "_elapsed": int((span.periods <= end).sum()),
            }
            now, first = set(span.periods.tolist()), int(periods_of(days[0], frequency))
            counted = {*now, *span.last_year} if span.has_last_year(first, end) else now
            for day, period in zip(dates, periods, strict=True):
                if period in counted:
                    yield {"date": day.item(), "_now": period in now, **facts}
