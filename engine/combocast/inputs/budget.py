"""Read a budget: a row for each figure, or a row for each line and a column for each period."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from combocast.core.errors import UserError
from combocast.core.frequency import FREQUENCIES
from combocast.core.series import Keys
from combocast.inputs.amount_text import is_blank, mixed_currencies
from combocast.inputs.amounts import MAX_AMOUNT
from combocast.inputs.dates import period_starts, spacing_of
from combocast.inputs.sheet import Sheet, When, last_day
from combocast.inputs.small_table import SmallTable, read_small_table
from combocast.inputs.wording import quoted, some, warn
from combocast.runtime import Runtime
from combocast.settings import Settings

MAX_FIGURES = 500_000

_NOUN = "budget lines"


@dataclass(frozen=True)
class Figure:
    node: Keys | str  # key values, or a name
    when: When
    value: float
    row: int


def budget_fingerprint(figures: Sequence[Figure]) -> str:
    """Of the content, whatever its format or order."""
    lines = sorted(repr((one.node, one.when, one.value)) for one in figures)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest() if lines else ""


def read_budget(runtime: Runtime, settings: Settings, frame: object = None) -> list[Figure]:
    """That in `frame`, or else in the file or table that the `budget` setting names."""
    if (source := settings.budget if frame is None else frame) is None:
        return []
    sought = [*settings.combo_variables, "node", "date", "fiscal_year", "value", "budget"]
    table = read_small_table(source, "budget", sought, settings, runtime)
    return list(_Budget(Sheet(table, _NOUN)).figures())


class _Budget:
    def __init__(self, sheet: Sheet) -> None:
        settings, self._sheet = sheet.settings, sheet
        self._keys = [sheet.claim(key) for key in settings.combo_variables]
        self._node = sheet.claim("node", "combo")
        self._date = sheet.claim("date", settings.date_variable, "period", "month")
        self._year = sheet.claim("fiscal_year", "year")
        self._quarter = sheet.claim("fiscal_quarter", "quarter")
        self._value = sheet.claim("budget", "value", settings.target_variable, "amount", "target")
        self._periods = {} if self._date or self._year else self._claim_periods()
        self._refuse_missing_columns()
        if sheet.unused:
            warn(
                "These columns of the budget are not used: "
                f"{some([quoted(one) for one in sheet.unused], shown=12)}."
            )

    def figures(self) -> Iterator[Figure]:
        sheet, cells = self._sheet, self._sheet.table.cells
        if cells.empty:
            return
        if not any(self._keys):
            unnamed = sheet.texts(self._node).str.strip() == ""
            sheet.refuse(unnamed, "name no node; the grand total is Total")
        nodes = dict(zip(cells.index, sheet.nodes(self._keys, self._node), strict=True))
        values = self._values(list(self._periods) or [str(self._value)], nodes)
        whens = [self._periods[one] for one in values.index.get_level_values(1) if self._periods]
        rows = values.index.get_level_values(0)
        whens = _as_spaced(whens or self._dates(rows), sheet.settings)
        for row, when, value in zip(rows, whens, values.tolist(), strict=True):
            yield Figure(nodes[row], when, value, int(row))

    def _claim_periods(self) -> dict[str, When]:
        headings = pd.Series(self._sheet.unclaimed, dtype=object, name="the budget's headings")
        (whens,) = self._sheet.whens(headings) if len(headings) else [[]]
        found = {heading: when for heading, when in zip(headings, whens, strict=True) if when}
        return {str(self._sheet.claim(heading)): when for heading, when in found.items()}

    def _dates(self, rows: pd.Index) -> list[When]:
        sheet = self._sheet
        (whens,) = sheet.whens(sheet.dates_or_fiscal(self._date, self._year, self._quarter))
        unread = whens.isna() & whens.index.isin(rows)
        sheet.refuse(unread, "have no date that can be read; try 2025-01-31 or FY2025", self._date)
        return list(whens[rows])

    def _values(self, headings: list[str], nodes: dict[int, Keys | str]) -> pd.Series:
        """By row and heading. They are read together, so that all have one decimal mark."""
        table = self._sheet.table
        texts = pd.concat({one: table.cells[one] for one in headings}).swaplevel().str.strip()
        texts = texts[~(texts.fillna("").map(is_blank) | texts.isin(table.settings.missing_values))]
        if len(texts) > MAX_FIGURES:
            raise UserError(
                f"The budget has more than {MAX_FIGURES:,} figures. Give it by quarter or year."
            )
        if texts.empty:
            return texts
        column: SmallTable = replace(table, cells=texts.to_frame("budget"))
        values = column.amounts("budget")
        if mixed_currencies(texts.unique()):
            owners = pd.Series(nodes).map(repr)
            by_node = texts.groupby(owners[texts.index.get_level_values(0)].to_numpy())
            is_mixed = by_node.agg(lambda cells: bool(mixed_currencies(cells)))
            is_wrong = owners.isin(is_mixed.index[is_mixed.astype(bool)])
            self._sheet.refuse(is_wrong, "give one series several currencies; convert them to one")
            column.written("budget").warn_of_currencies()
        for heading, wrong in (~(values.abs() <= MAX_AMOUNT)).groupby(level=1, sort=False):
            rows = wrong.droplevel(1).reindex(table.cells.index, fill_value=False)
            self._sheet.refuse(rows, f"have text for a number in {quoted(heading)}", heading)
        return values

    def _refuse_missing_columns(self) -> None:
        settings = self._sheet.settings
        has_figures = self._periods or ((self._date or self._year) and self._value)
        if not (has_figures and (self._node or any(self._keys))):
            found = some([quoted(heading) for heading in self._sheet.table.cells], shown=12)
            raise UserError(
                f"The budget needs a column node or some of {list(settings.combo_variables)}, and "
                "either the columns date and budget, or a column for each period, headed like "
                f"2025-01 or FY2025. It has {found}."
            )
        self._sheet.refuse_misspelt_keys(self._keys)


def _as_spaced(whens: list[When], settings: Settings) -> list[When]:
    """In a project of weeks, a budget whose dates are a month apart is for whole months."""
    dated = list({one for one in whens if one.first == one.last})
    days = np.array([one.first for one in dated], "datetime64[D]")
    spacing = spacing_of(days) or settings.date_type
    if not (dated and (months := FREQUENCIES[spacing].months)):
        return whens
    spaced = settings.model_copy(update={"date_type": spacing})
    name_periods = bool(spaced.frequency.fiscal) and (days == days.astype("datetime64[M]")).all()
    if months < settings.frequency.months + (not name_periods):
        return whens
    if name_periods:
        days = days + 14  # each month stands for the fiscal period that covers most of it
    starts = period_starts(days, spaced).tolist()
    ends = [last_day(day, months) for day in starts]
    if fiscal := spaced.frequency.fiscal:
        ends = (fiscal.first_days(fiscal.count(days, months) + 1, months) - 1).tolist()
    whole = dict(zip(dated, map(When, starts, ends), strict=True))
    return [whole.get(one, one) for one in whens]
