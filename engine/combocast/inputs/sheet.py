"""The columns of a table that people type, such as overrides or events, and their faults."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from difflib import get_close_matches
from functools import cache
from itertools import islice

import numpy as np
import pandas as pd

from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.inputs.amounts import MAX_AMOUNT
from combocast.inputs.columns import folded, is_unnamed
from combocast.inputs.date_parts import HALF_A_MONTH, parts_of
from combocast.inputs.date_text import day_part, months_spanned, unit_named
from combocast.inputs.dates import LAST_YEAR
from combocast.inputs.small_table import SmallTable
from combocast.inputs.wording import quoted, some_quoted

UNDER = "_under"  # where many columns were stacked into one: the heading that a cell had

_LINES_SHOWN = 10


@dataclass(frozen=True)
class When:
    """What one cell names: a day or an hour, or a longer stretch such as `2025-07` or `FY2026`."""

    first: date
    last: date
    label: str  # which reads back as the same
    months: int = 0  # 1, 3 or 12, if it is a month, a quarter or a year
    is_fiscal: bool = False
    offset: int = 0  # months by which the project's quarters or years start after the calendar's


NEVER = When(date(LAST_YEAR + 1, 1, 1), date(LAST_YEAR + 1, 1, 1), "never")


def listed(heading: str, lines: Iterable[str], count: int) -> str:
    more = [f"and {count - _LINES_SHOWN:,} more"] * (count > _LINES_SHOWN)
    return "\n  ".join([f"{heading}:", *islice(lines, _LINES_SHOWN), *more])


class Sheet:
    """A column is claimed by its heading. Wherever a heading is None, its cells are blank."""

    def __init__(self, table: SmallTable, noun: str) -> None:
        self.table, self.settings, self._noun = table, table.settings, noun
        self.unclaimed = list(table.cells.columns)

    @property
    def columns(self) -> str:
        """For a message."""
        return some_quoted(self.table.cells, shown=12)

    @property
    def unused(self) -> list[str]:
        filled = self.table.cells.dropna(axis="columns", how="all")
        return [name for name in self.unclaimed if name in filled and not is_unnamed(name)]

    def claim(self, *names: str) -> str | None:
        """The first of these that there is. Letter case counts only where it must."""
        for name in names:
            alike = [text for text in self.unclaimed if folded(text) == folded(name)]
            if len(alike) > 1 and alike.count(name) != 1:
                raise UserError(f"The {self._noun} have two columns {quoted(name)}. Remove one.")
            if alike:
                self.unclaimed.remove(heading := name if len(alike) > 1 else alike[0])
                return str(heading)
        return None

    def refuse_misspelt_keys(
        self,
        headings: list[str | None],
        more: Sequence[str] = (),
        among: Sequence[str] | None = None,
    ) -> None:
        """`headings` are those found for the keys, and then for `more`."""
        among = self.unclaimed if among is None else among
        for key, heading in zip((*self.settings.combo_variables, *more), headings, strict=True):
            # Left unread, it would spread each row over all of that key's values.
            if not heading and (near := get_close_matches(key, among, 1, 0.75)):
                raise UserError(f"In the {self._noun}, rename {quoted(near[0])} to {quoted(key)}.")

    def texts(self, heading: str | None) -> pd.Series:
        cells = self.table.cells
        return cells[heading].fillna("") if heading else pd.Series("", cells.index, dtype=object)

    def nodes(self, keys: list[str | None], node: str | None) -> list[Keys | str]:
        """The keys and any attributes, where any is given, since a name may be ambiguous."""
        count = len(self.settings.combo_variables)

        @cache
        def node_of(name: str, *labels: str) -> Keys | str:
            given = tuple(label if label.strip() else None for label in labels)
            while len(given) > count and given[-1] is None:
                given = given[:-1]
            return given if any(given) or not name.strip() else name

        return list(map(node_of, *map(self.texts, (node, *keys))))

    def is_filled(self, heading: str | None) -> pd.Series:
        # A dash is zero in a ledger, but here it marks the column that a row does not use.
        return self._where(heading, lambda text: text.strip().strip("-–—"))

    def has_number(self, heading: str | None) -> pd.Series:
        """Not applicable is no number, but `#N/A` and `NaN` are those of a sum that failed."""
        none = {"n/a", "na", *(word.strip().lower() for word in self.settings.missing_values)}
        return self.is_filled(heading) & ~self._where(heading, lambda x: x.strip().lower() in none)

    def has_percent(self, heading: str | None) -> pd.Series:
        return self._where(heading, lambda text: "%" in text)

    def _where(self, heading: str | None, holds: Callable[[str], object]) -> pd.Series:
        texts = self.texts(heading)
        return texts.isin([text for text in texts.unique() if holds(text)])

    def numbers(self, heading: str | None) -> pd.Series:
        filled = self.has_number(heading)
        if heading is None or not filled.any():
            return pd.Series(float("nan"), self.table.cells.index)
        numbers = self.table.amounts(heading).where(filled)
        self.refuse(filled & ~(numbers.abs() <= MAX_AMOUNT), "have text for a number", heading)
        return numbers

    def percents(self, heading: str | None) -> pd.Series:
        signed, percents = self.has_percent(heading), self.numbers(heading)
        self.refuse(
            ~signed & (percents != 0) & (percents.abs() <= 1),
            "may be fractions, which is how spreadsheets save cells formatted as percentages; "
            "write a plain 10 for ten percent, and the text 0.5% for a half",
            heading,
        )
        percents = percents.where(~signed, (100 * percents).round(10))
        if not self.settings.negative_forecast:
            fault = "cut more than 100%, which needs negative_forecast: true"
            self.refuse(percents < -100, fault, heading)
        return percents

    def dates_or_fiscal(
        self, date: str | None, year: str | None, quarter: str | None, period: str | None
    ) -> pd.Series:
        """The text of each row's date, or else of its fiscal year and that year's part."""
        years, quarters, periods = (
            self.texts(heading).str.strip().str.replace(r"(?i)^(fy|q|p)|\.0$", "", regex=True)
            for heading in (year, quarter, period)
        )
        parts = (" P" + periods).where(periods != "", (" Q" + quarters).where(quarters != "", ""))
        dates = self.texts(date).str.strip()
        if self.settings.fiscal.is_calendar_year:  # in any other, month 1 or its year is in doubt
            dates = dates.mask(dates.str.fullmatch(r"[^\W\d]+|\d\d?"), years + " " + dates)
        return dates.where(self.is_filled(date), "FY" + years + parts)

    def whens(self, *columns: pd.Series, by_day: bool = False) -> list[pd.Series]:
        """None where a cell is no date. They are read together, which may settle their order."""
        texts = pd.concat(columns, ignore_index=True).unique()
        read = {text: self._fiscal(text) for text in texts}
        plain = pd.Series([text for text in texts if not read[text]], dtype=object)
        days = self.table.dates(plain.str.strip(), str(columns[0].name), by_day)
        read |= {text: day and self._when(text, day) for text, day in zip(plain, days, strict=True)}
        return [pd.Series([*map(read.get, cells)], cells.index, object) for cells in columns]

    def refuse(self, wrong: pd.Series, fault: str, heading: str | None = None) -> None:
        if wrong.any():
            cells = self.texts(heading)[wrong]
            columns = self.texts(UNDER if UNDER in self.table.cells else None)[wrong]
            lines = (
                f"row {row}"
                + f", {quoted(column)}" * bool(column)
                + f": {quoted(cell)}" * bool(cell)
                for (row, cell), column in zip(cells.items(), columns, strict=True)
            )
            raise UserError(listed(f"These {self._noun} {fault}", lines, int(wrong.sum())))

    def _when(self, text: str, day: date) -> When:
        settings = self.settings
        if isinstance(day, datetime) and ":" not in text:  # with no time, all of its hours
            day = day.date()
        if settings.date_type == "week" and unit_named(text, settings.date_format) == "week":
            return When(day, day + timedelta(6), f"{day:%G-W%V}")  # the week dated within it
        months = months_spanned(day_part(text), settings.date_format)
        months *= 1000 < day.year < 9000 and not isinstance(day, datetime)
        labels = {1: f"{day:%Y-%m}", 3: f"{day.year} Q{(day.month + 2) // 3}", 12: str(day.year)}
        first, last = day, last_day(day, months) if months else day
        if months and (fiscal := settings.frequency.fiscal):  # the periods that mostly cover it
            periods = fiscal.count(np.array([first + HALF_A_MONTH, last - HALF_A_MONTH]), 1)
            start, after = fiscal.first_days(periods + np.arange(2), 1)
            first, last = start.item(), (after - 1).item()
        offset = (settings.fiscal_year_start - 1) % (settings.frequency.months or 1)
        offset *= not settings.frequency.fiscal
        return When(first, last, labels.get(months, str(day)), months, offset=offset)

    def _fiscal(self, text: str) -> When | None:
        """Named as in `forecast_totals`."""
        if not (parts := parts_of(text)):
            return None
        fiscal, ((year, kind), (unit, number)) = self.settings.fiscal, parts
        numbers = {"year": [0], "quarter": range(1, 5), "period": range(1, fiscal.per_year + 1)}
        if kind != "fiscal" or number not in numbers.get(unit, ()):
            return None
        days = fiscal.days_of(year, number * (unit == "quarter"), number * (unit == "period"))
        label = f"FY{year}" + f" {unit[0].upper()}{number}" * bool(number)
        return When(*days, label, {"period": 1, "quarter": 3, "year": 12}[unit], is_fiscal=True)


def or_none(numbers: pd.Series) -> pd.Series:
    return numbers.astype(object).where(numbers.notna(), None)


def last_day(first: date, months: int) -> date:
    after: date = (np.datetime64(first, "M") + months).item()
    return after - timedelta(1)
