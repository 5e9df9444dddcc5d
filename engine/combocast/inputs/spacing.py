"""Whether the dates agree with `date_type`, and the period to which each belongs."""

import numpy as np

from combocast.core.arrays import Dates
from combocast.core.calendar import PERIODS_PER_YEAR, Calendar, DateType, periods_of
from combocast.core.errors import UserError
from combocast.inputs.wording import quoted, some
from combocast.settings import Settings

_DAYS_APART: dict[DateType, tuple[int, int]] = {
    "day": (1, 1),
    "week": (7, 7),
    "month": (28, 31),
    "quarter": (89, 92),
    "year": (365, 366),
}


def spacing_of(days: Dates) -> DateType | None:
    """The step between most neighbouring dates, if none is shorter."""
    gaps = np.diff(np.unique(days)).astype(int)
    for date_type, (least, most) in _DAYS_APART.items():
        if len(gaps) >= 3 and gaps.min() >= least and np.mean(gaps <= most) > 0.5:
            return date_type
    return None


def refuse_other_spacing(days: Dates, settings: Settings) -> None:
    """Dates closer than `date_type` are not refused here: they are repeats, and can be summed."""
    first = f"The dates in {quoted(settings.date_variable)} ({some(np.unique(days))})"
    found = spacing_of(days)
    if settings.date_type not in ("day", "week") and _is_retail(days):
        raise UserError(
            f"{first} are whole weeks apart: 4-4-5 periods, not the calendar's. To move each to "
            "its nearest month, set `retail_periods` to start or end, as it is dated."
        )
    if found and PERIODS_PER_YEAR[found] < PERIODS_PER_YEAR[settings.date_type]:
        raise UserError(
            f"{first} are a {found} apart, but `date_type` is {settings.date_type}. "
            f"Set `date_type: {found}`."
        )


def _is_retail(days: Dates) -> bool:
    gaps = np.diff(np.unique(days)).astype(int)
    return bool(len(gaps) >= 3 and not (gaps % 7).any() and gaps.min() >= 28)


def nearest_months(days: Dates, settings: Settings) -> Dates:
    """4-4-5 periods as the first days of the months that they mostly cover."""
    inside = days + (14 if settings.retail_periods == "start" else -14)
    return inside.astype("datetime64[M]").astype("datetime64[D]")


def period_starts(days: Dates, settings: Settings) -> Dates:
    """Weeks start on Monday. Quarters and years are the fiscal ones."""
    date_type = settings.date_type
    months = {"quarter": 3, "year": 12}.get(date_type, 1)
    offset = (settings.fiscal_year_start - 1) % months
    shifted = days.astype("datetime64[M]") - offset if offset else days
    return Calendar(date_type, offset).dates(periods_of(shifted, date_type))
