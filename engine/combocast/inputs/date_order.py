"""Day first or month first: decided from the whole column."""

from collections.abc import Collection
from datetime import date
from typing import get_args

import numpy as np

from combocast.core.calendar import periods_of
from combocast.core.errors import UserError
from combocast.inputs.date_text import Order, needs_order, parse_date, parse_formatted
from combocast.inputs.wording import quoted, some
from combocast.settings import Settings

Reading = dict[str, date | None]

_WORDS: dict[Order, str] = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_SET_THE_FORMAT = (
    "Set `date_format`, such as '%d/%m/%Y' for day first or '%m/%d/%Y' for month first."
)


def read_days(texts: Collection[str], settings: Settings) -> tuple[Reading, list[str]]:
    """Each text's date, or None, and what had to be assumed."""
    if pattern := settings.date_format:
        return {text: parse_formatted(text, pattern) or _iso(text) for text in texts}, []
    doubtful = sorted(filter(needs_order, texts))
    sure = {text: parse_date(text, "ymd") for text in set(texts).difference(doubtful)}
    if not doubtful:
        _refuse_januarys(sure, settings)
        return sure, []
    readings = {
        order: sure | {text: parse_date(text, order) for text in doubtful}
        for order in get_args(Order)
    }
    order = _choose(readings, doubtful, settings)
    _refuse_half_converted(readings[order], doubtful)
    return readings[order], [f"Dates such as {quoted(doubtful[-1])} are {_WORDS[order]}."]


def _iso(text: str) -> date | None:
    """Real date cells may stand among those that need the format."""
    return parse_formatted(text, "%Y-%m-%d")


def _choose(readings: dict[Order, Reading], doubtful: list[str], settings: Settings) -> Order:
    failures = {order: list(days.values()).count(None) for order, days in readings.items()}
    orders = [order for order in readings if failures[order] == min(failures.values())]
    best, *others = sorted(orders, key=lambda order: -_fit(readings[order], settings))
    rivals = [order for order in others if readings[order] != readings[best]]
    if failures[best] or not rivals:
        return best
    fit, second = _fit(readings[best], settings), _fit(readings[rivals[0]], settings)
    # Rows that may crowd into a period fit a wrong reading far more easily.
    if fit >= 0.5 and second < (0.5 if settings.repeated_rows == "sum" else 0.9) * fit:
        return best
    one, other = readings[best], readings[rivals[0]]
    text = next(text for text in doubtful if one[text] != other[text])
    raise UserError(
        f"In {quoted(settings.date_variable)}, {quoted(text)} may be {one[text]} or {other[text]}, "
        f"and `date_type: {settings.date_type}` does not settle it. {_SET_THE_FORMAT}"
    )


def _fit(reading: Reading, settings: Settings) -> float:
    """1 if the dates fill consecutive periods, one date to each."""
    days = np.array(sorted(set(filter(None, reading.values()))), "datetime64[D]")
    periods = np.unique(periods_of(days, settings.date_type))
    if len(periods) < 2:
        return 0.0
    crowd = 0 if settings.repeated_rows == "sum" else len(days)
    return len(periods) / max(int(periods[-1] - periods[0]) + 1, crowd)


def _refuse_januarys(reading: Reading, settings: Settings) -> None:
    """A spreadsheet in the other convention turns the firsts of the months into January's days."""
    days = set(filter(None, reading.values()))
    is_crowded = len(days) > len({day.year for day in days})
    in_january = all(day.month == 1 and day.day <= 12 for day in days)
    if settings.date_type in ("month", "quarter") and is_crowded and in_january:
        raise UserError(
            f"All dates in {quoted(settings.date_variable)} are in early January "
            f"({some(sorted(days))}): a spreadsheet has probably swapped their days and months. "
            "To swap them back, set `date_format: '%Y-%d-%m'`."
        )


def _refuse_half_converted(reading: Reading, doubtful: list[str]) -> None:
    """A spreadsheet in the other convention swaps the dates that it can, and leaves the rest."""
    texts = set(doubtful)
    left = [day.day for text, day in reading.items() if day and text in texts]
    converted = [day.day for text, day in reading.items() if day and text not in texts]
    if left and len(set(converted)) > 1 and max(converted) <= 12 < min(left):
        raise UserError(
            f"Dates after the 12th are text, such as {quoted(doubtful[0])}, and the others are "
            "not: a spreadsheet has probably swapped their days and months. Import the dates "
            "again as text, or set `date_format` to accept them as they are."
        )
