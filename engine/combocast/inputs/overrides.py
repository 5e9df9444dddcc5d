"""Read a planner's overrides: a row each, with a node, its dates, a figure and a reason."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import pandas as pd

from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.inputs.sheet import Sheet, When, or_none
from combocast.inputs.small_table import read_small_table
from combocast.inputs.wording import quoted, some, warn
from combocast.runtime import Runtime
from combocast.settings import Settings


@dataclass(frozen=True)
class Entry:
    node: Keys | str  # key values, or a name
    date: date
    value: float | None
    percent: float | None
    reason: str
    row: int
    # These join the fingerprint only when they are used, so stored fingerprints still match.
    amount: float | None = field(default=None, repr=False)
    span: When | None = field(default=None, repr=False)  # a range of dates, or a fiscal period


def fingerprint_of(entries: Sequence[Entry]) -> str:
    """Of the content, whatever its format or order."""
    lines = sorted(
        repr(replace(one, row=0))
        + "".join(repr(x) for x in (one.amount, one.span) if x is not None)
        for one in entries
    )
    return hashlib.sha256("\n".join(lines).encode()).hexdigest() if lines else ""


def read_overrides(
    runtime: Runtime, settings: Settings, frame: object = None, *, quietly: bool = False
) -> list[Entry]:
    """Those in `frame`, or else in the file or table that the `overrides` setting names.

    A job that reads them again does so `quietly`, so as not to repeat its warnings.
    """
    if (source := settings.overrides if frame is None else frame) is None:
        return []
    sought = [*settings.combo_variables, "node", "date", "value", "percent", "amount", "reason"]
    table = read_small_table(source, "overrides", sought, settings, runtime)
    sheet = _Overrides(Sheet(table, "overrides"), quietly)
    return sheet.entries()


def _span(start: When, end: When) -> When:
    """One that starts as a fiscal period is a total too."""
    return When(
        start.first, end.last, start.fiscal and f"{start.fiscal} to {end.fiscal or end.last}"
    )


class _Overrides:
    def __init__(self, sheet: Sheet, quietly: bool) -> None:
        settings, self._sheet, self._quietly = sheet.settings, sheet, quietly
        self._keys = [sheet.claim(key) for key in settings.combo_variables]
        self._node = sheet.claim("node", "combo")
        self._date = sheet.claim("date", settings.date_variable, "start", "start_date", "period")
        self._end = sheet.claim("end_date", "end")
        self._year, self._quarter = sheet.claim("fiscal_year"), sheet.claim("fiscal_quarter")
        self._value = sheet.claim("value", settings.target_variable)
        self._percent = sheet.claim("percent", "%")
        self._amount = sheet.claim("amount", "adjustment")
        self._reason = sheet.claim("reason", "why")
        self._refuse_missing_columns()
        if not quietly:
            self._warn_of_doubts()

    def entries(self) -> list[Entry]:
        sheet = self._sheet
        if sheet.table.cells.empty:
            return []
        dates, spans = self._dates()
        values, percents = sheet.amounts(self._value, "value"), sheet.percents(self._percent)
        amounts = sheet.amounts(self._amount, "amount")
        given = sum(one.notna() for one in (values, percents, amounts))
        sheet.refuse(given != 1, "need a value, a percent or an amount, and only one of them")
        if not any(self._keys):
            unnamed = sheet.texts(self._node).str.strip() == ""
            sheet.refuse(unnamed, "name no node; the grand total is Total")
        nodes, rows = sheet.nodes(self._keys, self._node), sheet.table.cells.index.tolist()
        figures, reasons = map(or_none, (values, percents)), sheet.texts(self._reason)
        return list(map(Entry, nodes, dates, *figures, reasons, rows, or_none(amounts), spans))

    def _dates(self) -> tuple[list[date], list[When | None]]:
        sheet, date_type = self._sheet, self._sheet.settings.date_type
        texts = sheet.dates_or_fiscal(self._date, self._year, self._quarter)
        starts, ends = sheet.whens(texts, sheet.texts(self._end))
        sheet.refuse(starts.isna(), "have no date that can be read; try 2025-01-31", self._date)
        unread = ends.isna() & sheet.is_filled(self._end)
        sheet.refuse(unread, "have an end that cannot be read; try 2025-01-31", self._end)
        spans = [
            _span(start, end) if end else start if start.fiscal else None
            for start, end in zip(starts, ends, strict=True)
        ]

        def length(when: When | None) -> int:
            first, last = when.periods(sheet.settings.frequency) if when else (0, 0)
            return last - first + 1

        backwards = pd.Series([length(one) < 1 for one in spans], starts.index)
        sheet.refuse(backwards, "end before they start", self._end)
        longer = [
            one for one, span in zip(starts, spans, strict=True) if not span and length(one) > 1
        ]
        if longer and not self._quietly:
            warn(
                f"An override for {longer[0].first} to {longer[0].last} holds only for its first "
                f"{date_type}. Give an end_date, or a fiscal period such as FY2026 Q1."
            )
        return [one.first for one in starts], spans

    def _warn_of_doubts(self) -> None:
        sheet = self._sheet
        if sheet.unused:
            warn(
                "These columns of the overrides are not used: "
                f"{some([quoted(one) for one in sheet.unused], shown=12)}. An override holds for "
                "all values of any key that has no column."
            )
        if self._value == "amount" != sheet.settings.target_variable:
            warn(
                "In the overrides, amount has the target's name, so it is the new figure. To add "
                "it to the forecast, name the column adjustment."
            )
        for heading in filter(None, (self._value, self._amount)):
            sheet.table.written(heading).warn_of_currencies()

    def _refuse_missing_columns(self) -> None:
        settings = self._sheet.settings
        has_figure = self._value or self._percent or self._amount
        if not ((self._date or self._year) and has_figure and (self._node or any(self._keys))):
            found = some([quoted(heading) for heading in self._sheet.table.cells], shown=12)
            raise UserError(
                "The overrides need the columns date, value or percent or amount, and either node "
                f"or some of {list(settings.combo_variables)}. They have {found}. If a key has one "
                f"of these names, write {quoted(settings.date_variable)} for date, "
                f"{quoted(settings.target_variable)} for value, and % for percent."
            )
        self._sheet.refuse_misspelt_keys(self._keys)
