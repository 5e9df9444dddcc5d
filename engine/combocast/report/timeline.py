"""The periods that a report shows, as steps: 0 is the last of history and 1 the first ahead."""

from dataclasses import dataclass, field
from datetime import date
from typing import cast

import numpy as np
import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.core.frequency import Frequency
from combocast.tables.layout import Layout


@dataclass(frozen=True)
class Timeline:
    layout: Layout
    horizon: int
    # Thousands of nodes ask about the same few periods.
    _steps: dict[str, int] = field(default_factory=dict, compare=False)
    _labels: dict[int, str] = field(default_factory=dict, compare=False)

    @property
    def frequency(self) -> Frequency:
        return self.layout.frequency

    @property
    def outlook(self) -> int:
        """The steps that headline figures sum. Later ones have no actuals a year before them."""
        return min(self.horizon, self.frequency.year_lag)

    @property
    def steps(self) -> range:
        history = max(self.frequency.charted_history, 2 * self.horizon)
        return range(1 - history, self.horizon + 1)

    @property
    def first_compared(self) -> int:
        """Early enough for both the charts and a forecast that was made a year ago."""
        return min(self.steps.start, -self.frequency.year_lag - 1)

    def step_of(self, day: str) -> int:
        if day not in self._steps:
            self._steps[day] = int(periods_of(day, self.frequency)) - self.layout.end
        return self._steps[day]

    def days(self) -> pa.Table:
        """Each day's step. Combos may date a period differently, so tables meet on the step."""
        first = min(self.steps.start, -2 * self.frequency.year_lag - 1)
        per_day = self.frequency.per_day
        days_per_step = self.frequency.days * per_day
        reach = np.arange(int((first - 2) * days_per_step), int((self.horizon + 2) * days_per_step))
        days = np.datetime64(self.layout.hist_end_date) + reach * np.timedelta64(24 // per_day, "h")
        days = days.astype(self.frequency.date_dtype)
        steps = periods_of(days, self.layout.frequency) - self.layout.end
        within = (steps >= first) & (steps <= self.horizon)
        return pa.table({"date": days[within], "step": steps[within]})

    def label(self, step: int) -> str:
        if step not in self._labels:
            day = cast(date, self.layout.calendar.dates(self.layout.end + step).item())
            year, quarter, number = map(int, self.layout.fiscal.place(day))
            names = {"quarter": self.fiscal_label(year, quarter), "period": f"P{number} FY{year}"}
            self._labels[step] = self.frequency.label.format(date=day, **names)
        return self._labels[step]

    def span(self, first: int, last: int) -> str:
        return self.label(first) + (f" to {self.label(last)}" if last > first else "")

    def fiscal_label(self, year: int, quarter: int | None) -> str:
        named = str(year) if self.layout.fiscal.is_calendar_year else f"FY{year}"
        return f"Q{quarter} {named}" if quarter else named
