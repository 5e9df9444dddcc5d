"""The date column as dates. Each distinct value is read once, on the driver, and joined back."""

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Dates
from combocast.core.calendar import DateType, periods_of
from combocast.core.errors import UserError
from combocast.inputs import spacing
from combocast.inputs.date_order import read_days
from combocast.inputs.date_text import months_named
from combocast.inputs.rows import Rows
from combocast.inputs.timestamps import day_texts, stamp_sql
from combocast.inputs.totals import without_totals
from combocast.inputs.wording import quoted, some

FIRST_YEAR, LAST_YEAR = 1700, 2199
MAX_STAMPS = 5_000_000

_LONG_PERIODS: dict[DateType, int] = {"quarter": 3, "year": 12}  # in months
_LONG_GAP = np.timedelta64(5 * 365, "D")


def read_dates(rows: Rows) -> Rows:
    """Adds `_day`, its `_period`, and `_start`, the first day of the period that it rolls up to."""
    settings = rows.settings
    rows = rows.changing({"_stamp": stamp_sql(rows.types["_date"])})
    stamps = _distinct_stamps(rows)
    texts = day_texts(stamps, settings.time_zone)
    reading, assumed = read_days(texts.unique().tolist(), settings)
    days = np.array([reading[text] for text in texts], "datetime64[D]")
    _refuse_wrong_dates(rows, stamps, days)
    if (is_subtotal := _subtotals(texts, days)).any():
        rows = _without_subtotals(rows, stamps[is_subtotal])
        stamps, days = stamps[~is_subtotal], days[~is_subtotal]
    if settings.retail_periods:
        days = spacing.nearest_months(days, settings)
    spacing.refuse_other_spacing(days, settings)
    calendar = {
        "_stamp": _arrow(stamps),
        "_day": days,
        "_period": periods_of(days, settings.date_type),
        "_start": spacing.period_starts(days, settings),
    }
    joined = "SELECT * FROM {rows} JOIN {calendar} USING (_stamp)"
    return rows.then(joined, calendar=pa.table(calendar)).assuming(*assumed)


def _distinct_stamps(rows: Rows) -> pd.Series:
    name = quoted(rows.settings.date_variable)
    stamps = rows.ask(f"SELECT DISTINCT _stamp FROM {{rows}} LIMIT {MAX_STAMPS + 1}")["_stamp"]
    if len(stamps) > MAX_STAMPS:
        raise UserError(f"{name} has over {MAX_STAMPS:,} distinct values. Cut them to days.")
    if stamps.isna().any():
        rows.where("_stamp IS NULL").refuse(
            f"{name} is blank in rows that have values", "Date these rows, or remove them."
        )
    return stamps


def _refuse_wrong_dates(rows: Rows, stamps: pd.Series, days: Dates) -> None:
    def refuse(wrong: np.ndarray, fault: str, remedy: str) -> None:
        if wrong.any():
            query = "SELECT * FROM {rows} JOIN {wrong} USING (_stamp)"
            found = rows.then(query, wrong=pa.table({"_stamp": _arrow(stamps[wrong])}))
            found.refuse(f"{quoted(rows.settings.date_variable)} has {fault}", remedy)

    years = days.astype("datetime64[Y]").astype(int) + 1970
    refuse(
        np.isnat(days),
        "values that cannot be read as dates",
        "Correct them, or set `date_format`, such as '%d/%m/%Y', or '%G%V' for a year and week.",
    )
    refuse(
        (years < FIRST_YEAR) | (years > LAST_YEAR),
        f"years outside {FIRST_YEAR} to {LAST_YEAR}",
        "Correct these dates, or remove their rows.",
    )
    refuse(
        np.isin(days, _strays(np.unique(days), rows)),
        "a date far from all the others",
        "Correct it, or set `hist_start_date` and `hist_end_date` to say where history lies.",
    )


def _strays(days: Dates, rows: Rows) -> list[np.datetime64]:
    """A first or last date that is further from the rest than they are long."""
    if len(days) < 8:
        return []
    far = max(days[-2] - days[1], _LONG_GAP)
    early = days[1] - days[0] > far and not rows.settings.hist_start_date
    late = days[-1] - days[-2] > far and not rows.settings.hist_end_date
    return [days[0]] * bool(early) + [days[-1]] * bool(late)


def _subtotals(texts: pd.Series, days: Dates) -> np.ndarray:
    """Years and quarters that stand among shorter periods, as `Q1 2024` does after March."""
    lengths = texts.map({text: months_named(text) for text in texts.unique()}).to_numpy()
    is_subtotal = np.zeros(len(days), bool)
    for date_type, length in _LONG_PERIODS.items():
        parts = np.unique(days[lengths < length])
        if len(parts) > len(set(periods_of(parts, date_type))):
            is_subtotal |= lengths == length
    return is_subtotal


def _without_subtotals(rows: Rows, stamps: pd.Series) -> Rows:
    marks = pa.table({"_stamp": _arrow(stamps), "_is_total": [True] * len(stamps)})
    rows = rows.then("SELECT * FROM {rows} LEFT JOIN {marks} USING (_stamp)", marks=marks)
    assumed = f"These periods are totals, and are left out: {some(sorted(stamps))}."
    return without_totals(rows, "_is_total IS NOT NULL", assumed)


def _arrow(stamps: pd.Series) -> pa.Array:
    return pa.array(stamps, pa.string() if stamps.dtype == object else pa.timestamp("us", "UTC"))
