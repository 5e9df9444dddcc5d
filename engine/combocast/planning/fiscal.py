"""The periods that make up each fiscal quarter and year, and those of a year before."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from combocast.core.arrays import Ints
from combocast.core.calendar import Calendar
from combocast.core.fiscal import FiscalCalendar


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
