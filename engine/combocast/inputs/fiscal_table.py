"""The user's own fiscal calendar: a row for each period, or for each day or week of it."""

from datetime import date, timedelta
from typing import NoReturn

import pandas as pd

from combocast.core.errors import UserError
from combocast.core.fiscal import OwnPeriods
from combocast.inputs.sheet import Sheet
from combocast.inputs.small_table import read_small_table
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.tables.layout import Layout

_HEADINGS = {
    "year": ("fiscal_year", "year"),
    "quarter": ("fiscal_quarter", "quarter"),
    "period": ("fiscal_period", "period", "fiscal_month"),
    "first": ("start", "start_date", "date"),
    "last": ("end", "end_date"),
}
_LABEL = r"^\D*(\d{1,4})(?:\.0)?$"  # 2025, FY2025, Q1 or P01


def with_fiscal_table(runtime: Runtime, settings: Settings) -> Settings:
    """The settings with that table's periods, if they name one."""
    if settings.fiscal_table is None:
        return settings
    by_day = settings.model_copy(update={"fiscal_calendar": None, "date_type": "day"})
    sought = [name for names in _HEADINGS.values() for name in names]
    table = read_small_table(settings.fiscal_table, "fiscal_calendar", sought, by_day, runtime)
    periods = _periods(_rows(Sheet(table, "rows of fiscal_calendar")))
    return settings.model_copy(update={"fiscal_calendar": periods})


def require_covered(layout: Layout, first: date, horizon: int) -> None:
    if not (own := layout.fiscal.own):
        return
    last = layout.calendar.dates(layout.end + horizon).astype("datetime64[D]").item()
    begins, ends = own.edges[0], own.edges[-1] - timedelta(1)
    if first.toordinal() < begins.toordinal() or last > ends:
        raise UserError(
            f"`fiscal_calendar` runs from {begins} to {ends}, and the history and forecast from "
            f"{first} to about {last}. Add the years that it lacks, or set `hist_start_date` or a "
            "shorter `forecast_horizon`."
        )


def _rows(sheet: Sheet) -> pd.DataFrame:
    headings = {role: sheet.claim(*names) for role, names in _HEADINGS.items()}
    if sheet.table.cells.empty or not all(map(headings.get, ("year", "period", "first"))):
        found = sheet.columns
        _refuse(f"needs rows with fiscal_year, fiscal_period, start and end. It has {found}")
    headings["last"] = headings["last"] or headings["first"]
    rows = {}
    for role in filter(headings.get, ("year", "quarter", "period")):
        numbers = sheet.texts(headings[role]).str.strip().str.extract(_LABEL)[0].astype(float)
        sheet.refuse(numbers.isna(), f"have no number for their {role}", headings[role])
        rows[role] = numbers.astype(int)
    rows["year"] += 2000 * (rows["year"] < 100)
    edges = sheet.whens(sheet.texts(headings["first"]), sheet.texts(headings["last"]))
    for role, whens in zip(("first", "last"), edges, strict=True):
        sheet.refuse(whens.isna(), "have no date that can be read", headings[role])
        rows[role] = pd.Series([getattr(when, role) for when in whens], whens.index)
    return pd.DataFrame(rows)


def _periods(rows: pd.DataFrame) -> OwnPeriods:
    kept = {"first": "min", "last": "max"} | ({"quarter": "min"} if "quarter" in rows else {})
    periods = rows.groupby(["year", "period"]).agg(kept)
    years = range(rows["year"].min(), rows["year"].max() + 1)
    per_year = 13 if rows["period"].max() > 12 else 12
    for year in years:
        if set(rows["period"][rows["year"] == year]) != set(range(1, per_year + 1)):
            _refuse(f"must have whole years of 12 periods, or all of 13. {year} is not one")
    edges = [*periods["first"], periods["last"].iloc[-1] + timedelta(1)]
    for ((year, period), row), after in zip(periods.iterrows(), edges[1:], strict=True):
        if row["last"] + timedelta(1) != after or after <= row["first"]:
            _refuse(
                f"has period {period} of {year} from {row['first']} to {row['last']}, and the next "
                f"from {after}. Each must end on the day before the next one starts"
            )
    return OwnPeriods(years[0], per_year, tuple(edges), _quarter_starts(periods, per_year))


def _quarter_starts(periods: pd.DataFrame, per_year: int) -> tuple[int, ...]:
    if "quarter" not in periods:
        return OwnPeriods.quarter_starts
    quarters, *others = periods["quarter"].to_numpy().reshape(-1, per_year).tolist()
    is_regular = quarters == sorted(quarters) and set(quarters) == {1, 2, 3, 4}
    if not is_regular or any(other != quarters for other in others):
        _refuse("must have quarters 1 to 4 in order, with the same periods in every year")
    return tuple(map(quarters.index, (1, 2, 3, 4)))


def _refuse(fault: str) -> NoReturn:
    raise UserError(f"`fiscal_calendar` {fault}.")
